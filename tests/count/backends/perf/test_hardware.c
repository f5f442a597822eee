/* The perf backend on a real PMU. Every call is checked, since a fault may spoil only one. */
#include "checks.h"

#include <unistd.h>

#define CALLS 101
/* A PMU may count an interrupt or a page fault as an instruction and as a branch. */
#define INTERRUPTS 32
#define SLEEP_INSTRUCTIONS 100000

static void assert_calls(tare *set, uint32_t event, int64_t expected)
{
	tare_summary summary = { .size = sizeof(summary) };

	assert_int_equal(tare_summarize(set, event, &summary), 0);
	assert_int_equal(summary.calls, CALLS);
	assert_int_equal(summary.min, expected);
	assert_in_range(summary.max, expected, expected + INTERRUPTS);
}

static void an_empty_region_is_0_and_the_loop_is_1000(void **state)
{
	tare *set = open_set("instructions,branches", *state);

	for (int i = 0; i < CALLS; i++) {
		tare_begin(set);
		tare_end();
	}
	assert_calls(set, 0, 0);
	assert_calls(set, 1, 0);
	tare_reset(set);
	for (int i = 0; i < CALLS; i++) {
		tare_begin(set);
		LOOP_1000();
		tare_end();
	}
	assert_calls(set, 0, 2001);
	assert_calls(set, 1, 1000);
	tare_close(set);
}

static void a_context_switch_adds_nothing_even_the_first_time(void **state)
{
	tare *set = open_set("instructions,branches", *state);

	for (int i = 0; i < CALLS; i++) {
		tare_begin(set);
		LOOP_1000();
		usleep(100);
		tare_end();
		assert_in_range(last(set, 0, TARE_MEASURED), 2001, 2001 + SLEEP_INSTRUCTIONS);
		assert_in_range(last(set, 1, TARE_MEASURED), 1000, 1000 + SLEEP_INSTRUCTIONS);
	}
	tare_close(set);
}

int main(void)
{
	char by_rdpmc[] = "backend=perf,pin", by_read[] = "backend=perf,pin,rdpmc=off";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(an_empty_region_is_0_and_the_loop_is_1000, by_rdpmc),
		cmocka_unit_test_prestate(an_empty_region_is_0_and_the_loop_is_1000, by_read),
		cmocka_unit_test_prestate(a_context_switch_adds_nothing_even_the_first_time,
					  by_rdpmc),
		cmocka_unit_test_prestate(a_context_switch_adds_nothing_even_the_first_time,
					  by_read),
	};
	tare *set;

	if (tare_open(&set, "instructions,branches", by_rdpmc))
		return skip_all(tare_last_error());
	tare_close(set);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
