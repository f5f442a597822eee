/* Runs a program as `tare stat` does: with nothing counted to time it, and again to count. */
#include "worker.h"

#include "launch/launch.h"

struct program {
	struct board *board;
	char *words[];
};

static int run(struct board *board, struct launch *launch)
{
	const struct program_end *end = &launch->end;

	board->exit_status = launch_run(launch);
	if (board->exit_status)
		return TARE_EINVAL;
	if (!end->cause[0] && (!end->exit_status || board->job.ignores_failure))
		return 0;
	board->exit_status = (int)(end->signal ? EXIT_SIGNAL_BASE + end->signal : end->exit_status);
	if (end->cause[0])
		return fail(TARE_EFAILED, "it %s %s; --show-output shows what it printed",
			    end->signal ? "was killed by" : "crashed with", end->cause);
	return fail(TARE_EFAILED,
		    "it exited with status %u; see why with --show-output, or add --ignore-failure",
		    end->exit_status);
}

static int time_program(void *context, int64_t *time_ns, int64_t *cpu_ns)
{
	struct program *program = context;
	struct launch launch = { .command = program->words, .ignores_survivors = true };
	int error = run(program->board, &launch);

	*time_ns = launch.end_ns - launch.start_ns;
	*cpu_ns = launch.cpu_ns;
	return error;
}

static int read_counts(struct program *program, const char *names, const char *options,
		       struct event_result events[TARE_MAX_EVENTS])
{
	struct plan plan = { 0 };
	struct launch launch = { .command = program->words, .plan = &plan };
	/* Where none can be counted, launch_count has the reason. */
	int error =
		launch_counts_programs ? plan_make(&plan, names, options) : launch_count(&launch);

	if (error)
		return error;
	if (plan.backend->is_per_cpu)
		return fail(TARE_ENOTSUP,
			    "%s counts a CPU and not a program; use 'tare stat --backend %s'",
			    plan.backend->name, plan.backend->name);
	/* It runs where it did when it was timed. */
	plan.options.pin_cpu = PIN_NOT;
	error = launch_count(&launch);
	if (!error)
		error = run(program->board, &launch);
	if (!error)
		launch_read(&launch, events);
	launch_free(&launch);
	return error;
}

static void count_program(void *context, const char *names, const char *options, double *values,
			  uint32_t *qualities)
{
	struct program *program = context;
	struct event_result events[TARE_MAX_EVENTS] = { 0 };
	uint32_t gravest = TARE_ESTIMATED;
	bool is_counted = !read_counts(program, names, options, events);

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
	launch_take_signals();
	*source =
		(struct source){ .context = program, .run = time_program, .count = count_program };
	return 0;
}
