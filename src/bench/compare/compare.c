#include "compare.h"

#include "base/exit_status.h"
#include "bench/report/report.h"
#include "bench/subjects/worker.h"
#include "os/clock.h"
#include "os/folder.h"
#include "os/host.h"
#include "results/read/read.h"

#include <errno.h>

struct side {
	const char *word;
	bool is_function;
	struct function_name function;
	struct figures figures;
};

/* Leaves in the job only the events that a harness must count. */
static int take_metrics(struct metrics *metrics, struct job *job)
{
	int error = metrics_read(metrics, job->events);

	job->events[0] = '\0';
	for (uint32_t i = 0; i < metrics->count; i++)
		if (!metric_is_time(metrics->names[i]) && strcmp(metrics->names[i], "ipc") != 0)
			job_list_add(job->events, metrics->names[i]);
	return error;
}

static int open_side(struct side *side, const struct metrics *metrics)
{
	FILE *file = fopen(side->word, "rb");
	int cause = errno;

	if (file) {
		int error = figures_read(&side->figures, file, side->word, metrics);

		fclose(file);
		return error;
	}
	side->is_function = true;
	figures_start(&side->figures, side->word, metrics);
	if (!job_read_function(&side->function, side->word))
		return 0;
	return fail(TARE_EIO, "cannot open '%s': %s; give a saved result, or LIBRARY:FUNCTION",
		    side->word, strerror(cause));
}

static void name_job(struct job *job, const struct side sides[2])
{
	const char *old = sides[!sides[0].is_function].function.symbol;
	const char *new = sides[sides[1].is_function].function.symbol;
	char name[2 * JOB_SYMBOL_BYTES + sizeof(" vs ")];

	snprintf(name, sizeof(name), "%s vs %s", old, new);
	job_set_name(job, strcmp(old, new) ? name : old);
}

static void add_row(struct figures *figures, const struct row *row)
{
	struct benchmark_result benchmark = {
		.real_ns = row->time.median,
		.cpu_ns = row->cpu.median,
		.noise = row_noise(row),
		.resolution_ns = row->resolution_ns,
		.instructions = row->events[ROW_INSTRUCTIONS].value,
		.ipc = row_ipc(row),
		.core_hz = row->core_hz,
		.probe_cycles = row->wide_cycles,
		.is_unstable = row->flags & TARE_BENCH_UNSTABLE,
		.waits = row->is_outside_thread,
		.events = row->events,
		.event_count = row->event_count,
	};
	struct figure *figure;

	for (uint32_t i = 0; (figure = figures_add_metric(figures, row->name, i)); i++) {
		if (row->time.count)
			figures_take_benchmark(figures, figure, &benchmark);
		else if (row->note[0])
			figure->problem = result_keep_string(&figures->result, row->note);
	}
}

static int take_results(struct figures *figures, const tare_bench *bench, const struct board *board)
{
	const char *backend = bench->blank.events[ROW_INSTRUCTIONS].backend;

	figures->tool = TOOL_BENCH;
	figures->result.cpu = host_cpu_brand();
	figures->result.backend = result_keep_string(&figures->result, backend);
	figures->cpu_count = system_cpu_count();
	figures->cpu_mhz = bench_mhz(bench);
	for (uint32_t i = 0; i < board->row_count; i++)
		add_row(figures, &board->rows[i]);
	return figures_finish(figures);
}

/* From here on, functions give 0 or an exit status. */
static int status_of(const struct job *job, enum ending ending)
{
	if (ending == ENDED_FAILED)
		return fail(EXIT_FINDING, "'%s' failed: %s", job->name, tare_last_error());
	return ending == ENDED_WELL ? 0 : ending == ENDED_REFUSED ? EXIT_USAGE : EXIT_INTERRUPTED;
}

static int run_alone(struct side *side, struct job *job)
{
	struct board *board = board_of(job);
	tare_bench *bench;

	job->kind = JOB_FUNCTION;
	job->functions[0] = side->function;
	if (tare_bench_open(&bench, job->events, job->options))
		return EXIT_USAGE;

	int status = status_of(job, job_run(board, JOB_RUN, os_time_ns(), 0));
	if (!status && take_results(&side->figures, bench, board))
		status = EXIT_USAGE;
	tare_bench_close(bench);
	return status;
}

static const char *note_on_duel(const struct board *board, enum ending ending)
{
	if (ending == ENDED_INTERRUPTED)
		return "It was interrupted.";
	if (board->has_varied_placement && board->comparison.noise_floor != PLACEMENT_FLOOR)
		return board->comparison.verdict == TARE_INCONCLUSIVE
			       ? "The ratio varies with time or with placement; try a larger "
				 "--budget."
			       : NULL;
	return "Not all of the code was tried at other addresses.";
}

static int run_duel(struct findings *findings, const struct side sides[2], struct job *job)
{
	struct board *board = board_of(job);
	int64_t start_ns = os_time_ns();

	job->kind = JOB_DUEL;
	job->functions[0] = sides[0].function;
	job->functions[1] = sides[1].function;
	job->threshold = is_number(findings->threshold) ? findings->threshold : DEFAULT_THRESHOLD;
	snprintf(job->events, sizeof(job->events), "none");

	enum ending ending = job_run(board, JOB_RUN, start_ns, 0);
	/* A copy has no unwind tables, so one that throws an exception dies. */
	if (ending == ENDED_FAILED && board->has_varied_placement && !board->has_hung &&
	    board->stage != STAGE_DONE) {
		job->has_fixed_placement = true;
		ending = job_run(board, JOB_RUN, start_ns, 0);
	}
	if (board->stage == STAGE_DONE && ending != ENDED_FAILED && ending != ENDED_REFUSED &&
	    is_number(board->comparison.ratio))
		findings_add(findings, &(struct finding){ job->name, job->name, "time",
							  note_on_duel(board, ending),
							  board->comparison, job->threshold,
							  TARE_MEASURED, TARE_MEASURED, false });
	return status_of(job, ending);
}

static int judge_sides(struct findings *findings, struct side sides[2], struct job *job)
{
	const struct metrics *metrics = &findings->metrics;
	bool is_of_time =
		!metrics->count || (metrics->count == 1 && !strcmp(metrics->names[0], "time"));
	int status = 0;

	if (open_side(&sides[0], metrics) || open_side(&sides[1], metrics))
		return EXIT_USAGE;
	name_job(job, sides);
	if (is_of_time && sides[0].is_function && sides[1].is_function)
		return run_duel(findings, sides, job);
	for (int i = 0; i < 2 && !status; i++)
		status = sides[i].is_function ? run_alone(&sides[i], job) : 0;
	if (!status && judge_figures(findings, &sides[0].figures, &sides[1].figures))
		status = EXIT_USAGE;
	return status;
}

int compare_sides(struct findings *findings, struct job *job)
{
	struct side sides[2] = { { .word = findings->old_label }, { .word = findings->new_label } };
	bool is_folder[2] = { folder_exists(sides[0].word), folder_exists(sides[1].word) };

	if (take_metrics(&findings->metrics, job))
		return EXIT_USAGE;
	if (is_folder[0] != is_folder[1])
		return fail(EXIT_USAGE,
			    "cannot read both: '%s' is a folder, and '%s' is not; give two folders "
			    "or two files",
			    sides[is_folder[1]].word, sides[is_folder[0]].word);
	if (is_folder[0])
		return judge_folders(findings) ? EXIT_USAGE : 0;

	int status = judge_sides(findings, sides, job);
	figures_free(&sides[0].figures);
	figures_free(&sides[1].figures);
	return status;
}
