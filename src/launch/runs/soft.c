/* Counts a whole program under the translator, and says how far its numbers can be trusted. */
#include "runs.h"

#include "count/backends/soft/soft.h"
#include "launch/launcher/launcher.h"
#include "soft.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

struct run {
	struct launch *launch;
	const struct plan *plan;
	struct soft_settings settings;
	struct soft_board board;
	int board_fd;
	struct keeper *keeper;
	bool was_outlived;
};

/* All the tasks together. */
struct survey {
	int64_t counts[SOFT_EVENTS];
	uint32_t counted_tasks;
	uint32_t unsettled_tasks;
	uint32_t running_tasks; /* once the program has ended */
	uint32_t doubts;
	char fault[REASON_BYTES]; /* why the sums are not the whole program's, or "" */
};

uint32_t launch_host_cpu_level(void)
{
	return soft_host_cpu_level();
}

static int create(struct launch *launch)
{
	const struct run_settings *settings = &launch->settings;
	const struct plan *plan = launch->plan;
	uint32_t events = 0;

	if (settings->cpu_level && settings->cpu_level > soft_host_cpu_level())
		return fail(TARE_ENOTSUP,
			    "this CPU is below x86-64-v%u; use --cpu-level x86-64-v%u",
			    settings->cpu_level, soft_host_cpu_level());

	struct run *run = calloc(1, sizeof(*run));
	if (!run)
		return fail_out_of_memory();
	for (uint32_t i = 0; i < plan->events.count; i++)
		if (plan->events.events[i].id < TRACED_EVENTS)
			events |= SOFT_BIT(plan->events.events[i].id);
	run->launch = launch;
	run->plan = plan;
	soft_config_from(&run->settings.config,
			 settings->keeps_journals ? events & SOFT_SIM_EVENTS : events,
			 &plan->options);
	run->settings.keeps_journals = settings->keeps_journals;
	run->settings.device_bytes = settings->device_bytes;
	run->settings.is_reproducible = settings->is_reproducible;
	run->settings.cpu_level = settings->cpu_level;
	run->board_fd = soft_board_create(&run->board, &run->settings, launcher_path());
	if (run->board_fd < 0) {
		error_set("cannot make the shared memory for the counts: %s; raise the limits on "
			  "file size, "
			  "open files and address space",
			  strerror(-run->board_fd));
		free(run);
		return TARE_ENOMEM;
	}
	launch->run = run;
	launch->device_memory = run->board.device_memory;
	launch->journals = run->board.journals;
	launch->journal_capacity = run->board.journal_limit;
	return 0;
}

static int watch(struct run *run, pid_t child)
{
	(void)child;
	launcher_list_libraries(run->board.libraries, SOFT_LIBRARIES_BYTES);
	run->keeper = keeper_open(&run->board, run->board_fd);
	return 0;
}

static void attend(struct run *run)
{
	keeper_attend(run->keeper);
}

static const char *problem_of(enum soft_verdict verdict, int cause)
{
	if (verdict == SOFT_TRUNCATED)
		return "the file is truncated; build or copy it again";
	if (verdict == SOFT_MALFORMED)
		return "it is an ELF file, but damaged or not a program; build or link it again";
	if (verdict == SOFT_FOREIGN && cause == ENOEXEC)
		return "it is built for another architecture; build it for x86-64";
	if (verdict == SOFT_32_BIT && cause == ENOEXEC)
		return "it is a 32-bit program, which this kernel does not run; build it for "
		       "x86-64";
	if (cause == ENOEXEC)
		return "it is not an executable or a #! script; check the path";
	if (cause == ENOENT)
		return "No such file or directory; check the path";
	if (cause == EACCES)
		return "Permission denied; it must be a regular file with execute permission";
	return strerror(cause);
}

static int execute(struct run *run, const char *path, char *const argv[], char *const envp[])
{
	struct soft_failure failure;
	int cause = -soft_execute(&run->board, run->board_fd, path, argv, envp, &failure);
	size_t length = strlen(failure.interpreter);

	if (length && failure.interpreter[length - 1] == '\r')
		error_set(
			"cannot run '%s': its #! line ends in CRLF; save it with Unix line endings",
			path);
	else if (length && failure.verdict < SOFT_NO_DESCRIPTOR)
		error_set("cannot run '%s': its interpreter '%s': %s", path, failure.interpreter,
			  problem_of(failure.verdict, cause));
	else
		error_set("cannot run '%s': %s", path, problem_of(failure.verdict, cause));
	return cause;
}

static bool is_counted(const struct soft_task *task)
{
	return task->verdict == SOFT_LOADABLE && !task->obstacle;
}

/* A process that has ended takes signals until it is reaped, which nobody may ever do. */
static bool is_running(const struct soft_task *task)
{
	if (task->has_exited || !task->witness_id)
		return !task->has_exited;

	struct pollfd process = { (int)syscall(SYS_pidfd_open, task->witness_id, 0), POLLIN, 0 };
	if (process.fd < 0)
		return !kill(task->witness_id, 0) || errno == EPERM;

	bool has_ended = poll(&process, 1, 0) > 0;
	close(process.fd);
	return !has_ended;
}

static void survey_tasks(const struct run *run, struct survey *survey)
{
	uint32_t seen = soft_board_seen(&run->board);
	struct soft_task task;

	memset(survey, 0, sizeof(*survey));
	for (uint32_t i = 0; soft_board_task(&run->board, i, &task); i++) {
		if (task.is_void)
			continue;
		if (!is_counted(&task) && !survey->fault[0])
			uncounted_explain(survey->fault, &task, &run->settings);
		if (!is_counted(&task))
			continue;
		survey->counted_tasks++;
		survey->doubts |= task.ran_unknown ? RUN_UNKNOWN_INSTRUCTIONS : 0;
		if (run->launch->has_ended && is_running(&task))
			survey->running_tasks++;
		else
			survey->unsettled_tasks += !task.is_settled;
		for (uint32_t event = 0; event < SOFT_EVENTS; event++)
			survey->counts[event] += task.counts[event];
	}
	if (seen & SOFT_SAW_TOO_MANY_TASKS)
		snprintf(survey->fault, REASON_BYTES,
			 "there was no room for some threads' counts (%" PRIu32
			 " at once and %" PRIu32
			 " in all, within ulimit -v and -f); count a smaller part of the job",
			 run->board.zone_limit, run->board.record_limit);
	else if (seen & SOFT_SAW_NO_ENGINE)
		snprintf(survey->fault, REASON_BYTES,
			 "the program was refused a thread for want of memory to translate it in; "
			 "raise ulimit -v, ulimit -d or vm.max_map_count");
	else if (seen & SOFT_SAW_LOAD_FAILURE ||
		 (run->launch->has_ended && !survey->counted_tasks && !survey->fault[0]))
		snprintf(
			survey->fault, REASON_BYTES,
			"a program could not be loaded, or was killed before it began; look at the "
			"limits on memory");
}

static void read_events(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	struct survey survey;

	survey_tasks(run, &survey);
	for (uint32_t i = 0; i < run->plan->events.count; i++) {
		const struct event *event = &run->plan->events.events[i];
		struct event_result *result = &events[i];

		if (event->id >= TRACED_EVENTS)
			run_result_judge(result, FLAW_TRANSLATED);
		else if (survey.fault[0])
			event_invalidate(result, "%s", survey.fault);
		if (result->quality == TARE_INVALID)
			continue;
		result->value = survey.counts[event->id];
		result->quality = plan_quality(run->plan, i);
		run_cast_doubts(result, event->id,
				survey.doubts | (run->was_outlived ? RUN_CUT_SHORT : 0));
	}
}

static bool read_task(struct run *run, uint32_t *next, struct task_result *result)
{
	struct soft_task task;

	do {
		if (!soft_board_task(&run->board, (*next)++, &task))
			return false;
	} while (task.is_void);
	result->process_id = task.process_id;
	result->thread_id = task.thread_id;
	result->process_serial = task.process_serial;
	result->doubts = (task.ran_unknown ? RUN_UNKNOWN_INSTRUCTIONS : 0) |
			 (run->was_outlived && is_running(&task) ? RUN_CUT_SHORT : 0);
	memcpy(result->name, task.name, sizeof(result->name));
	for (uint32_t i = 0; i < run->plan->events.count; i++) {
		enum event_id id = run->plan->events.events[i].id;

		result->values[i] =
			id < TRACED_EVENTS && is_counted(&task) ? task.counts[id] : TARE_NO_VALUE;
	}
	return true;
}

static void note_what_varies(struct notes *notes, uint32_t seen)
{
	static const struct {
		uint32_t seen;
		const char *text;
	} causes[] = {
		{ SOFT_SAW_CLOCK, "the program read a clock" },
		{ SOFT_SAW_THREADS, "the program started threads, whose order of running varies" },
		{ SOFT_SAW_CHILDREN,
		  "the program started processes, whose order of running varies" },
		{ SOFT_SAW_SIGNALS, "the program handled signals, whose timing varies" },
		{ SOFT_SAW_RANDOM, "the program used /dev/urandom or rdrand" },
		{ SOFT_SAW_PROCESS_ID, "the program asked for a process id" },
		{ SOFT_SAW_ADDRESS_RANDOMISATION,
		  "the system refused to turn off address randomisation" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(causes); i++)
		if (seen & causes[i].seen)
			notes_add(notes, "Not made reproducible: %s.", causes[i].text);
}

static void finish(struct run *run, struct notes *notes)
{
	uint32_t seen = soft_board_seen(&run->board);
	struct survey survey;

	survey_tasks(run, &survey);
	run->was_outlived = survey.running_tasks;
	/* Instructions are still exact, so no quality tells that a profile may lack calls. */
	if (survey.doubts & RUN_UNKNOWN_INSTRUCTIONS && run->plan->events.count == 1 &&
	    run->plan->events.events[0].id == EVENT_INSTRUCTIONS)
		notes_add(notes, "Instructions that the decoder does not know were run. They are "
				 "counted, but a branch or a call among them was not seen as one.");
	if (survey.fault[0] && survey.counted_tasks)
		notes_add(notes, "Part of the job was counted; --per-process shows it.");
	if (survey.unsettled_tasks && !survey.fault[0])
		notes_add(notes,
			  "%" PRIu32 " thread(s) were killed while running; up to 96 of the last "
			  "instructions of each are not counted.",
			  survey.unsettled_tasks);
	if (survey.running_tasks)
		notes_add(notes,
			  "%" PRIu32
			  " thread(s) outlived the program, and are counted only up to its end.",
			  survey.running_tasks);
	if (seen & SOFT_SAW_MEMORY_SHORTAGE) {
		run->launch->shortage =
			"The program was refused memory under a limit that the translator shares "
			"with it; raise ulimit -v or -d, or set only the soft limit.";
		notes_add(notes, "%s", run->launch->shortage);
	}
	if (run->settings.is_reproducible)
		note_what_varies(notes, seen);
	else if (seen & SOFT_SAW_VDSO)
		notes_add(
			notes,
			"The program read a clock through the vDSO, whose retries vary a little.");
}

static void destroy(struct run *run)
{
	keeper_close(run->keeper);
	soft_board_unmap(&run->board);
	close(run->board_fd);
	free(run);
}

const struct run_operations soft_run = {
	.create = create,
	.watch = watch,
	.execute = execute,
	.attend = attend,
	.finish = finish,
	.read = read_events,
	.task = read_task,
	.destroy = destroy,
};
