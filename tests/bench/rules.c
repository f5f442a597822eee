/* The rules for disturbed samples and for verdicts, on made-up numbers. */
#include "bench/harness/harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define COUNT 600u
#define assert_near(a, b) assert_true(__builtin_fabs((a) - (b)) <= 1e-9 * (b))

static struct sample samples[COUNT];
static struct row row;

/* 1000 ns of work after 2 ns of overhead, on a core of 2 GHz. */
static int start_steady(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++)
		samples[i] = (struct sample){
			.body_ns = 1002, .baseline_ns = 2, .pace = { 0.5, 1.5, 0.1 }, .calls = 10
		};
	return 0;
}

static void analyse(uint32_t count)
{
	assert_int_equal(analysis_run(&row, samples, count, 1), 0);
	assert_int_equal(row.time.count + row_set_aside(&row), count);
}

static void overhead_is_taken_off_and_cycles_follow_the_chain(void **state)
{
	(void)state;
	analyse(COUNT);
	assert_near(row.time.median, 1000);
	assert_near(row.events[ROW_CYCLES].value, 2000);
	assert_int_equal(row.events[ROW_CYCLES].quality, TARE_ESTIMATED);
	assert_int_equal(row.calls, COUNT * 10);
	assert_int_equal(row.flags, 0);
}

static void a_delayed_chain_of_adds_does_not_shorten_the_cycles(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++)
		samples[i].pace.add_ns = 0.7;
	analyse(COUNT);
	assert_near(row.events[ROW_CYCLES].value, 2000);
}

static void rounds_with_both_chains_delayed_do_not_pass_for_quiet_ones(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < 90; i++)
		samples[i].pace = (struct pace){ 0.7, 2.1, 0.1 };
	analyse(COUNT);
	assert_near(row.events[ROW_CYCLES].value, 2000);
}

static void each_cause_is_counted_once(void **state)
{
	(void)state;
	samples[1].disturbances = 1 << BY_SWITCH | 1 << BY_FAULT;
	samples[2].has_waited = true;
	samples[3].disturbances = 1 << BY_MIGRATION;
	for (int i = 4; i < 7; i++)
		samples[i].disturbances = 1 << BY_FAULT;
	for (int i = 1; i < 7; i++)
		samples[i].body_ns = 1e6;
	analyse(COUNT);
	assert_memory_equal(row.set_aside, ((uint32_t[]){ 2, 1, 3, 0, 0 }), sizeof(row.set_aside));
	assert_near(row.time.max, 1000);
}

static void what_nearly_every_sample_has_is_kept(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++) {
		samples[i].disturbances = i % 5 ? 1 << BY_FAULT : 0;
		samples[i].has_waited = true;
		samples[i].idle_ns = 900;
	}
	analyse(COUNT);
	assert_int_equal(row.time.count, COUNT);
	assert_near(row.cpu.median, 100);
	assert_near(row.events[ROW_CYCLES].value, 200);
	assert_int_equal(row.flags, 0);
}

static void losing_the_cpu_in_every_sample_is_unstable(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++) {
		samples[i].disturbances = 1 << BY_SWITCH;
		samples[i].idle_ns = 500;
	}
	analyse(COUNT);
	assert_int_equal(row.flags, TARE_BENCH_UNSTABLE);
	assert_near(row_noise(&row), 0.5);
}

static void a_slow_spell_is_set_aside_in_any_unit_and_is_told_of(void **state)
{
	for (int power = 0; power < 2; power++) {
		double unit = power ? 1e6 : 1;

		start_steady(state);
		for (uint32_t i = 0; i < COUNT; i++)
			samples[i].body_ns = 2 + unit * (i < 450 ? 1300 : 1000);
		analyse(COUNT);
		assert_int_equal(row.set_aside[BY_SLOW_SPELL], 450);
		assert_near(row.time.median, 1000 * unit);
		assert_near(row.unfiltered_ns, 1300 * unit);
		assert_int_equal(row.flags, TARE_BENCH_UNSTABLE);
		assert_non_null(strstr(row.note, "30% slower"));
	}
}

static void the_bodys_own_variation_is_kept_and_is_unstable(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++)
		samples[i].body_ns = i % 2 ? 2002 : 1002;
	analyse(COUNT);
	assert_int_equal(row.time.count, COUNT);
	assert_near(row.time.mean, 1500);
	assert_int_equal(row.flags, TARE_BENCH_UNSTABLE);
}

static void a_rare_dear_call_shows_in_the_mean(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i += 100)
		samples[i].body_ns += 100000;
	analyse(COUNT);
	assert_near(row.time.median, 1000);
	assert_near(row.time.mean, 2000);
	assert_non_null(strstr(row.note, "mean 100% above"));
}

static void a_first_call_counts_only_if_it_was_no_slower(void **state)
{
	(void)state;
	samples[0].disturbances = 1 << BY_COLD_START;
	analyse(3);
	assert_int_equal(row.time.count, 3);
	samples[0].body_ns = 1500;
	analyse(3);
	assert_int_equal(row.set_aside[BY_COLD_START], 1);
	analyse(1);
	assert_int_equal(row.flags, TARE_BENCH_UNSTABLE);
}

static uint32_t verdict_of(double ratio, double reach, double floor, double threshold)
{
	tare_comparison comparison = {
		.ratio = ratio, .low = ratio - reach, .high = ratio + reach, .noise_floor = floor
	};

	statistics_judge(&comparison, threshold);
	return comparison.verdict;
}

static void verdicts_need_both_the_threshold_and_the_interval(void **state)
{
	(void)state;
	assert_int_equal(verdict_of(1.02, 0.005, 0.005, 0.01), TARE_SLOWER);
	assert_int_equal(verdict_of(0.98, 0.005, 0.005, 0.01), TARE_FASTER);
	assert_int_equal(verdict_of(1.02, 0.005, 0.005, 0.05), TARE_SAME);
	assert_int_equal(verdict_of(1.02, 0.03, 0.005, 0.01), TARE_INCONCLUSIVE);
	assert_int_equal(verdict_of(1.034, 0, 0.04, 0.01), TARE_INCONCLUSIVE);
	assert_int_equal(verdict_of(1, 0.2, 0.005, 0.01), TARE_INCONCLUSIVE);
	assert_int_equal(verdict_of(1.02, 0, 0, 0.02), TARE_SAME);
	assert_int_equal(verdict_of(2, NO_NUMBER, 0, 0.02), TARE_INCONCLUSIVE);
}

#define TEST(name) cmocka_unit_test_setup(name, start_steady)

/* Over samples of 0.1 ms, which make stretches of 50. */
static uint32_t count_moves(void)
{
	struct roaming roaming = { 0 };
	uint32_t moves = 0;

	for (uint32_t i = 0; i < COUNT; i++)
		moves += roaming_wants_to_move(&roaming, &samples[i], (i + 1) * 1e5);
	return moves;
}

static void only_a_crowded_core_is_left(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < COUNT; i++)
		samples[i].pace.wide_ns = i % 10 == 5 ? 0.3 : 0.1 + i * 1e-5;
	assert_int_equal(count_moves(), 0);
	for (uint32_t i = 100; i < 250; i++)
		samples[i].pace.wide_ns = 0.13;
	assert_int_equal(count_moves(), 3);
	samples[120].has_waited = true;
	assert_int_equal(count_moves(), 2);
}

static void a_body_that_hides_behind_its_call_has_no_ipc(void **state)
{
	struct row brief = { .time.median = 1, .resolution_ns = 0.25 };

	(void)state;
	brief.events[ROW_CYCLES].value = 4;
	brief.events[ROW_INSTRUCTIONS].value = 6;
	assert_true(row_ipc(&brief) == 1.5);
	brief.time.median = 0.001;
	brief.events[ROW_CYCLES].value = 0.004;
	assert_false(is_number(row_ipc(&brief)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_body_that_hides_behind_its_call_has_no_ipc),
		TEST(overhead_is_taken_off_and_cycles_follow_the_chain),
		TEST(only_a_crowded_core_is_left),
		TEST(a_delayed_chain_of_adds_does_not_shorten_the_cycles),
		TEST(rounds_with_both_chains_delayed_do_not_pass_for_quiet_ones),
		TEST(each_cause_is_counted_once),
		TEST(what_nearly_every_sample_has_is_kept),
		TEST(losing_the_cpu_in_every_sample_is_unstable),
		TEST(a_slow_spell_is_set_aside_in_any_unit_and_is_told_of),
		TEST(the_bodys_own_variation_is_kept_and_is_unstable),
		TEST(a_rare_dear_call_shows_in_the_mean),
		TEST(a_first_call_counts_only_if_it_was_no_slower),
		TEST(verdicts_need_both_the_threshold_and_the_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
