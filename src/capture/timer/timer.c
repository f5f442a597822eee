#include "timer.h"

#include "os/os.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_FREQUENCY 1000u
#define LEAST_USUAL_PERCENT 90

static struct timer *timer_of(struct run *run)
{
	return (struct timer *)run;
}

static void destroy(struct run *run)
{
	struct timer *timer = timer_of(run);

	while (timer->processes.count)
		tasks_remove_process(timer, 0);
	if (timer->native)
		perf_run.destroy(timer->native);
	if (timer->has_started != MAP_FAILED)
		munmap((void *)timer->has_started, sizeof(bool));
	unwinder_destroy(timer->unwinder);
	capture_free_notes(&timer->notes);
	free(timer->processes.items);
	free(timer->stop.departed.items);
	free(timer);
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

static int create(struct run **out, const struct capture_request *request,
		  struct recording_writer *writer)
{
	int error = probe();
	struct timer *timer = error ? NULL : calloc(1, sizeof(*timer));

	if (!timer)
		return error ? error : fail_out_of_memory();
	timer->request = request;
	timer->writer = writer;
	timer->period_ns = request->period
				   ? (int64_t)request->period
				   : NS_PER_SECOND / (request->frequency ? request->frequency
									 : DEFAULT_FREQUENCY);
	timer->has_started =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	timer->unwinder = request->wants_call_paths ? unwinder_create(request->code) : NULL;
	error = timer->has_started == MAP_FAILED || (request->wants_call_paths && !timer->unwinder)
			? fail_out_of_memory()
			: capture_create_native(&timer->native, request);
	if (error)
		destroy((struct run *)timer);
	else
		*out = (struct run *)timer;
	return error;
}

static int watch(struct run *run, pid_t child)
{
	struct timer *timer = timer_of(run);

	timer->stop.child = child;
	timer->start_ns = os_time_ns();
	tasks_add_process(timer, child);
	timer->next_process = timer->processes.count;
	if (timer->processes.count)
		return 0;
	return fail(TARE_ENOMEM, "cannot open /proc/%d/task: %m; see the limits in 'ulimit -a'",
		    child);
}

static int execute(struct run *run, const char *path, char *const argv[], char *const envp[])
{
	*timer_of(run)->has_started = true;
	return perf_run.execute(timer_of(run)->native, path, argv, envp);
}

static int64_t drain(struct run *run)
{
	return timer_go_on(timer_of(run));
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)(time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000);
}

static void finish(struct run *run, int wait_status, const struct rusage *usage)
{
	struct timer *timer = timer_of(run);

	(void)wait_status;
	timer->end_ns = os_time_ns();
	timer->cpu_ns = ns_of(usage->ru_utime) + ns_of(usage->ru_stime);
}

static int conclude(struct run *run)
{
	struct timer *timer = timer_of(run);
	struct text note = { 0 };

	text_printf(
		&note,
		"Threads were sampled by stopping them with ptrace, and only while they ran, so "
		"'time' is CPU time, in ns. By the clock the program took %.3f s.",
		(double)(timer->end_ns - timer->start_ns) / NS_PER_SECOND);
	capture_add_note(&timer->notes, &note);
	if (timer->sampled_ns < timer->cpu_ns / 100 * LEAST_USUAL_PERCENT) {
		text_printf(&note,
			    "The samples cover only %.0f%% of the CPU time. The rest is of threads "
			    "that ran too briefly to be caught, or are setuid or being debugged.",
			    100 * (double)timer->sampled_ns / (double)timer->cpu_ns);
		capture_add_note(&timer->notes, &note);
	}
	if (timer->passed_over_count > timer->sample_count / 4 + 1) {
		text_add(&note,
			 "The program often had to wait for a CPU, so the shares are rough, and "
			 "those of system calls too low. Sample it on a quieter machine.");
		capture_add_note(&timer->notes, &note);
	}
	if (unwinder_find_fault(timer->unwinder, &note))
		capture_add_note(&timer->notes, &note);
	return timer->lacks_memory || timer->notes.has_failed ? fail_out_of_memory() : 0;
}

static void read_total(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	const struct timer *timer = timer_of(run);

	*events =
		(struct event_result){ .value = (int64_t)timer->cpu_ns, .quality = TARE_MEASURED };
	memcpy(events->name, timer->request->plan->events.events[0].name, sizeof(events->name));
}

static const char *note(struct run *run, uint32_t index)
{
	return capture_note_at(&timer_of(run)->notes, index);
}

static const struct run_operations timer_run = {
	.watch = watch,
	.execute = execute,
	.finish = finish,
	.read = read_total,
	.note = note,
	.destroy = destroy,
};

const struct capture_operations timer_capture = { &timer_run, create, drain, conclude };
