/*
 * What a report needs for its rows, beyond base/map.h: memory, order and sums. It carries on when
 * memory runs out, and asks once, before any result is used.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"

void memory_run_out(void);
/* Also true if a map has failed, or after symbols_shortage: those too leave a result incomplete. */
bool memory_has_run_out(void);

/* Gives `was_enough` back, and remembers if it was not: memory_note(ARRAY_ADD(...)). */
static inline bool memory_note(bool was_enough)
{
	if (!was_enough)
		memory_run_out();
	return was_enough;
}

/* Frees a text that has served, and remembers if it lacked memory. */
static inline void free_checked(struct text *text)
{
	memory_note(!text->has_failed);
	text_free(text);
}

/* `items` is the address of the array's pointer. */
static inline void *memory_item(void *items, size_t *count, size_t *capacity, size_t index,
				size_t item_bytes)
{
	char *first;

	if (!memory_note(array_reserve(items, capacity, index + 1, item_bytes)))
		return map_no_row();
	*count = index < *count ? *count : index + 1;
	memcpy(&first, items, sizeof(first));
	return first + index * item_bytes;
}

/* An array's item at that index, up to which it grows. Without memory, one that forgets. */
#define ITEM_AT(array, index)                                                                      \
	memory_item(&(array).items, &(array).count, &(array).capacity, index,                      \
		    sizeof(*(array).items))

/* Two members of 32 bits, as half of a key. */
static inline uint64_t pair_key(uint32_t first, uint32_t second)
{
	return (uint64_t)second << 32 | first;
}

typedef ARRAY(uint32_t) number_list;
typedef int row_order(const void *a, const void *b, const void *context);

/* Sorts the numbers of some rows; equal ones stay in order. */
void rows_sort(number_list *list, const struct map *map, row_order *order, const void *context);
/* The numbers of all rows, sorted. The caller frees the items. */
number_list rows_sorted(const struct map *map, row_order *order, const void *context);
/* The same, by the uint64_t at that offset in each row. */
number_list rows_greatest_first(const struct map *map, size_t offset);

static inline void keep_first(number_list *list, size_t most)
{
	list->count = list->count < most ? list->count : most;
}

/* A file may hold any numbers, so sums stop at the greatest that JSON and text can show. */
static inline void count_add(uint64_t *sum, uint64_t more)
{
	*sum = more > INT64_MAX - *sum ? INT64_MAX : *sum + more;
}

static inline void counts_add(uint64_t *sums, const uint64_t *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		count_add(&sums[i], more[i]);
}

static inline bool counts_are_zero(const uint64_t *counts, size_t count)
{
	while (count && !counts[count - 1])
		count--;
	return !count;
}
