/* Counts a whole program with the kernel's inherited counters. */
#include "runs.h"

#include "count/backends/perf/perf.h"

#include <errno.h>

/* Events are not grouped here: over a whole program, taking turns is better than refusing. */
struct counter {
	int fds[MAX_PMUS];
	uint32_t fd_count;
	uint32_t pmu_count; /* how many it would take to cover every core */
	bool is_from_rusage;
};

struct run {
	const struct launch *launch;
	const struct plan *plan;
	struct counter counters[TARE_MAX_EVENTS];
	struct exec_watch execs;
	bool misses_kernel_faults;
};

static int create(struct launch *launch)
{
	launch->run = calloc(1, sizeof(*launch->run));
	if (!launch->run)
		return fail_out_of_memory();
	launch->run->launch = launch;
	launch->run->plan = launch->plan;
	return 0;
}

static int open_counter(struct run *run, uint32_t index, const struct perf_pmus *pmus, pid_t child)
{
	const struct event *event = &run->plan->events.events[index];
	struct counter *counter = &run->counters[index];
	struct perf_event_attr attribute;
	bool is_fault = event->id == EVENT_PAGE_FAULTS || event->id == EVENT_MINOR_FAULTS ||
			event->id == EVENT_MAJOR_FAULTS;
	int error = -ENOENT;

	counter->is_from_rusage = perf_needs_rusage(event);
	if (event->sources == FROM_CLOCK || counter->is_from_rusage)
		return 0;
	counter->pmu_count = event->sources & FROM_PMU ? pmus->count : 1;
	for (uint32_t pmu = 0; pmu < counter->pmu_count; pmu++) {
		if (!perf_encode(&attribute, event, pmus, pmu))
			continue;
		attribute.disabled = true;
		attribute.enable_on_exec = true;
		attribute.inherit = true;
		attribute.read_format = PERF_COUNT_FORMAT;

		int fd = perf_open_event(&attribute, event, child, -1);
		if (fd == -EMFILE)
			return perf_fail_to_open(event, fd);
		if (fd < 0)
			error = fd;
		else
			counter->fds[counter->fd_count++] = fd;
		run->misses_kernel_faults |= is_fault && !event->rings && attribute.exclude_kernel;
	}
	return counter->fd_count ? 0 : perf_fail_to_open(event, error);
}

static int watch(struct run *run, pid_t child)
{
	struct perf_pmus pmus;
	bool has_counter = false;
	int error = 0;

	perf_find_pmus(&pmus);
	for (uint32_t i = 0; i < run->plan->events.count && !error; i++) {
		error = open_counter(run, i, &pmus, child);
		has_counter |= run->counters[i].fd_count > 0;
	}
	if (has_counter && !error)
		exec_watch_start(&run->execs, child);
	return error;
}

static void attend(struct run *run)
{
	exec_watch_drain(&run->execs);
}

static void finish(struct run *run, struct notes *notes)
{
	if (run->misses_kernel_faults)
		notes_add(notes, "Page faults taken inside system calls are left out: "
				 "kernel.perf_event_paranoid is above 1.");
}

/* Each kind of core's event is enabled throughout, and runs while the program is on that kind. */
static bool sum_counts(const struct counter *counter, struct perf_count *sum)
{
	*sum = (struct perf_count){ 0 };
	for (uint32_t i = 0; i < counter->fd_count; i++) {
		struct perf_count part;

		if (!perf_count_read(counter->fds[i], &part))
			return false;
		sum->value += part.value;
		sum->running_ns += part.running_ns;
		if (part.enabled_ns > sum->enabled_ns)
			sum->enabled_ns = part.enabled_ns;
	}
	return true;
}

static enum flaw judge(const struct counter *counter, struct perf_count *sum)
{
	uint64_t slack_ns = counter->fd_count > 1 && sum->running_ns ? HYBRID_SLACK_NS : 0;

	if (sum->running_ns + slack_ns >= sum->enabled_ns)
		return FLAW_NONE;
	if (counter->fd_count < counter->pmu_count)
		return FLAW_UNCOUNTED_CORE;
	if (!sum->running_ns)
		return FLAW_NOT_SCHEDULED;
	sum->value = perf_scale(sum->value, sum->enabled_ns, sum->running_ns);
	return FLAW_MULTIPLEXED;
}

static void read_counter(const struct run *run, uint32_t index, struct event_result *result)
{
	const struct event *event = &run->plan->events.events[index];
	const struct counter *counter = &run->counters[index];
	struct perf_count sum;
	enum flaw flaw = sum_counts(counter, &sum) ? judge(counter, &sum) : FLAW_READ_FAILED;

	if (!flaw && !sum.enabled_ns) {
		event_invalidate(result,
				 "the kernel never started the counter, as happens with a setuid "
				 "or unreadable program; count a plain copy of it");
		return;
	}
	result->value = (int64_t)sum.value;
	result->enabled_ns = sum.enabled_ns;
	result->running_ns = sum.running_ns;
	run_result_judge(result,
			 flaw_worse(flaw, stuck_judge(event, sum.value, run->launch->has_ended)));
	/* Until the end, an exec may be under way. */
	if (run->launch->has_ended)
		exec_watch_judge(&run->execs, (uint64_t)run->launch->user_ns, sum.enabled_ns,
				 result);
}

static void read_events(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	exec_watch_drain(&run->execs);
	for (uint32_t i = 0; i < run->plan->events.count; i++) {
		if (run->plan->events.events[i].sources == FROM_CLOCK)
			continue;
		if (!run->counters[i].is_from_rusage)
			read_counter(run, i, &events[i]);
		else if (run->launch->has_ended)
			events[i].value = run->launch->context_switches;
		else
			event_invalidate(&events[i],
					 "without privileges this is known only at the end; run "
					 "'sudo sysctl kernel.perf_event_paranoid=1'");
	}
}

static void destroy(struct run *run)
{
	for (uint32_t i = 0; i < run->plan->events.count; i++)
		while (run->counters[i].fd_count)
			perf_kernel_close(run->counters[i].fds[--run->counters[i].fd_count]);
	exec_watch_end(&run->execs);
	free(run);
}

const struct run_operations perf_run = {
	.create = create,
	.watch = watch,
	.attend = attend,
	.finish = finish,
	.read = read_events,
	.destroy = destroy,
};
