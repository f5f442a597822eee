#include "sampler.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_RATE_PATH "/proc/sys/kernel/perf_event_max_sample_rate"
#define DEFAULT_FREQUENCY 4000u
#define UNWINDING_FREQUENCY 1000u
#define MAX_UNWINDING_FREQUENCY 10000u
#define DEFAULT_STACK_BYTES 16384u
#define FORMAT_LOST (1u << 4) /* PERF_FORMAT_LOST, which older headers lack */
#define MOST_PRECISE 3u
#define INTEL_BRANCHES_CODE 0x00c4u

/* The first is what an unprivileged user may always lock for each CPU. */
#define SAMPLE_RING_BYTES (512u << 10)
#define STACK_RING_BYTES (8u << 20)
#define BRANCH_RING_BYTES (32u << 20)
#define ALL_RINGS_BYTES (256u << 20)
#define SMALLEST_RING_BYTES (16u << 10)
#define LEAST_STACKS_IN_RING 8u
#define WAKE_UP_BYTES (SAMPLE_RING_BYTES / 8)

#define COMMON_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static struct event named_event(enum event_id id, uint32_t rings)
{
	return (struct event){ .id = id, .sources = event_infos[id].sources, .rings = rings };
}

/* On Intel, asking for every one of the user's branches makes the kernel use the trace store. */
static struct event event_behind(const struct sampler *sampler, uint32_t index)
{
	const struct event *event = &sampler->plan->events.events[index];

	if (is_trace(sampler))
		return named_event(EVENT_BRANCHES, RING_USER);
	return event->id == EVENT_TIME ? named_event(EVENT_TASK_CLOCK, event->rings) : *event;
}

static void set_common(const struct sampler *sampler, struct perf_event_attr *attribute)
{
	attribute->disabled = true;
	attribute->enable_on_exec = true;
	attribute->inherit = true;
	attribute->sample_id_all = true;
	attribute->read_format = PERF_COUNT_FORMAT | (sampler->is_old_kernel ? 0 : FORMAT_LOST);
}

static uint32_t frequency_of(const struct sampler *sampler)
{
	uint32_t usual = sampler->unwinder ? UNWINDING_FREQUENCY : DEFAULT_FREQUENCY;
	uint32_t frequency =
		sampler->request->frequency ? (uint32_t)sampler->request->frequency : usual;
	int most;

	/* The kernel lowers this limit by itself when its interrupts take too long. */
	if (perf_kernel_setting(MAX_RATE_PATH, NULL, &most) && most > 0 &&
	    (uint32_t)most < frequency)
		return (uint32_t)most;
	return frequency;
}

static void choose_fields(struct sampler *sampler, uint32_t index)
{
	const struct capture_request *request = sampler->request;
	const struct event event = event_behind(sampler, index);
	struct sampled_event *sampled = &sampler->events[index];

	sampled->period = is_trace(sampler) ? 1 : request->period;
	if (!sampled->period && event.id == EVENT_TASK_CLOCK)
		sampled->period = (uint64_t)NS_PER_SECOND / frequency_of(sampler);
	else if (!sampled->period && !request->frequency && event.sources & FROM_KERNEL)
		sampled->period = 1;
	/* Asked for the period beside a fixed one, the kernel samples each of its own events. */
	sampled->sample_type =
		COMMON_FIELDS | (sampled->period ? 0 : PERF_SAMPLE_PERIOD) |
		(is_trace(sampler) ? PERF_SAMPLE_ADDR : 0) |
		(request->wants_call_paths ? PERF_SAMPLE_CALLCHAIN : 0) |
		(sampler->unwinder ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
	sampled->has_branch_stack =
		!is_trace(sampler) && (event.sources & FROM_PMU || request->wants_branch_stacks);
}

static void set_sampling(const struct sampler *sampler, const struct sampled_event *sampled,
			 struct perf_event_attr *attribute)
{
	set_common(sampler, attribute);
	attribute->sample_type = sampled->sample_type;
	attribute->freq = !sampled->period;
	attribute->sample_period = sampled->period ? sampled->period : frequency_of(sampler);
	attribute->sample_regs_user = sampler->unwinder ? SAMPLED_REGISTERS : 0;
	attribute->sample_stack_user = sampler->stack_bytes;
	attribute->exclude_callchain_kernel = true;
	attribute->exclude_kernel |= sampled->leaves_out_kernel;
	if (!sampled->has_branch_stack)
		return;
	attribute->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attribute->branch_sample_type =
		PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
}

static uint32_t precision_of(const struct sampler *sampler, const struct event *event)
{
	/* A precise address is from earlier than the stack, so its callers could be another's. */
	if (!(event->sources & FROM_PMU) || is_trace(sampler) || sampler->request->wants_call_paths)
		return 0;
	/* Only one counter has the highest level, and events would take turns on it. */
	return sampler->plan->events.count > 1 ? MOST_PRECISE - 1 : MOST_PRECISE;
}

/* At the highest level of precision, up to `level`, that the PMU has for the event. */
static int open_precisely(const struct perf_event_attr *plain, uint32_t level, pid_t process,
			  int cpu)
{
	struct perf_event_attr attribute = *plain;

	/* Unless this is set, the kernel saves precise samples up, and delivers them late. */
	attribute.wakeup_events = INT32_MAX;
	for (; level; level--) {
		attribute.precise_ip = level & MOST_PRECISE;

		int fd = ring_kernel_open(&attribute, process, cpu);
		if (fd >= 0)
			return fd;
	}
	return perf_open_on_host(ring_kernel_open, plain, process, cpu);
}

/* On whichever PMU takes it. Gives a descriptor or a negative errno. */
static int open_event(const struct sampler *sampler, uint32_t index, pid_t process, int cpu)
{
	const struct event event = event_behind(sampler, index);
	struct perf_event_attr attribute;
	int fd = -ENOENT;

	for (uint32_t pmu = 0; pmu < sampler->pmus.count && fd == -ENOENT; pmu++) {
		if (!perf_encode(&attribute, &event, &sampler->pmus, pmu))
			continue;
		set_sampling(sampler, &sampler->events[index], &attribute);
		fd = open_precisely(&attribute, precision_of(sampler, &event), process, cpu);
	}
	return fd;
}

static int open_ring_owner(const struct sampler *sampler, pid_t process, int cpu)
{
	struct perf_event_attr attribute = {
		.size = sizeof(attribute),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = COMMON_FIELDS,
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_guest = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.watermark = true,
		.wakeup_watermark = WAKE_UP_BYTES,
	};

	set_common(sampler, &attribute);
	/* It has no samples, but asking for counts in them makes each switch empty the store. */
	if (is_trace(sampler) && !sampler->skips_store_at_switch)
		attribute.sample_type |= PERF_SAMPLE_READ;
	attribute.context_switch = is_trace(sampler) && sampler->skips_store_at_switch;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
	attribute.build_id = !sampler->is_old_kernel;
#endif
	return ring_kernel_open(&attribute, process, cpu);
}

/* Gives 0 or a negative errno. */
static int try_open(int fd)
{
	return fd < 0 ? fd : close(fd);
}

/* Whether leaving out the kernel would only be a default, and still leave something to sample. */
static bool may_leave_out_kernel(const struct event *event)
{
	return !event->rings && event->sources & FROM_KERNEL && event->id < NAMED_EVENTS &&
	       event->id != EVENT_CONTEXT_SWITCHES && event->id != EVENT_CPU_MIGRATIONS;
}

static int fail_to_sample(const struct sampler *sampler, uint32_t index, int error)
{
	const struct event *event = &sampler->plan->events.events[index];
	enum perf_access access = perf_diagnose();

	if (event->id == EVENT_TIME && access != PERF_WORKS && access != PERF_NO_PMU)
		return fail(TARE_EACCES,
			    "cannot sample 'time': %s. Leave out -e for an exact profile; or %s",
			    perf_advice[access].cause, perf_advice[access].remedy);
	if (is_trace(sampler) && error != -EMFILE)
		return fail(TARE_ENOTSUP,
			    "the branch trace store cannot be used (%s); use --backend soft",
			    strerror(-error));
	if (error == -EOPNOTSUPP)
		return fail(
			TARE_ENOTSUP,
			"this PMU can count '%s' but not sample it; use -e time, or --backend soft",
			event->name);
	return perf_fail_to_open(event, error);
}

/* Intel's kernel driver would take it for a trace: of taken branches only, and with no count. */
static bool is_every_branch(const struct event *event, uint64_t period)
{
	return period == 1 && (event->id == EVENT_BRANCHES ||
			       (event->sources & FROM_PMU && event->code_count &&
				(uint16_t)event->codes[0].config == INTEL_BRANCHES_CODE));
}

static int probe_event(struct sampler *sampler, uint32_t index)
{
	const struct event event = event_behind(sampler, index);
	struct sampled_event *sampled = &sampler->events[index];

	if (event.sources == FROM_CLOCK)
		return fail(TARE_ENOTSUP, "'%s' cannot be sampled; use 'time'", event.name);
	if (is_every_branch(&event, sampler->request->period))
		return fail(TARE_ENOTSUP,
			    "a PMU cannot sample every one of '%s'; give a longer period, or use "
			    "'tare trace'",
			    event.name);
	choose_fields(sampler, index);

	bool tries_branch_stack = sampled->has_branch_stack;
	sampled->has_branch_stack = false;

	int error = try_open(open_event(sampler, index, 0, -1));
	sampled->leaves_out_kernel = error == -EACCES && may_leave_out_kernel(&event);
	if (sampled->leaves_out_kernel)
		error = try_open(open_event(sampler, index, 0, -1));
	if (error)
		return fail_to_sample(sampler, index, error);
	sampled->has_branch_stack = tries_branch_stack;
	if (!tries_branch_stack || !try_open(open_event(sampler, index, 0, -1)))
		return 0;
	sampled->has_branch_stack = false;
	if (!sampler->request->wants_branch_stacks)
		return 0;
	return fail(TARE_ENOTSUP,
		    "'%s' has no branch stack (LBR) here; leave out -b, or use 'tare trace', which "
		    "needs no hardware",
		    sampler->plan->events.events[index].name);
}

/* Whether its samples are sure to come slowly enough for each to bring a copy of the stack. */
static bool has_modest_rate(const struct sampler *sampler, uint32_t index)
{
	const struct capture_request *request = sampler->request;
	const struct event event = event_behind(sampler, index);

	if (request->frequency)
		return request->frequency <= MAX_UNWINDING_FREQUENCY;
	if (event.id == EVENT_TASK_CLOCK)
		return !request->period ||
		       request->period >= NS_PER_SECOND / MAX_UNWINDING_FREQUENCY;
	return !request->period && !(event.sources & FROM_KERNEL);
}

static int choose_unwinding(struct sampler *sampler)
{
	const struct capture_request *request = sampler->request;
	bool is_wanted = request->wants_call_paths;

	for (uint32_t i = 0; i < sampler->plan->events.count && !request->stack_bytes; i++)
		is_wanted &= has_modest_rate(sampler, i);
	if (!is_wanted)
		return 0;
	sampler->stack_bytes =
		request->stack_bytes ? (uint32_t)request->stack_bytes : DEFAULT_STACK_BYTES;
	sampler->unwinder = sampler->recorder->unwinder = unwinder_create(&sampler->recorder->code);
	return sampler->unwinder ? 0 : fail_out_of_memory();
}

int sampler_probe(struct sampler *sampler)
{
	int error = choose_unwinding(sampler);

	if (is_trace(sampler) && !ring_kernel_has_bts())
		return fail(TARE_ENOTSUP,
			    "this machine has no branch trace store (BTS); use --backend soft");
	perf_find_pmus(&sampler->pmus);
	sampler->skips_store_at_switch =
		is_trace(sampler) && try_open(open_ring_owner(sampler, 0, -1)) == -EINVAL;
	sampler->is_old_kernel = try_open(open_ring_owner(sampler, 0, -1)) == -EINVAL;
	for (uint32_t i = 0; i < sampler->plan->events.count && !error; i++)
		error = probe_event(sampler, i);
	return error;
}

static void unmap_rings(struct sampler *sampler)
{
	foreach (ring, sampler->rings) {
		if (ring->control)
			munmap(ring->control, PAGE_BYTES + sampler->ring_bytes);
		ring->control = NULL;
	}
}

/* As large as the limit on locked memory allows, which other recordings may be using too. */
static int map_rings(struct sampler *sampler)
{
	sampler->ring_bytes = is_trace(sampler)	  ? BRANCH_RING_BYTES
			      : sampler->unwinder ? STACK_RING_BYTES
						  : SAMPLE_RING_BYTES;
	while (sampler->ring_bytes > SAMPLE_RING_BYTES &&
	       sampler->ring_bytes * sampler->rings.count > ALL_RINGS_BYTES)
		sampler->ring_bytes /= 2;
	for (; sampler->ring_bytes >= SMALLEST_RING_BYTES; sampler->ring_bytes /= 2) {
		struct ring *ring = sampler->rings.items, *end = ring + sampler->rings.count;

		while (ring < end &&
		       (ring->control = ring_kernel_map(ring->fd, sampler->ring_bytes)))
			ring++;
		if (ring == end)
			return 0;
		unmap_rings(sampler);
	}
	return fail(TARE_ENOMEM, "cannot lock memory for the samples; raise 'ulimit -l', or "
				 "kernel.perf_event_mlock_kb");
}

static int open_rings(struct sampler *sampler, pid_t child)
{
	int cpus[RING_MAX_CPUS];
	uint32_t cpu_count = ring_kernel_cpus(cpus);

	sampler->polled = calloc(cpu_count, sizeof(*sampler->polled));
	if (!sampler->polled || !ARRAY_RESERVE(sampler->rings, cpu_count))
		return fail_out_of_memory();
	for (uint32_t i = 0; i < cpu_count; i++) {
		struct ring *ring = &sampler->rings.items[i];

		ring->cpu = cpus[i];
		ring->fd = open_ring_owner(sampler, child, ring->cpu);
		if (ring->fd < 0)
			return fail_to_sample(sampler, 0, ring->fd);
		memset(ring->event_fds, -1, sizeof(ring->event_fds));
		sampler->polled[sampler->rings.count++] = (struct pollfd){ ring->fd, POLLIN, 0 };
	}
	return map_rings(sampler);
}

static int open_everywhere(struct sampler *sampler, uint32_t index, pid_t child)
{
	bool is_open = false;

	foreach (ring, sampler->rings) {
		int fd = ring->event_fds[index] = open_event(sampler, index, child, ring->cpu);

		if (fd == -ENOENT && sampler->pmus.count > 1)
			continue;
		if (fd < 0)
			return fail_to_sample(sampler, index, fd);
		if (!ring_kernel_redirect(fd, ring->fd, &ring->event_ids[index]))
			return fail_to_sample(sampler, index, -errno);
		is_open = true;
	}
	return is_open ? 0 : fail_to_sample(sampler, index, -ENOENT);
}

int sampler_open(void *capture, pid_t child)
{
	struct sampler *sampler = capture;
	int error = open_rings(sampler, child);

	if (sampler->stack_bytes > sampler->ring_bytes / LEAST_STACKS_IN_RING)
		sampler->stack_bytes = (uint32_t)(sampler->ring_bytes / LEAST_STACKS_IN_RING);
	for (uint32_t i = 0; i < sampler->plan->events.count && !error; i++)
		error = open_everywhere(sampler, i, child);
	return error;
}

void sampler_close(void *capture)
{
	struct sampler *sampler = capture;

	unmap_rings(sampler);
	foreach (ring, sampler->rings) {
		for (uint32_t event = 0; event < TARE_MAX_EVENTS; event++)
			if (ring->event_fds[event] >= 0)
				close(ring->event_fds[event]);
		close(ring->fd);
		free(ring->queue.items);
	}
	free(sampler->rings.items);
	free(sampler->threads.items);
	free(sampler->polled);
}
