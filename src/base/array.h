/* An array that grows. All zeros is empty, and free(array.items) ends it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

/* `items` is the address of the array's pointer. New room is zeroed. */
static inline bool array_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
	size_t grown = needed + needed / 2 + 4;
	char *memory;

	if (needed <= *capacity)
		return true;
	memcpy(&memory, items, sizeof(memory));
	/* Windows has no reallocarray. */
	memory = grown <= SIZE_MAX / item_bytes ? realloc(memory, grown * item_bytes) : NULL;
	if (!memory)
		return false;
	memset(memory + *capacity * item_bytes, 0, (grown - *capacity) * item_bytes);
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return true;
}

/* The same, up to `index`, for one that may stay mostly empty: unused room takes no memory. */
static inline bool array_reach(void *items, size_t *capacity, size_t index, size_t item_bytes)
{
	size_t grown = *capacity ? *capacity : 16;
	void *former;

	if (index < *capacity)
		return true;
	while (grown <= index)
		grown *= 2;

	void *memory = calloc(grown, item_bytes);
	if (!memory)
		return false;
	memcpy(&former, items, sizeof(former));
	if (former)
		memcpy(memory, former, *capacity * item_bytes);
	free(former);
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return true;
}

/* These give false, with nothing changed, when memory runs out. */
#define ARRAY_RESERVE(array, needed)                                                               \
	array_reserve(&(array).items, &(array).capacity, needed, sizeof(*(array).items))
#define ARRAY_ADD(array, ...)                                                                      \
	(ARRAY_RESERVE(array, (array).count + 1) &&                                                \
	 ((array).items[(array).count] = (__VA_ARGS__), ++(array).count))

/* In lower case, since clang-format knows that name as a loop. */
#define foreach(item, array)                                                                       \
	for (__typeof__((array).items + 0)(item) = (array).items;                                  \
	     (item) && (item) < (array).items + (array).count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
	((array).count ? qsort((array).items, (array).count, sizeof(*(array).items), compare)      \
		       : (void)0)

/* For comparison functions: negative, 0 or positive. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
