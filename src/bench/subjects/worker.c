/* The worker's side of a job: it loads the code, runs the harness, and keeps the board current. */
#include "worker.h"

#include "os/clock.h"
#include "os/process.h"

struct worker {
	struct board *board;
	tare_bench *bench;
	int64_t start_ns;
};

static int32_t beat(const tare_bench_progress *progress, void *context)
{
	const struct worker *worker = context;
	struct board *board = worker->board;

	board->stage = worker->bench->is_counting ? STAGE_COUNTING : STAGE_TIMING;
	board->end_ms = (uint32_t)smaller_of((double)(os_time_ns() - worker->start_ns) / 1e6 +
						     progress->left_s * 1e3,
					     UINT32_MAX);
	board->beats++;
	return (int32_t)board->should_stop;
}

static void post_row(uint32_t index, const struct row *row, void *context)
{
	struct board *board = ((const struct worker *)context)->board;

	board->rows[index] = *row;
	board->row_count = index + 1;
}

static int find_function(const char *library, const char *symbol, tare_bench_function *function)
{
	const char *parameters = symbol + strcspn(symbol, "(");

	if (*parameters && strcmp(parameters, "()") != 0 && strcmp(parameters, "(void)") != 0)
		return fail(TARE_EINVAL, "'%s' takes arguments; wrap it in a void f(void)", symbol);
	return function_load(library, symbol, function);
}

static int add_function(const struct worker *worker, const struct function_name *name,
			tare_bench_case *added)
{
	const char *setup = worker->board->job.setup;
	int error = find_function(name->library, name->symbol, &added->body);

	if (!error && *setup)
		error = find_function(name->library, setup, &added->setup);
	return error ? error : tare_bench_add(worker->bench, added);
}

static int load(const struct worker *worker)
{
	struct board *board = worker->board;
	const struct job *job = &board->job;
	tare_bench_case added = {
		.size = sizeof(added), .name = job->name, .bytes = job->bytes, .items = job->items
	};
	struct source source = { 0 };
	int error;

	if (job->kind == JOB_FUNCTION || job->kind == JOB_DUEL) {
		error = job->kind == JOB_DUEL ? function_load_rivals(job->functions[0].library,
								     job->functions[1].library)
					      : 0;
		if (!error)
			error = add_function(worker, &job->functions[0], &added);
		if (!error && job->kind == JOB_DUEL)
			error = add_function(worker, &job->functions[1], &added);
		return error;
	}
	error = job->kind == JOB_SNIPPET ? snippet_load(board, &source)
					 : program_load(board, &source);
	return error ? error : bench_add(worker->bench, &added, &source);
}

static int duel(const struct worker *worker)
{
	struct board *board = worker->board;
	struct placements placements[2] = { 0 };

	/* With `all` each function is in the list once for every method. */
	if (worker->bench->settings.uses_all_methods)
		return fail(TARE_EINVAL,
			    "two functions are compared by one method; name it, or use auto");
	for (uint32_t side = 0; side < 2 && !board->job.has_fixed_placement; side++)
		function_vary_placement(worker->bench->benchmarks[side]->subject.code.body,
					&placements[side]);
	board->has_varied_placement = placements[0].has_copies && placements[1].has_copies;
	return bench_compare(worker->bench, (uint32_t[]){ 0, 1 }, placements, board->job.threshold,
			     &board->comparison);
}

static int work(struct worker *worker)
{
	struct board *board = worker->board;
	const struct job *job = &board->job;
	int error = tare_bench_open(&worker->bench, job->events, job->options);

	if (error || (error = load(worker)) || board->depth == JOB_CHECK)
		return error;
	tare_bench_on_progress(worker->bench, beat, worker);
	worker->bench->on_row = post_row;
	board->stage = STAGE_TIMING;
	board->beats++;
	if (job->kind == JOB_DUEL)
		return duel(worker);
	if (board->depth == JOB_RUN)
		error = tare_bench_run(worker->bench);
	else if (!(error = tare_bench_estimate(worker->bench, &board->estimate_s)))
		board->estimate_s += (double)(os_time_ns() - worker->start_ns) / 1e9;
	for (uint32_t i = 0; i < board->row_count; i++)
		if (board->rows[i].flags & TARE_BENCH_FAILED)
			return fail(TARE_EFAILED, "%s", board->rows[i].note);
	return error;
}

void worker_run(struct board *board)
{
	struct worker worker = { .board = board, .start_ns = os_time_ns() };
	uint32_t process_id = os_process_id();
	int error = work(&worker);

	/* The code under test may have forked, and let the child return. */
	if (os_process_id() != process_id)
		return;
	board->error = error;
	snprintf(board->message, sizeof(board->message), "%s", tare_last_error());
	board->stage = STAGE_DONE;
}
