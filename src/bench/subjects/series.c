/* Measures the targets of `tare bench` in turn, each in a worker of its own. */
#include "worker.h"

#include "base/exit_status.h"
#include "os/clock.h"
#include "output/output.h"

/* A program may well use every CPU, and its start varies more than a call does. */
#define PROGRAM_OPTIONS "pin=off,budget=1s"

static int describe_program(struct job *job, char **words)
{
	struct text name = { 0 };
	size_t length = 0;
	int error = 0;

	for (job->word_count = 0; *words && !error; words++, job->word_count++) {
		if (length + strlen(*words) >= sizeof(job->text))
			error = fail(TARE_EINVAL, "the command is too long; give at most %u bytes",
				     JOB_TEXT_BYTES - 1);
		else
			length += (size_t)sprintf(job->text + length, "%s", *words) + 1;
		text_printf(&name, "%s%s", job->word_count ? " " : "", *words);
	}
	job_set_name(job, name.has_failed ? "program" : name.data);
	text_free(&name);
	return error;
}

/* A function goes by its own name, so that two builds of a library can be compared. */
static bool shares_symbol(const struct series *series, const struct target *target,
			  const char *symbol)
{
	struct function_name name;

	foreach (other, series->targets)
		if (other != target && other->kind == JOB_FUNCTION &&
		    !job_read_function(&name, other->text) && !strcmp(name.symbol, symbol))
			return true;
	return false;
}

static int describe_target(struct job *job, const struct series *series,
			   const struct target *target)
{
	const char *symbol = job->functions[0].symbol;
	int error;

	job->kind = target->kind;
	if (target->kind == JOB_PROGRAM) {
		error = describe_program(job, series->program);
	} else if (target->kind == JOB_SNIPPET) {
		error = job_copy_text(job->text, sizeof(job->text), target->text, "--asm");
		job_set_name(job, target->text);
		for (char *newline; (newline = strchr(job->name, '\n'));)
			*newline = ';';
	} else if (!(error = job_read_function(&job->functions[0], target->text))) {
		job_set_name(job, shares_symbol(series, target, symbol) ? target->text : symbol);
	}
	if (series->name)
		job_set_name(job, series->name);
	return error;
}

/* A worker that died has left a row unfinished, or none at all. */
static void mark_failure(const struct series *series, struct board *board)
{
	struct row *row = &board->rows[board->row_count ? board->row_count - 1 : 0];

	if (board->stage == STAGE_COUNTING && board->row_count) {
		row_remark(row, 0, "The time stands, but %s.", tare_last_error());
		return;
	}
	if (!board->row_count || (is_number(row->elapsed_s) && board->row_count < METHODS)) {
		row = &board->rows[board->row_count++];
		*row = series->results->blank;
		snprintf(row->name, sizeof(row->name), "%s", board->job.name);
	}
	row_fail(row, tare_last_error());
}

static int keep_rows(struct series *series, struct board *board, enum ending ending)
{
	int error = 0;

	if (ending == ENDED_FAILED) {
		if (board->stage != STAGE_DONE)
			mark_failure(series, board);
		error_set("'%s' failed: %s", board->job.name, tare_last_error());
		series->status =
			output_error(board->exit_status ? board->exit_status : EXIT_FINDING);
	}
	for (uint32_t i = 0; i < board->row_count && !error; i++) {
		struct row *row = &board->rows[i];

		row->family = series->results->family_count;
		if (ending == ENDED_INTERRUPTED && !is_number(row->elapsed_s))
			row->flags |= TARE_BENCH_PARTIAL;
		error = bench_add_row(series->results, row);
	}
	series->results->family_count++;
	return error;
}

static int run_targets(struct series *series, struct board *board, enum job_depth depth)
{
	const struct settings *settings = &series->results->settings;
	double each_s = (settings->budget_ns + settings->warm_up_ns) / 1e9;
	int64_t start_ns = os_time_ns();
	size_t count = series->targets.count;

	for (size_t i = 0; i < count && series->status != EXIT_INTERRUPTED; i++) {
		if (describe_target(&board->job, series, &series->targets.items[i]))
			return EXIT_USAGE;

		enum ending ending =
			job_run(board, depth, start_ns, (double)(count - 1 - i) * each_s);
		if (ending == ENDED_REFUSED)
			return board->exit_status ? board->exit_status : EXIT_USAGE;
		if (ending == ENDED_INTERRUPTED)
			series->status = output_error(EXIT_INTERRUPTED);
		if (depth != JOB_CHECK && keep_rows(series, board, ending))
			return EXIT_USAGE;
		series->estimate_s += board->estimate_s;
	}
	return 0;
}

static int open_results(struct series *series, struct job *job)
{
	char options[JOB_LIST_BYTES] = PROGRAM_OPTIONS;
	int error = 0;

	if (series->program) {
		error = job_list_add(options, job->options);
		memcpy(job->options, options, sizeof(options));
	}
	if (!error)
		error = tare_bench_open(&series->results, job->events, job->options);
	if (error || series->results->settings.uses_all_methods)
		return error;
	/* Each worker would make its own choice, and close rivals would then take turns. */
	snprintf(options, sizeof(options), "method=%s",
		 method_names[series->results->settings.method]);
	return job_list_add(job->options, options);
}

int subjects_run_series(struct job *job, struct series *series)
{
	struct board *board = board_of(job);

	if (open_results(series, job))
		return EXIT_USAGE;
	if (!series->targets.count && !series->results->settings.uses_all_methods)
		return fail(EXIT_USAGE,
			    "there is nothing to time; give LIBRARY:FUNCTION, --asm TEXT "
			    "or -- PROGRAM, or see 'tare bench --help'");

	/* A mistake in the last should not show only after the others have run. */
	int status = series->targets.count > 1 ? run_targets(series, board, JOB_CHECK) : 0;
	if (status)
		return status;
	return run_targets(series, board, series->wants_estimate ? JOB_ESTIMATE : JOB_RUN);
}
