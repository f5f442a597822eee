/* Runs a program as `tare stat` does: with nothing counted to time it, and again to count. */
#include "bench/subjects/kinds.h"

#include "base/exit_status.h"
#include "count/count.h"
#include "launch/linux/child.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_EXIT_BASE 128

struct program {
	struct board *board;
	struct child child;
	int64_t end_ns;
	char *words[];
};

static int judge_end(const struct program *program)
{
	int status = program->child.wait_status;
	struct board *board = program->board;

	if (WIFSIGNALED(status)) {
		board->exit_status = SIGNAL_EXIT_BASE + WTERMSIG(status);
		return fail(TARE_EFAILED,
			    "it was killed by signal %d (%s); --show-output shows what it printed",
			    WTERMSIG(status), strsignal(WTERMSIG(status)));
	}
	if (!WEXITSTATUS(status) || board->job.ignores_failure)
		return 0;
	board->exit_status = WEXITSTATUS(status);
	return fail(TARE_EFAILED,
		    "it exited with status %d; see why with --show-output, or add --ignore-failure",
		    WEXITSTATUS(status));
}

/* `events` may be NULL. */
static int run_with(struct program *program, const struct plan *plan, struct event_result *events)
{
	static const struct run_settings plain = { 0 };
	struct child *child = &program->child;

	child->operations = plan->backend->traces ? &soft_run : &perf_run;
	child->minds_survivors = events && !plan->backend->traces;

	int error = child->operations->create(&child->run, plan, &plain);
	if (error)
		return error;

	int status = child_start(child);
	if (!status) {
		while (!child_wait(child, CHILD_NO_DEADLINE))
			continue;
		program->end_ns = os_time_ns();
		child->operations->finish(child->run, child->wait_status, &child->usage);
		status = child_release(child);
	}
	if (!status && events)
		child_read(child, &plan->events, events);
	child->operations->destroy(child->run);
	if (!status)
		return judge_end(program);
	program->board->exit_status = status;
	return TARE_EINVAL;
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

static int run_program(void *context, int64_t *time_ns, int64_t *cpu_ns)
{
	static const struct plan nothing = { .backend = &clock_backend,
					     .options.pin_cpu = PIN_NOT };
	struct program *program = context;
	int error = run_with(program, &nothing, NULL);

	*time_ns = program->end_ns - program->child.start_ns;
	*cpu_ns = ns_of(program->child.usage.ru_utime) + ns_of(program->child.usage.ru_stime);
	return error;
}

static int plan_counts(struct plan *plan, const char *names, const char *options)
{
	int error = plan_make(plan, names, options);

	if (!error && !strcmp(plan->backend->name, "msr"))
		return fail(TARE_ENOTSUP,
			    "msr counts a CPU and not a program; use 'tare stat --backend msr'");
	return error;
}

static int count_program(void *context, const char *names, const char *options, double *values,
			 uint32_t *qualities)
{
	struct program *program = context;
	struct event_result events[TARE_MAX_EVENTS] = { 0 };
	struct plan plan = { 0 };
	uint32_t gravest = TARE_ESTIMATED;
	bool is_counted = !plan_counts(&plan, names, options) && !run_with(program, &plan, events);

	/* It ran well enough to be timed, so a failure here costs only the counts. */
	program->board->exit_status = 0;
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++) {
		uint32_t quality = is_counted ? events[i].quality : TARE_INVALID;

		if (is_counted && quality >= gravest) {
			error_set("%s", events[i].reason);
			gravest = quality;
		}
		values[i] = (double)events[i].value;
		qualities[i] = quality > qualities[i] ? quality : qualities[i];
	}
	return 0;
}

int program_load(struct board *board, struct source *source)
{
	struct job *job = &board->job;
	struct program *program =
		calloc(1, sizeof(*program) + (job->word_count + 1) * sizeof(char *));
	char *word = job->text;

	if (!program)
		return fail_out_of_memory();
	for (uint32_t i = 0; i < job->word_count; i++, word += strlen(word) + 1)
		program->words[i] = word;
	program->board = board;
	program->child = (struct child){ .command = program->words,
					 .environment = environ,
					 .pin_cpu = PIN_NOT };
	child_take_signals();
	*source = (struct source){ .context = program, .run = run_program, .count = count_program };
	return 0;
}
