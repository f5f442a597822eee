/* A report carries on when memory runs out, and asks once, before any result is used. */
#ifndef REPORT_PROFILE_MEMORY_H
#define REPORT_PROFILE_MEMORY_H

#include "base/map.h"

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

#endif
