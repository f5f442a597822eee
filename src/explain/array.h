/* Arrays that grow, with nothing kept beside them but their length. */
#ifndef EXPLAIN_ARRAY_H
#define EXPLAIN_ARRAY_H

#include <stdlib.h>
#include <string.h>

/* Gives a new last item, all zeros, or NULL if memory is out. `array` points to the pointer. */
static inline void *array_grow(void *array, size_t *count, size_t item_bytes)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	/* The capacity is the next power of two. */
	if ((*count & (*count - 1)) == 0) {
		items = reallocarray(items, *count ? 2 * *count : 1, item_bytes);
		if (!items)
			return NULL;
		memcpy(array, &items, sizeof(items));
	}
	return memset(items + item_bytes * (*count)++, 0, item_bytes);
}

#define ARRAY_ADD(array, count)                                                                    \
	((__typeof__(array))array_grow(&(array), &(count), sizeof(*(array))))

#endif
