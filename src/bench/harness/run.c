/* The course of a run: pinning, progress, and the order of each benchmark's steps. */
#include "harness.h"

#include "os/clock.h"

#define REPORT_PERIOD_NS 50000000
/* An empty function may still have an endbr64, or set a constant result. */
#define MAX_EMPTY_INSTRUCTIONS 1

void tare_bench_cancel(tare_bench *bench)
{
	if (bench)
		__atomic_store_n(&bench->is_cancelled, 1, __ATOMIC_RELAXED);
}

int bench_tick(tare_bench *bench, double left_ns)
{
	int64_t now_ns = os_time_ns();

	if (bench->on_progress && now_ns >= bench->next_report_ns) {
		const tare_bench_progress progress = {
			.size = sizeof(progress),
			.index = bench->current,
			.elapsed_s = (double)(now_ns - bench->start_ns) / 1e9,
			.left_s = (larger_of(left_ns, 0) + bench->later_ns) / 1e9,
			.name = bench->benchmarks[bench->current]->row.name,
		};

		bench->next_report_ns = now_ns + REPORT_PERIOD_NS;
		if (bench->on_progress(&progress, bench->context))
			tare_bench_cancel(bench);
		cpu_mask_floats();
	}
	if (__atomic_load_n(&bench->is_cancelled, __ATOMIC_RELAXED))
		return fail(TARE_ECANCELED, "the run was cancelled; what was measured is kept");
	return 0;
}

static int enter(tare_bench *bench, struct float_controls *controls)
{
	int error = bench_check_idle(bench);

	if (error)
		return error;
	/* A sandbox may forbid pinning. That matters only if a CPU was named. */
	if (bench->settings.is_pinned && (error = os_pin(&bench->pin, bench->settings.cpu)) &&
	    bench->settings.cpu != SETTINGS_ANY_CPU)
		return error;
	*controls = cpu_mask_floats();
	bench->is_running = true;
	bench->start_ns = os_time_ns();
	bench->next_report_ns = 0;
	bench->later_ns = 0;
	return 0;
}

static int leave(tare_bench *bench, struct float_controls controls, int error)
{
	if (error == TARE_ECANCELED)
		__atomic_store_n(&bench->is_cancelled, 0, __ATOMIC_RELAXED);
	bench->is_running = false;
	os_unpin(bench->pin);
	bench->pin = NULL;
	cpu_restore_floats(controls);
	return error;
}

/* The first error is the one to tell. */
static int finish(struct subject *subject, int error)
{
	char message[ERROR_BYTES];

	if (!error)
		return subject_finish(subject);
	snprintf(message, sizeof(message), "%s", tare_last_error());
	subject_finish(subject);
	return fail(error, "%s", message);
}

static void judge_emptiness(const struct subject *subject, struct row *row)
{
	double instructions = row->events[ROW_INSTRUCTIONS].value;

	if (subject->source.loop || subject->source.run)
		return;

	bool is_hidden = row_is_hidden(row);
	if (instructions == 0 || (is_hidden && !(instructions > MAX_EMPTY_INSTRUCTIONS)))
		row_remark(
			row, TARE_BENCH_EMPTY,
			"The body is empty or was optimised away; keep its result with TARE_KEEP "
			"or a volatile.");
	else if (is_hidden)
		row_remark(row, 0,
			   "The body hides behind the cost of calling it; some of it may have been "
			   "optimised away.");
}

static int measure(tare_bench *bench, struct benchmark *benchmark, int64_t start_ns)
{
	struct subject *subject = &benchmark->subject;
	struct row *row = &benchmark->row;

	row->estimated_s =
		((double)(os_time_ns() - start_ns) + sampler_estimate_ns(bench, subject)) / 1e9;

	int error = sampler_measure(bench, benchmark);
	if (!error)
		error = counts_take(bench, subject, row);
	if (row->time.count) {
		bench->clocks.core_hz =
			row->method == METHOD_CYCLES ? bench->clocks.core_hz : row->core_hz;
		judge_emptiness(subject, row);
		if (row->is_outside_thread && !subject->source.run)
			row_remark(row, 0, "The body waits, and only its own thread is counted.%s",
				   bench->settings.is_pinned ? " Threads that it starts share one "
							       "CPU, unless pin is off."
							     : "");
		if (error == TARE_ECANCELED)
			row->flags |= TARE_BENCH_PARTIAL;
	}
	row->elapsed_s = (double)(os_time_ns() - start_ns) / 1e9;
	return error;
}

/* A benchmark's own failure goes into its row, and is no error here. */
static int visit(tare_bench *bench, uint32_t index, bool only_tries)
{
	struct benchmark *benchmark = bench->benchmarks[index];
	struct subject *subject = &benchmark->subject;
	int64_t start_ns = os_time_ns();

	bench->current = index;

	int error = subject_start(subject, benchmark->row.n);
	if (!error) {
		error = sampler_try(bench, subject);
		if (!error)
			error = only_tries ? bench_tick(bench, sampler_estimate_ns(bench, subject))
					   : measure(bench, benchmark, start_ns);
		error = finish(subject, error);
	}
	if (error == TARE_EFAILED)
		row_fail(&benchmark->row, tare_last_error());
	benchmark->is_done = error == TARE_EFAILED || benchmark->row.time.count;
	if (benchmark->is_done && bench->on_row)
		bench->on_row(index, &benchmark->row, bench->context);
	return error == TARE_EFAILED ? 0 : error;
}

static double estimate_ns(const tare_bench *bench, uint32_t index)
{
	const struct benchmark *benchmark = bench->benchmarks[index];

	return benchmark->is_done ? 0 : sampler_estimate_ns(bench, &benchmark->subject);
}

static double estimate_all_ns(const tare_bench *bench)
{
	double sum_ns = 0;

	for (uint32_t i = 0; i < bench->count; i++)
		sum_ns += estimate_ns(bench, i);
	return sum_ns;
}

static int visit_all(tare_bench *bench, bool only_tries)
{
	int error = 0;

	bench->later_ns = estimate_all_ns(bench);
	for (uint32_t i = 0; i < bench->count && !error; i++) {
		const struct benchmark *benchmark = bench->benchmarks[i];

		if (benchmark->is_done || (only_tries && benchmark->subject.is_tried))
			continue;
		bench->later_ns = larger_of(bench->later_ns - estimate_ns(bench, i), 0);
		error = visit(bench, i, only_tries);
		bench->later_ns += estimate_ns(bench, i);
	}
	return error;
}

BENCH_ENTRY int32_t tare_bench_estimate(tare_bench *bench, double *seconds)
{
	struct float_controls controls;
	int error = seconds ? enter(bench, &controls)
			    : fail(TARE_EINVAL, "'seconds' is null; pass a double's address");

	if (error)
		return error;
	error = visit_all(bench, true);
	*seconds = estimate_all_ns(bench) / 1e9;
	return leave(bench, controls, error);
}

BENCH_ENTRY int32_t tare_bench_run(tare_bench *bench)
{
	struct float_controls controls;
	int error = enter(bench, &controls);

	if (error)
		return error;
	error = visit_all(bench, false);
	for (uint32_t i = 0; i < bench->count && !error; i++) {
		const struct row *row = &bench->benchmarks[i]->row;

		if (row->flags & TARE_BENCH_FAILED)
			error = fail(TARE_EFAILED, "'%s' failed: %s", row->name, row->note);
	}
	return leave(bench, controls, error);
}

static int start_and_compare(tare_bench *bench, const uint32_t indices[2],
			     const struct placements *placements, double threshold,
			     tare_comparison *comparison)
{
	struct subject sides[2];
	int started = 0, error = 0;

	while (started < 2 && !error) {
		const struct benchmark *benchmark = bench->benchmarks[indices[started]];

		sides[started] = benchmark->subject;
		error = subject_start(&sides[started], benchmark->row.n);
		started += !error;
	}
	bench->current = indices[1];
	if (!error)
		error = duel_run(bench, sides, placements, threshold, comparison);
	while (started)
		error = finish(&sides[--started], error);
	return error;
}

int bench_compare(tare_bench *bench, const uint32_t indices[2], const struct placements *placements,
		  double threshold, tare_comparison *comparison)
{
	struct float_controls controls;
	int error = enter(bench, &controls);

	if (error)
		return error;

	uint32_t size = comparison->size;
	*comparison = comparison_of_nothing();
	comparison->size = size;
	if (indices[0] >= bench->count || indices[1] >= bench->count)
		error = fail(TARE_EINVAL, "there are %u benchmarks; count them from 0",
			     bench->count);
	else if (!(threshold >= 0) || !is_number(threshold))
		error = fail(TARE_EINVAL, "the threshold is no percentage; give 0 or more");
	else
		error = start_and_compare(bench, indices, placements, threshold, comparison);
	return leave(bench, controls, error);
}

BENCH_ENTRY int32_t tare_bench_compare(tare_bench *bench, uint32_t old_index, uint32_t new_index,
				       double threshold_percent, tare_comparison *comparison)
{
	if (!comparison || comparison->size < sizeof(*comparison))
		return fail(TARE_EINVAL,
			    "the comparison is null or has no size; set it to its sizeof");

	struct float_controls controls = cpu_mask_floats();
	int error = bench_compare(bench, (uint32_t[]){ old_index, new_index }, NULL,
				  threshold_percent / 100, comparison);
	cpu_restore_floats(controls);
	return error;
}
