/* The counters, built from a soft.h that has two more exact events; see CMakeLists.txt. */
#include "soft/observers/counts/counts.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

_Static_assert(SOFT_NINTH == 8 && SOFT_EXACT_EVENTS == 9, "the header has no ninth event");

static struct counter_zone zone;

/* Does what translated code does for a stretch, so many times. Gives the number of adds. */
static uint32_t run(struct counters *counters, struct weights weights, uint64_t times)
{
	struct counter_add adds[SOFT_EXACT_EVENTS];
	uint32_t count = counters_plan(counters, weights, 1, adds);

	for (uint32_t i = 0; i < count; i++)
		*adds[i].counter += adds[i].amount * times;
	return count;
}

/* The first and the eighth event weigh the same, each at the start of its word. */
static void count_with_slots(uint32_t slot_limit, uint32_t adds_for_all)
{
	const int64_t expected[SOFT_EVENTS] = { 1030, 1300, 1400,     1500,	  1600,
						1700, 1800, 1900 + 3, 25500 - 255 };
	struct counters counters = { .zone = &zone, .slot_limit = slot_limit };
	struct weights all = { { 0 } }, first = { { 0 } }, eighth = { { 0 } }, ninth = { { 0 } };
	int64_t counts[SOFT_EVENTS] = { 0 };

	counters_start_zone(&counters, &zone);
	counters_select(&counters, SOFT_BIT(SOFT_EXACT_EVENTS) - 1);
	weights_put(&first, SOFT_INSTRUCTIONS, 3);
	weights_put(&eighth, SOFT_EIGHTH, 3);
	weights_put(&ninth, SOFT_NINTH, 255);
	weights_put(&all, SOFT_INSTRUCTIONS, 10);
	for (uint32_t event = SOFT_BRANCHES; event <= SOFT_EIGHTH; event++)
		weights_put(&all, event, 12 + event);
	weights_add(&all, ninth);

	assert_int_equal(run(&counters, all, 100), adds_for_all);
	assert_int_equal(run(&counters, first, 10), 1);
	assert_int_equal(run(&counters, eighth, 1), 1);
	counters_add(&counters, ninth, -1);
	counter_zone_sum(&zone, counts);
	assert_memory_equal(counts, expected, sizeof(counts));
	table_clear(&counters.slot_by_weights);
}

static void nine_events_take_two_slots(void **state)
{
	(void)state;
	count_with_slots(MAX_COUNTER_SLOTS, 2);
}

static void nine_events_add_to_their_own_totals(void **state)
{
	(void)state;
	count_with_slots(0, 9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nine_events_take_two_slots),
		cmocka_unit_test(nine_events_add_to_their_own_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
