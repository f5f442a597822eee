/* Counts a whole program with the kernel's inherited counters, and with the clocks. */
#include "launch/launch.h"

#include "count/backends/perf/perf.h"
#include "count/backends/stuck.h"
#include "detached.h"
#include "os/os.h"
#include "result.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct instant {
	int64_t time_ns;
	uint64_t ticks;
};

/* Events are not grouped here: over a whole program, taking turns is better than refusing. */
struct counter {
	int fds[MAX_PMUS];
	uint32_t fd_count;
	uint32_t pmu_count; /* how many it would take to cover every core */
	bool is_from_rusage;
};

struct run {
	const struct plan *plan;
	struct counter counters[TARE_MAX_EVENTS];
	volatile struct instant *start; /* shared with the child, which sets it just before exec */
	struct instant end;
	struct exec_watch execs;
	bool is_finished;
	bool misses_kernel_faults;
	struct rusage usage;
};

static struct instant now(void)
{
	return (struct instant){ os_time_ns(), __builtin_ia32_rdtsc() };
}

static int create(struct run **out, const struct plan *plan, const struct run_settings *settings)
{
	struct run *run = calloc(1, sizeof(*run));

	(void)settings;
	if (!run)
		return fail_out_of_memory();
	run->plan = plan;
	run->start = mmap(NULL, sizeof(*run->start), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (run->start == MAP_FAILED) {
		free(run);
		return fail_out_of_memory();
	}
	*out = run;
	return 0;
}

static bool is_fault(const struct event *event)
{
	return event->id == EVENT_PAGE_FAULTS || event->id == EVENT_MINOR_FAULTS ||
	       event->id == EVENT_MAJOR_FAULTS;
}

static int open_counter(struct run *run, uint32_t index, const struct perf_pmus *pmus, pid_t child)
{
	const struct event *event = &run->plan->events.events[index];
	struct counter *counter = &run->counters[index];
	struct perf_event_attr attribute;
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
		run->misses_kernel_faults |=
			is_fault(event) && !event->rings && attribute.exclude_kernel;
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
	*run->start = now();
	return error;
}

static int execute(struct run *run, const char *path, char *const argv[], char *const envp[])
{
	*run->start = now();
	execve(path, argv, envp);

	int cause = errno;
	if (cause == ENOENT && !access(path, F_OK))
		error_set("cannot run '%s': its interpreter is missing; see its first line, or "
			  "'readelf -l'",
			  path);
	else if (cause == ENOEXEC)
		error_set("cannot run '%s': it is damaged, or not a program for this machine; see "
			  "what 'file' says of it",
			  path);
	else
		error_set("cannot run '%s': %s; check the path and its permissions", path,
			  strerror(cause));
	return cause;
}

static void attend(struct run *run)
{
	exec_watch_drain(&run->execs);
}

static void finish(struct run *run, int wait_status, const struct rusage *usage)
{
	(void)wait_status;
	run->end = now();
	run->usage = *usage;
	run->is_finished = true;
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
		run_result_refuse(result,
				  "the kernel never started the counter, as happens with a setuid "
				  "or unreadable program; count a plain copy of it");
		return;
	}
	result->value = (int64_t)sum.value;
	run_result_judge(result, flaw_worse(flaw, stuck_judge(event, sum.value, run->is_finished)));
	/* Until the end, an exec may be under way. */
	if (run->is_finished)
		exec_watch_judge(&run->execs, &run->usage, sum.enabled_ns, result);
}

static void read_events(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	struct instant start = *run->start;
	struct instant end = run->is_finished ? run->end : now();

	exec_watch_drain(&run->execs);
	for (uint32_t i = 0; i < run->plan->events.count; i++) {
		const struct event *event = &run->plan->events.events[i];
		struct event_result *result = &events[i];

		run_result_begin(result, event);
		if (event->id == EVENT_TIME)
			result->value = end.time_ns - start.time_ns;
		else if (event->id == EVENT_TSC)
			result->value = (int64_t)(end.ticks - start.ticks);
		else if (!run->counters[i].is_from_rusage)
			read_counter(run, i, result);
		else if (run->is_finished)
			result->value = run->usage.ru_nvcsw + run->usage.ru_nivcsw;
		else
			run_result_refuse(result,
					  "without privileges this is known only at the end; run "
					  "'sudo sysctl kernel.perf_event_paranoid=1'");
	}
}

static void read_times(struct run *run, uint32_t event, uint64_t *enabled_ns, uint64_t *running_ns)
{
	struct perf_count sum;

	if (!run->counters[event].fd_count || !sum_counts(&run->counters[event], &sum))
		return;
	*enabled_ns = sum.enabled_ns;
	*running_ns = sum.running_ns;
}

static const char *note(struct run *run, uint32_t index)
{
	if (index || !run->misses_kernel_faults)
		return NULL;
	return "Page faults taken inside system calls are left out: kernel.perf_event_paranoid is "
	       "above 1.";
}

static void destroy(struct run *run)
{
	for (uint32_t i = 0; i < run->plan->events.count; i++)
		while (run->counters[i].fd_count)
			perf_kernel_close(run->counters[i].fds[--run->counters[i].fd_count]);
	exec_watch_end(&run->execs);
	munmap((void *)run->start, sizeof(*run->start));
	free(run);
}

const struct run_operations perf_run = {
	.create = create,
	.watch = watch,
	.execute = execute,
	.attend = attend,
	.finish = finish,
	.read = read_events,
	.times = read_times,
	.note = note,
	.destroy = destroy,
};
