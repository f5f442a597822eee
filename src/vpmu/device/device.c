/* Where the translator hands over, and which system calls concern the PMU. */
#include "perf_events.h"

#include <linux/prctl.h>

static void begin_thread(struct soft_thread *thread, uint32_t maker, enum soft_origin origin)
{
	machine_lock(thread);
	member_add(thread, maker, origin);
	if (origin == SOFT_BY_EXEC)
		perf_follow_exec(thread, maker);
	machine_unlock(thread);
	thread_update_wishes(thread);
}

static bool try_call(struct soft_thread *thread, int64_t *result)
{
	switch (thread->cpu->gpr[SOFT_RAX]) {
	case __NR_perf_event_open:
		return perf_open(thread, result);
	case __NR_read:
	case __NR_write:
	case __NR_pread64:
	case __NR_pwrite64:
		return files_access_msr(thread, result);
	case __NR_open:
	case __NR_stat:
	case __NR_lstat:
	case __NR_access:
		return files_redirect(thread, 0, result);
	case __NR_openat:
	case __NR_openat2:
	case __NR_newfstatat:
	case __NR_statx:
	case __NR_faccessat:
	case __NR_faccessat2:
		return files_redirect(thread, 1, result);
	default:
		return false;
	}
}

static bool take_call(struct soft_thread *thread, int64_t *result)
{
	bool is_taken = try_call(thread, result);

	thread_update_wishes(thread);
	return is_taken;
}

static void follow_affinity(const struct soft_thread *thread)
{
	int32_t thread_id = (int32_t)call_argument(thread, 0);

	machine_lock(thread);

	uint32_t record = thread_id ? member_find(thread, thread_id) : thread->record;
	if (record < MAX_MEMBERS)
		member_follow_affinity(thread, &machine_of(thread)->members[record], thread_id);
	perf_follow_moves(thread);
	machine_unlock(thread);
}

static int64_t review_call(struct soft_thread *thread, int64_t result)
{
	uint64_t number = thread->cpu->gpr[SOFT_RAX];
	uint64_t first = call_argument(thread, 0);
	struct perf_event *event;

	if (number == __NR_read && result == -EBADF && (event = token_event(thread, first)))
		result = perf_read(thread, event);
	/* Some file systems have their own answer to a command that they do not know. */
	if (number == __NR_ioctl && result < 0 && (event = token_event(thread, first)))
		result = perf_control(thread, event);
	if (number == __NR_mmap && result == -EACCES &&
	    (event = token_event(thread, call_argument(thread, 4))))
		result = perf_map(thread, event);
	if (number == __NR_munmap && !result)
		perf_note_unmap(thread);
	if (number == __NR_sched_setaffinity && !result)
		follow_affinity(thread);
	if (number == __NR_prctl &&
	    (first == PR_TASK_PERF_EVENTS_ENABLE || first == PR_TASK_PERF_EVENTS_DISABLE))
		perf_enable_all(thread, first == PR_TASK_PERF_EVENTS_ENABLE);
	thread_update_wishes(thread);
	return result;
}

void virtual_offer_device(void)
{
	static const struct soft_device device = {
		.begin_thread = begin_thread,
		.identify = processor_disguise,
		.run_instruction = registers_run_instruction,
		.take_call = take_call,
		.review_call = review_call,
		.take_branch = registers_take_branch,
	};

	soft_offer_device(&device);
}
