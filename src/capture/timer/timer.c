#include "timer.h"

#include <fcntl.h>
#include <unistd.h>

#define DEFAULT_FREQUENCY 1000u
#define LEAST_USUAL_PERCENT 90

static void destroy(void *capture)
{
	struct timer *timer = capture;

	while (timer->processes.count)
		tasks_remove_process(timer, 0);
	free(timer->processes.items);
	free(timer->stop.departed.items);
}

static int probe(void)
{
	struct thread_times times;
	char own_id[16] = "";

	if (!stop_is_allowed())
		return fail(TARE_EACCES, "the clock backend samples with ptrace, which is refused "
					 "here; allow it, or use another backend");
	/* A /proc of another namespace would name other processes. */
	if (readlink("/proc/self", own_id, sizeof(own_id) - 1) < 0 ||
	    strtol(own_id, NULL, 10) != getpid() || !tasks_read_times(AT_FDCWD, getpid(), &times))
		return fail(TARE_ENOTSUP,
			    "the clock backend cannot read /proc/PID/schedstat; mount "
			    "/proc, or use another backend");
	return 0;
}

static int create(void *capture, struct recorder *recorder)
{
	const struct capture_request *request = recorder->request;
	const struct event_list *list = &recorder->plan.events;
	uint64_t frequency = request->frequency ? request->frequency : DEFAULT_FREQUENCY;
	struct timer *timer = capture;

	if (request->is_trace || request->wants_branch_stacks)
		return fail(TARE_ENOTSUP, "the clock backend has no branches; use perf or soft");

	int error = recorder_plan(recorder, "time");
	if (!error && (list->count > 1 || list->events[0].id != EVENT_TIME))
		error = fail(TARE_ENOTSUP, "the clock backend samples only 'time'; give -e time");
	if (error || (error = recorder_check_period(recorder)) || (error = probe()))
		return error;
	if (request->wants_call_paths && !(recorder->unwinder = unwinder_create(&recorder->code)))
		return fail_out_of_memory();
	timer->recorder = recorder;
	timer->writer = recorder->writer;
	timer->period_ns =
		request->period ? (int64_t)request->period : NS_PER_SECOND / (int64_t)frequency;
	return 0;
}

static int watch(void *capture, pid_t child)
{
	struct timer *timer = capture;

	timer->stop.child = child;
	tasks_add_process(timer, child);
	timer->next_process = timer->processes.count;
	if (timer->processes.count)
		return 0;
	return fail(TARE_ENOMEM, "cannot open /proc/%d/task: %m; see the limits in 'ulimit -a'",
		    child);
}

static int conclude(void *capture, struct notes *notes)
{
	struct timer *timer = capture;
	const struct launch *launch = &timer->recorder->launch;

	notes_add(notes,
		  "Threads were sampled by stopping them with ptrace, and only while they ran, so "
		  "'time' is CPU time, in ns. By the clock the program took %.3f s.",
		  (double)launch->elapsed_ns / NS_PER_SECOND);
	if (timer->sampled_ns < (uint64_t)launch->cpu_ns / 100 * LEAST_USUAL_PERCENT)
		notes_add(notes,
			  "The samples cover only %.0f%% of the CPU time. The rest is of threads "
			  "that ran too briefly to be caught, or are setuid or being debugged.",
			  100 * (double)timer->sampled_ns / (double)launch->cpu_ns);
	if (timer->passed_over_count > timer->sample_count / 4 + 1)
		notes_add(notes,
			  "The program often had to wait for a CPU, so the shares are rough, and "
			  "those of system calls too low. Sample it on a quieter machine.");
	return timer->lacks_memory ? fail_out_of_memory() : 0;
}

static void read_total(void *capture, struct event_result events[TARE_MAX_EVENTS])
{
	const struct launch *launch = &((const struct timer *)capture)->recorder->launch;

	launch_read(launch, events);
	events->value = launch->cpu_ns;
}

const struct capture_operations clock_capture = {
	.bytes = sizeof(struct timer),
	.create = create,
	.watch = watch,
	.drain = timer_go_on,
	.conclude = conclude,
	.read = read_total,
	.destroy = destroy,
	.varies_period = true,
};
