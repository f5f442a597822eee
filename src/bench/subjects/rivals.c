/* The runs of functions that are to be compared. */
#include "base/exit_status.h"
#include "base/numbers.h"
#include "job.h"
#include "os/clock.h"

#include <stdio.h>

static int status_of(const struct job *job, enum ending ending)
{
	if (ending == ENDED_FAILED)
		return fail(EXIT_FINDING, "'%s' failed: %s", job->name, tare_last_error());
	return ending == ENDED_WELL ? 0 : ending == ENDED_REFUSED ? EXIT_USAGE : EXIT_INTERRUPTED;
}

int subjects_run_function(struct job *job, tare_bench **results)
{
	const struct job_place place = { .start_ns = os_time_ns() };
	struct board *board = board_of(job);

	job->kind = JOB_FUNCTION;
	*results = NULL;
	if (tare_bench_open(results, job->events, job->options))
		return EXIT_USAGE;

	int status = status_of(job, job_run(board, JOB_RUN, &place));
	for (uint32_t i = 0; i < board->row_count && !status; i++)
		status = bench_add_row(*results, &board->rows[i]) ? EXIT_USAGE : 0;
	return status;
}

static const char *note_on_duel(const struct board *board, enum ending ending)
{
	if (ending == ENDED_INTERRUPTED)
		return "It was interrupted.";
	if (board->job.varies_placement && board->has_varied_placement &&
	    board->comparison.noise_floor != PLACEMENT_FLOOR)
		return board->comparison.verdict == TARE_INCONCLUSIVE
			       ? "The ratio varies with time or with placement; try a larger "
				 "--budget."
			       : NULL;
	return "Not all of the code was tried at other addresses.";
}

int subjects_run_duel(struct job *job, struct duel_result *result)
{
	const struct job_place place = { .start_ns = os_time_ns() };
	struct board *board = board_of(job);

	job->kind = JOB_DUEL;
	snprintf(job->events, sizeof(job->events), "none");

	enum ending ending = job_run(board, JOB_RUN, &place);
	/* A copy has no unwind tables, so one that throws an exception dies. */
	if (ending == ENDED_FAILED && board->has_varied_placement && !board->has_hung &&
	    board->stage != STAGE_DONE) {
		job->varies_placement = false;
		ending = job_run(board, JOB_RUN, &place);
	}
	result->has_comparison = board->stage == STAGE_DONE && ending != ENDED_FAILED &&
				 ending != ENDED_REFUSED && is_number(board->comparison.ratio);
	result->comparison = board->comparison;
	result->note = note_on_duel(board, ending);
	return status_of(job, ending);
}
