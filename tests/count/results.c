/* Scopes, resets, summaries and the report's buffer. */
#include "counting.h"

#include <stdlib.h>
#include <string.h>

static void scopes_give_the_last_call_and_the_sum(void **state)
{
	count_loop(*state, 10);
	count_loop(*state, 200);
	assert_int_equal(read_exact(*state, TARE_LAST, BRANCHES), 200);
	assert_int_equal(read_exact(*state, TARE_THREAD, BRANCHES), 210);
	assert_int_equal(read_exact(*state, TARE_ALL, BRANCHES), 210);
	assert_int_equal(calls_of(*state, TARE_LAST), 1);
	assert_int_equal(calls_of(*state, TARE_ALL), 2);
}

static void read_before_any_call_is_invalid(void **state)
{
	assert_invalid(*state, BRANCHES, "no call has finished");
	assert_int_equal(calls_of(*state, TARE_ALL), 0);
}

static void same_name_gives_the_same_region(void **state)
{
	assert_ptr_equal(region_of(*state, "one"), region_of(*state, "one"));
	assert_ptr_not_equal(region_of(*state, "one"), region_of(*state, "two"));
}

static void set_describes_itself(void **state)
{
	assert_string_equal(tare_backend(*state), "soft");
	assert_int_equal(tare_event_count(*state), EXACT_EVENT_COUNT);
	assert_string_equal(tare_event_name(*state, STORES), "stores");
	assert_null(tare_event_name(*state, EXACT_EVENT_COUNT));
	assert_string_equal(tare_version(), TARE_VERSION);
}

static void reset_forgets_one_region_or_the_whole_set(void **state)
{
	tare *one = region_of(*state, "one");
	tare *two = region_of(*state, "two");
	tare_summary summary = { .size = sizeof(summary) };

	count_loop(one, 100);
	count_loop(two, 20);
	assert_int_equal(tare_reset(one), 0);
	assert_invalid(one, BRANCHES, "no call has finished");
	assert_int_equal(read_exact(two, TARE_ALL, BRANCHES), 20);

	count_loop(one, 3);
	assert_int_equal(read_exact(one, TARE_THREAD, BRANCHES), 3);
	assert_int_equal(tare_summarize(one, BRANCHES, &summary), 0);
	assert_int_equal(summary.max, 3);

	assert_int_equal(tare_reset(*state), 0);
	assert_int_equal(calls_of(one, TARE_ALL) + calls_of(two, TARE_ALL), 0);
}

/* More calls than 16 bits can count, some before and some after a region's values are regrouped. */
static void many_calls_of_one_value_keep_it(void **state)
{
	tare_summary summary = { .size = sizeof(summary) };

	for (uint32_t i = 0; i < 70000; i++)
		count_loop(*state, 5);
	for (uint32_t i = 0; i < 69999; i++)
		count_loop(*state, 9);
	assert_int_equal(tare_summarize(*state, BRANCHES, &summary), 0);
	assert_int_equal(summary.total, 70000 * 5 + 69999 * 9);
	assert_int_equal(summary.min, 5);
	assert_int_equal(summary.median, 5);
	assert_int_equal(summary.max, 9);
}

static int compare_values(const void *a, const void *b)
{
	return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

static void assert_percentile(int64_t value, uint32_t quality, int64_t expected)
{
	int64_t slack = quality == TARE_ESTIMATED ? expected / 64 : 0;

	assert_true(quality == TARE_EXACT || quality == TARE_ESTIMATED);
	assert_in_range(value, expected - slack, expected + slack);
}

static void check_summary(tare *set, uint32_t calls, uint32_t most_passes)
{
	static int64_t values[5000];
	tare_summary summary = { .size = sizeof(summary) };
	uint64_t seed = calls;
	int64_t total = 0;

	assert_int_equal(tare_reset(set), 0);
	for (uint32_t i = 0; i < calls; i++) {
		values[i] = 1 + random_below(&seed, most_passes);
		total += values[i];
		count_loop(set, (uint32_t)values[i]);
	}
	qsort(values, calls, sizeof(*values), compare_values);
	assert_int_equal(tare_summarize(set, BRANCHES, &summary), 0);
	assert_int_equal(summary.quality, TARE_EXACT);
	assert_int_equal(summary.calls, calls);
	assert_int_equal(summary.total, total);
	assert_int_equal(summary.min, values[0]);
	assert_int_equal(summary.max, values[calls - 1]);
	assert_percentile(summary.median, summary.median_quality, values[(calls + 1) / 2 - 1]);
	assert_percentile(summary.p99, summary.p99_quality, values[(calls * 99 + 99) / 100 - 1]);
}

static void summary_matches_the_sorted_values(void **state)
{
	static const uint32_t calls[] = { 1, 2, 3, 99, 100, 101, 2000, 5000 };

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		check_summary(*state, calls[i], 50);
		check_summary(*state, calls[i], 30000);
	}
}

static void report_says_how_big_a_buffer_it_needs(void **state)
{
	char buffer[4096];
	uint64_t needed;

	count_loop(region_of(*state, "loop"), 1000);
	assert_error(tare_report(*state, "text", NULL, 0, &needed), TARE_ERANGE, "buffer of");
	assert_in_range(needed, 2, sizeof(buffer));
	assert_int_equal(tare_report(*state, "text", buffer, needed - 1, NULL), TARE_ERANGE);
	assert_int_equal(tare_report(*state, "text", buffer, needed, NULL), 0);
	assert_int_equal(strlen(buffer) + 1, needed);
	assert_contains(buffer, "2,001");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(scopes_give_the_last_call_and_the_sum),
		TEST_WITH_SET(many_calls_of_one_value_keep_it),
		TEST_WITH_SET(read_before_any_call_is_invalid),
		TEST_WITH_SET(same_name_gives_the_same_region),
		TEST_WITH_SET(set_describes_itself),
		TEST_WITH_SET(reset_forgets_one_region_or_the_whole_set),
		TEST_WITH_SET(summary_matches_the_sorted_values),
		TEST_WITH_SET(report_says_how_big_a_buffer_it_needs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
