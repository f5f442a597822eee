/* The harness through the public header. Nothing here depends on how long anything takes. */
#include <tare.h>

#include <fenv.h>
#include <math.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define TRAPS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)

void empty(void), chain(void), chain_tenfold(void), clobbers_rbx(void), clobbers_floats(void);
int32_t call_misaligned(void (*function)(void), void *a, uintptr_t b, void *c);

static tare_bench *bench;
static tare_bench_result result = { .size = sizeof(result) };
static struct {
	int starts, finishes, unprepared_calls, cpus, progress_calls;
	int is_prepared;
} seen;

static int open_harness(void **state)
{
	(void)state;
	memset(&seen, 0, sizeof(seen));
	return tare_bench_open(&bench, "branches", "budget=10ms,backend=soft");
}

static int close_harness(void **state)
{
	(void)state;
	tare_bench_close(bench);
	return 0;
}

static void counts_are_exact_and_leave_the_call_out(void **state)
{
	double branches;
	uint32_t quality;

	(void)state;
	tare_bench_add_function(bench, "chain", chain);
	tare_bench_add_function(bench, "empty", empty);
	assert_int_equal(tare_bench_read(bench, 0, &result), TARE_EINVALID);
	assert_true(isnan(result.time_ns));
	assert_int_equal(tare_bench_run(bench), 0);
	assert_int_equal(tare_bench_read(bench, 0, &result), 0);
	assert_true(result.instructions == 3001 && result.time_ns > 0);
	assert_int_equal(result.instructions_quality, TARE_EXACT);
	assert_int_equal(result.cycles_quality, TARE_ESTIMATED);
	assert_false(result.flags & TARE_BENCH_EMPTY);
	assert_int_equal(tare_bench_read_event(bench, 0, "branches", &branches, &quality), 0);
	assert_true(branches == 1000);
	assert_int_equal(tare_bench_read_event(bench, 0, "loads", &branches, NULL), TARE_EUNKNOWN);
	assert_int_equal(tare_bench_read(bench, 1, &result), 0);
	assert_true(result.flags & TARE_BENCH_EMPTY);
}

static void start(tare_bench_state *state)
{
	seen.starts++;
	state->bytes = (uint64_t)state->n + 1;
}

static void prepare(tare_bench_state *state)
{
	(void)state;
	chain_tenfold();
	seen.is_prepared = 1;
}

static void consume(tare_bench_state *state)
{
	(void)state;
	seen.unprepared_calls += !seen.is_prepared;
	seen.is_prepared = 0;
	chain();
}

static void finish(tare_bench_state *state)
{
	(void)state;
	seen.finishes++;
}

static void a_sweep_has_each_size_and_set_up_is_not_measured(void **state)
{
	static const char *const names[] = { "sweep/0", "sweep/1", "sweep/8", "sweep/20" };
	const tare_bench_case sweep = { .size = sizeof(sweep),
					.name = "sweep",
					.factor = 8,
					.last = 20,
					.body = consume,
					.setup = prepare,
					.start = start,
					.finish = finish };

	(void)state;
	assert_int_equal(tare_bench_add(bench, &sweep), 0);
	assert_int_equal(tare_bench_run(bench), 0);
	assert_int_equal(tare_bench_count(bench), 4);
	for (uint32_t i = 0; i < 4; i++) {
		assert_int_equal(tare_bench_read(bench, i, &result), 0);
		assert_string_equal(result.name, names[i]);
		assert_in_range((uint64_t)result.instructions, 3001, 3100);
		assert_true(fabs(result.bytes_per_second * result.time_ns / 1e9 - (double)result.n -
				 1) < 1e-6);
		assert_true(isnan(result.items_per_second));
	}
	assert_int_equal(seen.unprepared_calls, 0);
	assert_true(seen.starts == 4 && seen.finishes == 4);
}

static void give_up(tare_bench_state *state)
{
	state->error = "no input";
}

static void a_failure_leaves_the_others_alone(void **state)
{
	const tare_bench_case failing = {
		.size = sizeof(failing), .name = "a", .body = give_up, .finish = finish
	};

	(void)state;
	tare_bench_add(bench, &failing);
	tare_bench_add_function(bench, "b", clobbers_rbx);
	tare_bench_add_function(bench, "c", chain);
	assert_int_equal(tare_bench_run(bench), TARE_EFAILED);
	assert_string_equal(tare_last_error(), "'a' failed: no input");
	assert_int_equal(seen.finishes, 1);
	assert_int_equal(tare_bench_read(bench, 1, &result), TARE_EINVALID);
	assert_non_null(strstr(result.note, "changes rbx"));
	assert_int_equal(tare_bench_read(bench, 2, &result), 0);
}

static int32_t cancel_the_second(const tare_bench_progress *progress, void *context)
{
	cpu_set_t cpus;

	(void)context;
	sched_getaffinity(0, sizeof(cpus), &cpus);
	seen.cpus = CPU_COUNT(&cpus);
	seen.progress_calls += progress->left_s >= 0 && progress->elapsed_s >= 0;
	return progress->index == 1;
}

static void cancelling_keeps_what_was_measured_and_unpins(void **state)
{
	cpu_set_t before, after;
	double seconds;

	(void)state;
	sched_getaffinity(0, sizeof(before), &before);
	for (int i = 0; i < 3; i++)
		tare_bench_add_function(bench, "chain", chain);
	assert_int_equal(tare_bench_estimate(bench, &seconds), 0);
	assert_true(seconds >= 3 * 0.010);
	tare_bench_on_progress(bench, cancel_the_second, NULL);
	assert_int_equal(tare_bench_run(bench), TARE_ECANCELED);
	assert_true(seen.progress_calls >= 2 && seen.cpus == 1);
	sched_getaffinity(0, sizeof(after), &after);
	assert_true(CPU_EQUAL(&before, &after));
	assert_int_equal(tare_bench_read(bench, 0, &result), 0);
	assert_false(result.flags & TARE_BENCH_PARTIAL);
	assert_int_equal(tare_bench_read(bench, 2, &result), TARE_EINVALID);
	tare_bench_on_progress(bench, NULL, NULL);
	assert_int_equal(tare_bench_run(bench), 0);
	assert_int_equal(tare_bench_read(bench, 2, &result), 0);
}

static void pascal_callers_keep_their_traps_and_need_no_alignment(void **state)
{
	char report[16384];

	(void)state;
	tare_bench_add_function(bench, "empty", empty);
	tare_bench_add_function(bench, "floats", clobbers_floats);
	feclearexcept(FE_ALL_EXCEPT);
	feenableexcept(TRAPS);

	int32_t errors = call_misaligned((void (*)(void))tare_bench_run, bench, 0, NULL) |
			 call_misaligned((void (*)(void))tare_bench_read, bench, 0, &result) |
			 tare_bench_report(bench, "json", report, sizeof(report), NULL);
	assert_int_equal(fedisableexcept(FE_ALL_EXCEPT), TRAPS);
	assert_int_equal(errors, 0);
}

static void ten_times_the_work_is_never_faster_or_the_same(void **state)
{
	tare_comparison comparison = { .size = sizeof(comparison) };

	(void)state;
	tare_bench_add_function(bench, "old", chain);
	tare_bench_add_function(bench, "new", chain_tenfold);
	assert_int_equal(tare_bench_compare(bench, 0, 1, 5, &comparison), 0);
	assert_true(comparison.ratio > 2 && comparison.low <= comparison.ratio);
	assert_in_range(comparison.verdict, TARE_SLOWER, TARE_INCONCLUSIVE);
	assert_int_equal(tare_bench_compare(bench, 0, 2, 5, &comparison), TARE_EINVAL);
	assert_int_equal(tare_bench_compare(bench, 0, 1, NAN, &comparison), TARE_EINVAL);
}

static double convert(double value, uint32_t from, uint32_t to)
{
	double converted = NAN;

	tare_bench_convert(bench, value, from, to, &converted);
	return converted;
}

static void units_convert(void **state)
{
	double ticks = convert(1, TARE_UNIT_S, TARE_UNIT_TICKS);

	(void)state;
	assert_true(fabs(convert(1500, TARE_UNIT_US, TARE_UNIT_MS) - 1.5) < 1e-12);
	assert_true(fabs(convert(60, TARE_UNIT_HZ, TARE_UNIT_NS) - 1e9 / 60) < 1e-3);
	assert_true(fabs(convert(4, TARE_UNIT_MS, TARE_UNIT_HZ) - 250) < 1e-9);
	assert_true(ticks > 1e8 && ticks < 1e10);
	assert_true(fabs(convert(1, TARE_UNIT_TICKS, TARE_UNIT_HZ) / ticks - 1) < 1e-12);
	assert_true(fabs(convert(convert(7, TARE_UNIT_CYCLES, TARE_UNIT_TICKS), TARE_UNIT_TICKS,
				 TARE_UNIT_CYCLES) -
			 7) < 1e-9);
	assert_true(isnan(convert(0, TARE_UNIT_S, TARE_UNIT_HZ)) && isnan(convert(1, 7, 0)));
}

static void misuse_is_an_error(void **state)
{
	static const char *const bad[] = { "budget=0", "budget=1x", "method=sundial",
					   "pin=1.5",  "budgit=1s", "colour=red" };
	tare_bench_case added = {
		.size = sizeof(added), .name = "a", .body = consume, .factor = 1, .last = INT64_MAX
	};
	tare_bench *other;
	uint64_t needed;

	(void)state;
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		assert_int_equal(tare_bench_open(&other, NULL, bad[i]), TARE_EINVAL);
	assert_int_equal(tare_bench_open(&other, "instructoins", NULL), TARE_EUNKNOWN);
	assert_null(other);
	assert_int_equal(tare_bench_add(bench, &added), TARE_ETOOMANY);
	added.last = -1;
	assert_int_equal(tare_bench_add(bench, &added), TARE_EINVAL);
	assert_int_equal(tare_bench_add_function(bench, "", chain), TARE_EINVAL);
	assert_int_equal(tare_bench_add_function(bench, "a", NULL), TARE_EINVAL);
	assert_int_equal(tare_bench_count(bench), 0);
	assert_int_equal(tare_bench_run(NULL), TARE_EINVAL);
	assert_int_equal(tare_bench_read(bench, 0, &result), TARE_EINVAL);
	assert_int_equal(tare_bench_report(bench, "xml", NULL, 0, NULL), TARE_EINVAL);
	assert_int_equal(tare_bench_report(bench, "csv", NULL, 0, &needed), TARE_ERANGE);
	assert_true(needed > 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_harness, close_harness)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(counts_are_exact_and_leave_the_call_out),
		TEST(a_sweep_has_each_size_and_set_up_is_not_measured),
		TEST(a_failure_leaves_the_others_alone),
		TEST(cancelling_keeps_what_was_measured_and_unpins),
		TEST(pascal_callers_keep_their_traps_and_need_no_alignment),
		TEST(ten_times_the_work_is_never_faster_or_the_same),
		TEST(units_convert),
		TEST(misuse_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
