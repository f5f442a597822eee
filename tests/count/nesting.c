/* Regions within regions, and scoped ones. */
#include "counting.h"

#include <stdlib.h>

/* In the register already, so that loading it is not part of an enclosing region. */
#define PREPARE_HANDLE(handle) __asm__ volatile("" : "+D"(handle))

static void outer_region_excludes_inner_markers(void **state)
{
	tare *inner = region_of(*state, "inner");

	tare_begin(*state);
	RUN_LOOP(10);
	tare_begin(inner);
	RUN_LOOP(100);
	tare_end();
	RUN_LOOP(1000);
	tare_end();
	assert_int_equal(last_exact(inner, INSTRUCTIONS), 201);
	/* The one more is the test's own move of the inner handle. */
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 21 + 1 + 201 + 2001);
	assert_int_equal(last_exact(*state, BRANCHES), 1110);
	assert_int_equal(last_exact(*state, TAKEN_BRANCHES), 1107);
	assert_int_equal(last_exact(*state, CALLS), 0);
	assert_int_equal(last_exact(*state, STORES), 0);
}

static void region_nested_in_itself_adds_nothing(void **state)
{
	tare *set = *state;

	PREPARE_HANDLE(set);
	tare_begin(set);
	tare_begin(set);
	tare_end();
	tare_end();
	assert_int_equal(calls_of(set, TARE_THREAD), 2);
	for (uint32_t event = 0; event < EXACT_EVENT_COUNT; event++)
		assert_int_equal(read_exact(set, TARE_THREAD, event), 0);
}

static void sets_with_different_events_nest(void **state)
{
	tare *outer = open_set("branches", SOFT);
	tare *inner = open_set("taken-branches,instructions", SOFT);

	(void)state;
	tare_begin(outer);
	RUN_LOOP(10);
	tare_begin(inner);
	RUN_LOOP(100);
	tare_end();
	RUN_LOOP(1000);
	tare_end();
	assert_int_equal(last_exact(outer, 0), 1110);
	assert_int_equal(last_exact(inner, 0), 99);
	assert_int_equal(last_exact(inner, 1), 201);
	tare_close(outer);
	tare_close(inner);
}

static void nest(tare *const regions[], uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		tare_begin(regions[i]);
	RUN_LOOP(1000);
	for (uint32_t i = 0; i < count; i++)
		tare_end();
}

static void nesting_past_the_limit_spoils_only_the_excess(void **state)
{
	tare *regions[TARE_MAX_DEPTH + 2];

	for (uint32_t i = 0; i < COUNT_OF(regions); i++)
		regions[i] = region_of(*state, i < TARE_MAX_DEPTH ? "allowed" : "excess");
	nest(regions, COUNT_OF(regions));
	assert_invalid(regions[TARE_MAX_DEPTH], INSTRUCTIONS, "more than 256 deep");
	assert_int_equal(calls_of(regions[0], TARE_THREAD), TARE_MAX_DEPTH);
	assert_true(read_exact(regions[0], TARE_THREAD, BRANCHES) >= 1000 * TARE_MAX_DEPTH);
	assert_true(counts_exactly(*state));
}

static __attribute__((noinline)) void leave_scope(bool is_early)
{
	TARE_REGION("scope");
	RUN_LOOP(100);
	if (is_early)
		return;
	RUN_LOOP(1000);
}

static void scoped_region_closes_on_early_return(void **state)
{
	tare *set;

	(void)state;
	assert_int_equal(tare_default(&set), 0);
	tare *scope = region_of(set, "scope");

	leave_scope(true);
	assert_in_range(last_exact(scope, BRANCHES), 101, 102);
	leave_scope(false);
	assert_in_range(last_exact(scope, BRANCHES), 1101, 1102);
	assert_int_equal(calls_of(scope, TARE_ALL), 2);
}

static void name_is_read_again_when_its_buffer_changes(void **state)
{
	char name[] = "a";
	tare *set;

	(void)state;
	for (; name[0] < 'c'; name[0]++) {
		tare_begin_named(name);
		tare_end();
	}
	assert_int_equal(tare_default(&set), 0);
	assert_int_equal(calls_of(region_of(set, "a"), TARE_ALL), 1);
	assert_int_equal(calls_of(region_of(set, "b"), TARE_ALL), 1);
}

static void keep_holds_work_inside_the_region(void **state)
{
	uint64_t number = 3;

	TARE_KEEP(number);
	tare_begin(*state);
	TARE_KEEP(number);
	number *= number;
	TARE_KEEP(number);
	tare_end();
	/* The multiplication, and perhaps a move on either side of it. */
	assert_in_range(last_exact(*state, INSTRUCTIONS), 1, 3);
	assert_int_equal(number, 9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(outer_region_excludes_inner_markers),
		TEST_WITH_SET(region_nested_in_itself_adds_nothing),
		cmocka_unit_test(sets_with_different_events_nest),
		TEST_WITH_SET(nesting_past_the_limit_spoils_only_the_excess),
		cmocka_unit_test(scoped_region_closes_on_early_return),
		cmocka_unit_test(name_is_read_again_when_its_buffer_changes),
		TEST_WITH_SET(keep_holds_work_inside_the_region),
	};

	setenv("TARE_EVENTS", EXACT_EVENTS, 1);
	setenv("TARE_OPTIONS", SOFT, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
