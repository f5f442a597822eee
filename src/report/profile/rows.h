/*
 * Rows of one size, found by a key that is their first two uint64_t, and numbered from 1 in the
 * order in which they came. Adding a row moves the others, so keep numbers and not pointers.
 *
 * Callers need not check for memory. Without it they get row 0, which reads as zeros and forgets
 * what is written to it, and memory_has_run_out tells before any result is used.
 */
#ifndef REPORT_PROFILE_ROWS_H
#define REPORT_PROFILE_ROWS_H

#include "base/array.h"

#include <stdint.h>

#define MAX_ROW_BYTES 1024u
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* for hashing */

/* Start with only `row_bytes` set. */
struct rows {
	size_t row_bytes;
	uint32_t count;
	char *rows;
	size_t capacity;
	uint32_t *slots;
	size_t slot_count;
};

/* Gives the row's number. A new row is zero but for its key. */
uint32_t rows_add(struct rows *table, uint64_t first, uint64_t second);
/* 0 if there is none. */
uint32_t rows_find(const struct rows *table, uint64_t first, uint64_t second);
void *rows_none(void);
/* Leaves it empty and ready for use. */
void rows_clear(struct rows *table);

static inline void *rows_at(const struct rows *table, uint64_t number)
{
	return number - 1 < table->count ? table->rows + (number - 1) * table->row_bytes
					 : rows_none();
}

static inline void *rows_get(struct rows *table, uint64_t first, uint64_t second)
{
	return rows_at(table, rows_add(table, first, second));
}

typedef ARRAY(uint32_t) number_list;
typedef int row_order(const void *a, const void *b, const void *context);

/* The numbers of all rows, sorted; equal ones stay in order. The caller frees the items. */
number_list rows_sorted(const struct rows *table, row_order *order, const void *context);

/* For keys that are names. */
uint64_t rows_hash(const void *bytes, size_t count);

void memory_run_out(void);
/* Also true after symbols_shortage, since that too leaves a result incomplete. */
bool memory_has_run_out(void);

/* Gives `was_enough` back, and remembers if it was not: memory_note(ARRAY_ADD(...)). */
static inline bool memory_note(bool was_enough)
{
	if (!was_enough)
		memory_run_out();
	return was_enough;
}

/* "" if there is no memory. Only for memory_free_string. */
const char *memory_copy_string(const char *string);
void memory_free_string(const char *string);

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

#endif
