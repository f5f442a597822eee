#include "rows.h"

#include "symbols/symbols.h"

#define FIRST_SLOT_COUNT 64u
#define MAX_ROWS (1u << 30)

static bool has_run_out;
static const char no_string[] = "";

void memory_run_out(void)
{
	has_run_out = true;
}

bool memory_has_run_out(void)
{
	return has_run_out || symbols_shortage();
}

const char *memory_copy_string(const char *string)
{
	char *copy = string ? strdup(string) : NULL;

	memory_note(copy);
	return copy ? copy : no_string;
}

void memory_free_string(const char *string)
{
	if (string != no_string)
		free((char *)string);
}

void *rows_none(void)
{
	static uint64_t row[MAX_ROW_BYTES / sizeof(uint64_t)];

	return memset(row, 0, sizeof(row));
}

static uint64_t mix(uint64_t hash, uint64_t more)
{
	hash = (hash ^ more) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

uint64_t rows_hash(const void *bytes, size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++)
		hash = mix(mix(hash, 0), ((const uint8_t *)bytes)[i]);
	return hash;
}

/* The slot that has the key, or the empty one where it would go. */
static uint32_t *slot_of(const struct rows *table, uint64_t first, uint64_t second)
{
	for (size_t at = mix(mix(0, first), second);; at++) {
		uint32_t *slot = &table->slots[at & (table->slot_count - 1)];

		if (!*slot)
			return slot;

		const uint64_t *key = rows_at(table, *slot);
		if (key[0] == first && key[1] == second)
			return slot;
	}
}

uint32_t rows_find(const struct rows *table, uint64_t first, uint64_t second)
{
	return table->count ? *slot_of(table, first, second) : 0;
}

static bool grow_slots(struct rows *table)
{
	size_t count = table->slot_count ? table->slot_count * 2 : FIRST_SLOT_COUNT;
	uint32_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
	for (uint32_t number = 1; number <= table->count; number++) {
		const uint64_t *key = rows_at(table, number);

		*slot_of(table, key[0], key[1]) = number;
	}
	return true;
}

uint32_t rows_add(struct rows *table, uint64_t first, uint64_t second)
{
	uint32_t number = rows_find(table, first, second);

	if (number)
		return number;
	if (!memory_note(table->count < MAX_ROWS &&
			 (table->count < table->slot_count / 2 || grow_slots(table)) &&
			 array_reserve(&table->rows, &table->capacity, table->count + 1,
				       table->row_bytes)))
		return 0;
	number = ++table->count;
	*slot_of(table, first, second) = number;

	uint64_t *key = rows_at(table, number);
	key[0] = first;
	key[1] = second;
	return number;
}

void rows_clear(struct rows *table)
{
	free(table->rows);
	free(table->slots);
	*table = (struct rows){ .row_bytes = table->row_bytes };
}

struct sorting {
	const struct rows *table;
	row_order *order;
	const void *context;
};

static int compare_numbers(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = sorting->order(rows_at(sorting->table, a), rows_at(sorting->table, b),
				   sorting->context);

	return order ? order : ORDER(a, b);
}

number_list rows_sorted(const struct rows *table, row_order *order, const void *context)
{
	struct sorting sorting = { table, order, context };
	number_list list = { 0 };

	if (!table->count || !memory_note(ARRAY_RESERVE(list, table->count)))
		return list;
	for (; list.count < table->count; list.count++)
		list.items[list.count] = (uint32_t)list.count + 1;
	qsort_r(list.items, list.count, sizeof(*list.items), compare_numbers, &sorting);
	return list;
}
