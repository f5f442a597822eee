/* The one hash table. */
#include "base/map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* More than the slots are sparse for. */
#define ROWS 100000u

static void rows_keep_their_numbers_and_values_as_it_grows(void **state)
{
	struct map map = { 0 };
	uint64_t seen = 0;

	(void)state;
	for (uint64_t i = 0; i < ROWS; i++) {
		assert_int_equal(map_add(&map, i % 7, i << 32), i + 1);
		map_entry(&map, i % 7, i << 32)->count += 3 * i;
	}
	for (uint64_t i = 0; i < ROWS; i++) {
		assert_int_equal(map_find(&map, i % 7, i << 32), i + 1);
		assert_int_equal(map_find(&map, i % 7 + 1, i << 32), 0);
	}
	foreach_row (const struct map_entry, entry, map) {
		assert_int_equal(entry->count, 3 * seen);
		seen++;
	}
	assert_int_equal(seen, ROWS);
	map_clear(&map);
}

static void an_absent_row_reads_as_zeros_and_forgets(void **state)
{
	struct map map = { 0 };

	(void)state;
	((struct map_entry *)map_at(&map, 0))->count = 5;
	assert_int_equal(((const struct map_entry *)map_peek(&map, 1, 2))->count, 0);
	assert_int_equal(map.count, 0);
}

static void a_cleared_map_starts_again_with_rows_of_its_size(void **state)
{
	struct wide {
		uint64_t key[2], values[9];
	};
	struct map map = { .row_bytes = sizeof(struct wide) };

	(void)state;
	((struct wide *)map_get(&map, 4, 4))->values[8] = 1;
	map_clear(&map);
	assert_int_equal(map_find(&map, 4, 4), 0);
	assert_int_equal(map_add(&map, 0, 0), 1);
	assert_int_equal(((struct wide *)map_get(&map, 4, 4))->values[8], 0);
	assert_ptr_equal(map_at(&map, 2), (struct wide *)map_at(&map, 1) + 1);
	map_clear(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_keep_their_numbers_and_values_as_it_grows),
		cmocka_unit_test(an_absent_row_reads_as_zeros_and_forgets),
		cmocka_unit_test(a_cleared_map_starts_again_with_rows_of_its_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
