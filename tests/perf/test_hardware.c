/* The perf backend on a real PMU. An interrupt may add to a call, so medians are checked. */
#include "checks.h"

#define CALLS 101

static int64_t median(tare *set, uint32_t event)
{
	tare_summary summary = { .size = sizeof(summary) };

	assert_int_equal(tare_summarize(set, event, &summary), 0);
	return summary.median;
}

static void an_empty_region_is_0_and_the_loop_is_1000(void **state)
{
	tare *set = open_set("instructions,branches", *state);

	for (int i = 0; i < CALLS; i++) {
		tare_begin(set);
		tare_end();
	}
	assert_int_equal(median(set, 0), 0);
	assert_int_equal(median(set, 1), 0);
	tare_reset(set);
	for (int i = 0; i < CALLS; i++) {
		tare_begin(set);
		LOOP_1000();
		tare_end();
	}
	/* A median is interpolated if the calls differ. */
	assert_in_range(median(set, 0), 2001, 2001 + 2001 / 64);
	assert_in_range(median(set, 1), 1000, 1000 + 1000 / 64);
	tare_close(set);
}

int main(void)
{
	char by_rdpmc[] = "backend=perf,pin", by_read[] = "backend=perf,pin,rdpmc=off";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(an_empty_region_is_0_and_the_loop_is_1000, by_rdpmc),
		cmocka_unit_test_prestate(an_empty_region_is_0_and_the_loop_is_1000, by_read),
	};
	tare *set;

	if (tare_open(&set, "instructions,branches", by_rdpmc))
		return skip_all(tare_last_error());
	tare_close(set);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
