#include "rows.h"

#include "symbols/symbols.h"

static bool has_run_out;

void memory_run_out(void)
{
	has_run_out = true;
}

bool memory_has_run_out(void)
{
	return has_run_out || map_any_has_failed() || symbols_shortage();
}

struct sorting {
	const struct map *map;
	row_order *order;
	const void *context;
};

static int compare_numbers(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order =
		sorting->order(map_at(sorting->map, a), map_at(sorting->map, b), sorting->context);

	return order ? order : ORDER(a, b);
}

void rows_sort(number_list *list, const struct map *map, row_order *order, const void *context)
{
	struct sorting sorting = { map, order, context };

	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_numbers, &sorting);
}

number_list rows_sorted(const struct map *map, row_order *order, const void *context)
{
	number_list list = { 0 };

	if (!memory_note(ARRAY_RESERVE(list, map->count)))
		return list;
	for (; list.count < map->count; list.count++)
		list.items[list.count] = (uint32_t)list.count + 1;
	rows_sort(&list, map, order, context);
	return list;
}

static int greatest_first(const void *a, const void *b, const void *offset)
{
	size_t word = *(const size_t *)offset / sizeof(uint64_t);

	return ORDER(((const uint64_t *)b)[word], ((const uint64_t *)a)[word]);
}

number_list rows_greatest_first(const struct map *map, size_t offset)
{
	return rows_sorted(map, greatest_first, &offset);
}
