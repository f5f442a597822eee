/* perf_event_open. */
#include "perf_events.h"

#include <linux/fcntl.h>
#include <linux/perf_event.h>

#define PMU_TYPE_SHIFT 32
#define READ_FORMATS 0x1fu
#define RAW_CONTROL_BITS 0x530000u /* USR, OS, INT and EN, which the kernel sets itself */
#define CACHE(cache, operation, result)                                                            \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                   \
	 PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
	uint32_t type;
	uint32_t config;
	uint8_t event;
} generic_events[] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, MODEL_CYCLES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, MODEL_INSTRUCTIONS },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, MODEL_CACHE_REFERENCES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, MODEL_CACHE_MISSES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, MODEL_BRANCHES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, MODEL_BRANCH_MISSES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, MODEL_FRONTEND_STALLS },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, MODEL_BACKEND_STALLS },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, MODEL_REF_CYCLES },
	{ PERF_TYPE_HW_CACHE, CACHE(L1D, READ, ACCESS), MODEL_LOADS },
	{ PERF_TYPE_HW_CACHE, CACHE(L1D, WRITE, ACCESS), MODEL_STORES },
	{ PERF_TYPE_HW_CACHE, CACHE(L1D, READ, MISS), MODEL_L1D_MISSES },
	{ PERF_TYPE_HW_CACHE, CACHE(L1I, READ, MISS), MODEL_L1I_MISSES },
	{ PERF_TYPE_HW_CACHE, CACHE(LL, READ, ACCESS), MODEL_CACHE_REFERENCES },
	{ PERF_TYPE_HW_CACHE, CACHE(LL, READ, MISS), MODEL_CACHE_MISSES },
	{ PERF_TYPE_HW_CACHE, CACHE(BPU, READ, ACCESS), MODEL_BRANCHES },
	{ PERF_TYPE_HW_CACHE, CACHE(BPU, READ, MISS), MODEL_BRANCH_MISSES },
};

/* In the order of Intel's fixed counters. The kernel's codes for them are 0x100 times one more. */
static const uint8_t fixed_events[] = { MODEL_INSTRUCTIONS, MODEL_CYCLES, MODEL_REF_CYCLES,
					MODEL_SLOTS };

struct request {
	struct perf_event_attr attribute;
	int32_t thread_id;
	int32_t cpu;
	int32_t leader_fd;
	uint64_t flags;
	struct perf_event *leader; /* NULL if there is none, or if it is the kernel's */
};

static enum model_event find_event(const struct model_cpu *cpu, uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_RAW) {
		config &= ~(uint64_t)RAW_CONTROL_BITS;
		for (uint32_t i = 0; i < ARRAY_COUNT(fixed_events); i++)
			if (config == (i + 1) << 8 && cpu->fixed_mask >> i & 1)
				return fixed_events[i];
		return model_code_event(cpu, config);
	}
	if (config >> PMU_TYPE_SHIFT == PERF_TYPE_RAW)
		config = (uint32_t)config;
	for (size_t i = 0; i < ARRAY_COUNT(generic_events); i++)
		if (generic_events[i].type == type && generic_events[i].config == config)
			return generic_events[i].event;
	return MODEL_NO_EVENT;
}

static int64_t read_request(const struct soft_thread *thread, struct request *request)
{
	struct perf_event_attr *attribute = &request->attribute;

	zero_bytes(request, sizeof(*request));
	if (!user_read(attribute, call_argument(thread, 0), PERF_ATTR_SIZE_VER0))
		return -EFAULT;
	if ((attribute->size && attribute->size < PERF_ATTR_SIZE_VER0) ||
	    attribute->size > PAGE_BYTES)
		return -E2BIG;
	request->thread_id = (int32_t)call_argument(thread, 1);
	request->cpu = (int32_t)call_argument(thread, 2);
	request->leader_fd = (int32_t)call_argument(thread, 3);
	request->flags = call_argument(thread, 4);
	if (request->leader_fd != -1)
		request->leader = token_event(thread, (uint64_t)request->leader_fd);
	return 0;
}

/*
 * The kernel cannot have our events in its groups, so a software event that is in a group, or may
 * come to lead one, has to be ours too.
 */
static bool is_ours(const struct request *request)
{
	const struct perf_event_attr *attribute = &request->attribute;

	if (attribute->type == PERF_TYPE_HARDWARE || attribute->type == PERF_TYPE_HW_CACHE ||
	    attribute->type == PERF_TYPE_RAW || request->leader)
		return true;
	return attribute->type == PERF_TYPE_SOFTWARE && request->leader_fd == -1 &&
	       attribute->read_format & PERF_FORMAT_GROUP && !attribute->inherit &&
	       !attribute->sample_period && !request->thread_id;
}

static int64_t refuse(const struct soft_thread *thread, uint32_t reason, int64_t error)
{
	machine_see(thread, reason);
	return error;
}

/* Gives the record of the thread that is to be counted, or a negative errno. */
static int64_t find_target(const struct soft_thread *thread, const struct request *request)
{
	if (!request->thread_id)
		return thread->record < MAX_MEMBERS ? (int64_t)thread->record : -ENOSPC;
	if (request->thread_id == -1 || request->flags & PERF_FLAG_PID_CGROUP)
		return request->cpu == -1 ? -EINVAL
					  : refuse(thread, VIRTUAL_SAW_OTHER_PROCESS, -EACCES);
	if (request->thread_id < 0 || KERNEL(__NR_kill, request->thread_id, 0) == -ESRCH)
		return -ESRCH;
	if (KERNEL(__NR_tgkill, KERNEL(__NR_getpid), request->thread_id, 0))
		return refuse(thread, VIRTUAL_SAW_OTHER_PROCESS, -EACCES);

	uint32_t record = member_find(thread, request->thread_id);
	return record == SOFT_NO_RECORD ? -ESRCH : (int64_t)record;
}

/* Gives the event's source, or a negative errno. */
static int64_t find_source(const struct soft_thread *thread, const struct request *request)
{
	const struct perf_event_attr *attribute = &request->attribute;
	const struct virtual_setup *setup = &machine_of(thread)->header.setup;

	if (attribute->read_format & ~(uint64_t)READ_FORMATS || request->cpu < -1 ||
	    request->cpu >= (int32_t)setup->cpu_count ||
	    request->flags & ~(PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP))
		return -EINVAL;
	if (attribute->sample_period || attribute->precise_ip)
		return refuse(thread, VIRTUAL_SAW_SAMPLING, -EOPNOTSUPP);
	if (attribute->type == PERF_TYPE_SOFTWARE) {
		bool is_known = attribute->config <= PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
				attribute->config == PERF_COUNT_SW_DUMMY;

		return !is_known	    ? -ENOENT
		       : attribute->inherit ? -EINVAL
					    : (int64_t)attribute->config;
	}
	/* Nothing in the kernel is counted, so this would read 0. */
	if (attribute->exclude_user)
		return -EACCES;

	enum model_event event = find_event(&setup->cpu, attribute->type, attribute->config);
	if (virtual_can_count(event))
		return event;
	if (attribute->type == PERF_TYPE_RAW)
		codes_add(&machine_of(thread)->header.log.refused_codes, attribute->config);
	return -ENOENT;
}

static bool is_index_taken(const struct soft_thread *thread, uint64_t fd,
			   const struct perf_event *event, uint32_t index)
{
	for (struct perf_event *other = NULL; (other = perf_next(thread, other));)
		if (other != event && other->record == event->record && !other->is_from_kernel &&
		    other->rdpmc_index == index && token_check_open(thread, fd, other))
			return true;
	return false;
}

/* The one that the kernel would give, since some programs take it for granted. */
static uint32_t choose_index(const struct soft_thread *thread, uint64_t fd,
			     const struct perf_event *event)
{
	uint32_t index = 0;

	for (uint32_t i = 0; i < ARRAY_COUNT(fixed_events); i++)
		if (fixed_events[i] == event->source &&
		    machine_of(thread)->header.setup.cpu.fixed_mask >> i & 1 &&
		    !is_index_taken(thread, fd, event, RDPMC_FIXED + i))
			return RDPMC_FIXED + i;
	while (is_index_taken(thread, fd, event, index))
		index++;
	return index;
}

static void describe(const struct soft_thread *thread, const struct request *request,
		     struct perf_event *event)
{
	struct machine *machine = machine_of(thread);
	const struct perf_event *leader = request->leader ? request->leader : event;

	event->id = ++machine->latest_event_id;
	event->leader = perf_slot_of(thread, leader);
	event->leader_id = leader->id;
	event->first_heir = event->first_woken = machine->member_count;
	event->counts_from = NO_RECORDS;
	event->process_id = (int32_t)KERNEL(__NR_getpid);
	event->thread_id = request->thread_id ? request->thread_id : (int32_t)KERNEL(__NR_gettid);
	event->is_from_kernel = request->attribute.type == PERF_TYPE_SOFTWARE;
	event->is_inherited = request->attribute.inherit;
	event->is_enabled = !request->attribute.disabled;
	event->enables_on_exec = request->attribute.enable_on_exec;
	event->cpu = request->cpu;
	event->read_format = request->attribute.read_format;
	if (!event->is_from_kernel && !request->attribute.exclude_kernel)
		machine_see(thread, VIRTUAL_SAW_KERNEL_MODE);
}

static int64_t open_locked(const struct soft_thread *thread, const struct request *request)
{
	int64_t source = find_source(thread, request);
	int64_t record = source < 0 ? source : find_target(thread, request);
	struct perf_event *leader = request->leader, *event;
	struct moment moment;

	if (record < 0)
		return record;
	if (request->leader_fd != -1 && !leader)
		return KERNEL(__NR_fcntl, request->leader_fd, F_GETFD) < 0 ? -EBADF : -EINVAL;
	if (leader && (leader->record != record || perf_leader_of(thread, leader) != leader))
		return -EINVAL;

	int64_t fd = token_open(thread, request->flags & PERF_FLAG_FD_CLOEXEC, &event);
	if (fd < 0)
		return fd;
	event->source = (uint8_t)source;
	event->record = (uint32_t)record;
	describe(thread, request, event);
	if (!event->is_from_kernel)
		event->rdpmc_index = choose_index(thread, (uint64_t)fd, event);
	moment_begin(&moment, thread);
	perf_settle_group(&moment, perf_leader_of(thread, event));
	return fd;
}

bool perf_open(struct soft_thread *thread, int64_t *result)
{
	struct request request;

	*result = read_request(thread, &request);
	if (*result)
		return true;
	if (!is_ours(&request)) {
		machine_see(thread, VIRTUAL_SAW_KERNEL_EVENTS);
		return false;
	}
	machine_lock(thread);
	*result = open_locked(thread, &request);
	machine_unlock(thread);
	return true;
}
