/* Each mistake gives a clear error or a defined result. */
#include "counting.h"

#include <stdio.h>
#include <string.h>

static void assert_refused(const char *events, const char *options, int code, const char *words)
{
	tare *set = (tare *)&set;

	assert_error(tare_open(&set, events, options), code, words);
	assert_null(set);
}

static void misspelt_words_get_a_suggestion(void **state)
{
	(void)state;
	assert_refused("instrutcions", SOFT, TARE_EUNKNOWN, "did you mean 'instructions'");
	assert_refused("calls,brnches", "", TARE_EUNKNOWN, "did you mean 'branches'");
	assert_refused("@basci", SOFT, TARE_EUNKNOWN, "did you mean '@basic'");
	assert_refused("calls", "bakend=soft", TARE_EINVAL, "did you mean 'backend'");
}

static void missing_event_names_the_alternative(void **state)
{
	(void)state;
	assert_refused("cycles", SOFT, TARE_ENOTSUP, "'time' or 'tsc'");
	assert_refused("cache-misses", SOFT, TARE_ENOTSUP, "'sim.llc-misses'");
	assert_refused("instructions:k", SOFT, TARE_ENOTSUP, "only user mode");
}

static void machine_without_a_pmu_names_the_alternative(void **state)
{
	tare *set;

	(void)state;
	if (!tare_open(&set, "branch-misses", "")) {
		tare_close(set);
		SKIP_BECAUSE("this machine has a PMU");
	}
	assert_contains(tare_last_error(), "'sim.branch-misses'");
}

static void bad_lists_are_refused(void **state)
{
	char many[8 * (TARE_MAX_EVENTS + 1)];
	size_t length = 0;

	(void)state;
	for (uint32_t i = 0; i <= TARE_MAX_EVENTS; i++)
		length += (size_t)snprintf(many + length, sizeof(many) - length, "calls,");
	assert_refused(many, SOFT, TARE_ETOOMANY, "at most 24");
	assert_refused(",", SOFT, TARE_EINVAL, "empty");
	assert_refused("calls", "backend=abacus", TARE_EINVAL, "soft");
	assert_refused("calls", "code-cache=1K", TARE_EINVAL, "64K to 256M");
}

static void unmatched_end_is_reported_and_harmless(void **state)
{
	tare_end();
	assert_contains(tare_last_error(), "no region to close");
	assert_true(counts_exactly(*state));
	tare_end();
	assert_int_equal(calls_of(*state, TARE_THREAD), 1);
}

static void null_handle_still_pairs_with_its_end(void **state)
{
	tare_begin(*state);
	tare_begin(NULL);
	RUN_LOOP(10);
	tare_end();
	RUN_LOOP(100);
	tare_end();
	assert_contains(tare_last_error(), "null handle");
	assert_int_equal(last_exact(*state, BRANCHES), 110);
}

static void null_arguments_are_errors(void **state)
{
	tare_summary summary = { .size = sizeof(summary) };
	tare *region;
	int64_t value;
	uint64_t calls;

	assert_error(tare_open(NULL, "calls", SOFT), TARE_EINVAL, "null");
	assert_error(tare_default(NULL), TARE_EINVAL, "null");
	assert_error(tare_region(&region, NULL, "name"), TARE_EINVAL, "null");
	assert_error(tare_region(NULL, *state, "name"), TARE_EINVAL, "null");
	assert_error(tare_region(&region, *state, NULL), TARE_EINVAL, "missing");
	assert_error(tare_read(NULL, TARE_LAST, 0, &value, NULL), TARE_EINVAL, "null handle");
	assert_error(tare_read(*state, TARE_LAST, 0, NULL, NULL), TARE_EINVAL, "null");
	assert_error(tare_calls(NULL, TARE_LAST, &calls), TARE_EINVAL, "null handle");
	assert_error(tare_calls(*state, TARE_LAST, NULL), TARE_EINVAL, "null");
	assert_error(tare_summarize(NULL, 0, &summary), TARE_EINVAL, "null handle");
	assert_error(tare_summarize(*state, 0, NULL), TARE_EINVAL, "size");
	assert_error(tare_reset(NULL), TARE_EINVAL, "null handle");
	assert_error(tare_report_file(*state, "text", NULL), TARE_EINVAL, "no path");
	assert_int_equal(tare_event_count(NULL), 0);
	assert_null(tare_event_name(NULL, 0));
	assert_null(tare_backend(NULL));
	tare_close(NULL);
}

static void values_out_of_range_are_errors(void **state)
{
	char text[TARE_MAX_NAME_BYTES + 2] = { 0 };
	tare_summary summary = { .size = 8 };
	tare *region;
	int64_t value;

	assert_error(tare_read(*state, 3, 0, &value, NULL), TARE_EINVAL, "no scope");
	assert_error(tare_read(*state, TARE_ALL, 7, &value, NULL), TARE_EINVAL, "0 to 6");
	assert_error(tare_summarize(*state, 0, &summary), TARE_EINVAL, "size");
	assert_error(tare_report(*state, "xml", text, 1, NULL), TARE_EINVAL, "text, json or csv");
	assert_error(tare_report_file(*state, "csv", "no-such-folder/report.csv"), TARE_EIO,
		     "no-such-folder");
	assert_null(tare_quality_name(TARE_INVALID + 1));
	memset(text, 'n', TARE_MAX_NAME_BYTES);
	assert_int_equal(tare_region(&region, *state, text), 0);
	text[TARE_MAX_NAME_BYTES] = 'n';
	assert_error(tare_region(&region, *state, text), TARE_EINVAL, "too long");
}

static void names_run_out_at_the_limit(void **state)
{
	char name[16];
	tare *region;

	for (uint32_t i = 0; i < TARE_MAX_REGIONS; i++) {
		snprintf(name, sizeof(name), "%u", i);
		assert_int_equal(tare_region(&region, *state, name), 0);
	}
	assert_true(counts_exactly(region));
	assert_error(tare_region(&region, *state, "one more"), TARE_ETOOMANY, "16384");
}

static void closing_a_set_inside_its_region_is_safe(void **state)
{
	tare *doomed = open_set("branches", SOFT);

	tare_begin(*state);
	tare_begin(doomed);
	tare_close(doomed);
	tare_end();
	RUN_LOOP(100000);
	tare_end();
	assert_in_range(last_exact(*state, BRANCHES), 100000, 110000);
	tare_close(open_set("calls", SOFT));
	assert_true(counts_exactly(*state));
}

static void closing_a_named_region_does_nothing(void **state)
{
	tare *region = region_of(*state, "kept");

	tare_close(region);
	assert_true(counts_exactly(region));
}

static void opening_and_reading_work_inside_a_region(void **state)
{
	tare_begin(*state);
	tare *inner = open_set("instructions", SOFT);
	bool is_right = counts_exactly(inner);
	tare_close(inner);
	tare_end();
	assert_true(is_right);
	assert_true(last_exact(*state, INSTRUCTIONS) > 2001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(misspelt_words_get_a_suggestion),
		cmocka_unit_test(missing_event_names_the_alternative),
		cmocka_unit_test(machine_without_a_pmu_names_the_alternative),
		cmocka_unit_test(bad_lists_are_refused),
		TEST_WITH_SET(unmatched_end_is_reported_and_harmless),
		TEST_WITH_SET(null_handle_still_pairs_with_its_end),
		TEST_WITH_SET(null_arguments_are_errors),
		TEST_WITH_SET(values_out_of_range_are_errors),
		TEST_WITH_SET(names_run_out_at_the_limit),
		TEST_WITH_SET(closing_a_set_inside_its_region_is_safe),
		TEST_WITH_SET(closing_a_named_region_does_nothing),
		TEST_WITH_SET(opening_and_reading_work_inside_a_region),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
