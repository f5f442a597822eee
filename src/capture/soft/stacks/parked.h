/*
 * The stacks that the threads of one address space have left, and may come back to. Nothing tells
 * when one is given up, so there are dead ones among them.
 */
#pragma once

#include "base/map.h"
#include "chain.h"

#define PARKED_AREA_BYTES 512u

struct context {
	struct position position;
	uint64_t stack;	  /* RSP when it was left */
	uint64_t serial;  /* greater for a later one */
	uint32_t next;	  /* in its area, or among the free ones */
	uint32_t count;	  /* of those with this path and RSP */
	bool was_unwound; /* the thread went on further out on the same stack */
};

/* All zeros is empty. Each table's `link` is an index in `contexts`, or 0. */
struct parked {
	ARRAY(struct context) contexts;
	uint32_t first_free;
	struct map by_area;
	struct map by_holder; /* the latest of each */
	uint64_t serial;
	uint64_t launcher; /* a function that starts coroutines and is never returned from, or 0 */
	uint32_t unwindings; /* since an unwound one was last wanted again */
	bool stacks_move;    /* one has been resumed at another address */
	bool has_failed;     /* out of memory */
};

void parked_free(struct parked *parked);
/* Into an empty one. */
void parked_copy(struct parked *to, const struct parked *from);

void parked_add(struct parked *parked, struct position position, uint64_t stack);
/* These find it by its path and its RSP. */
void parked_remove(struct parked *parked, struct position position, uint64_t stack);
void parked_mark_unwound(struct parked *parked, struct position position, uint64_t stack);

/* Each gives NULL for none. A context lasts until the next change. */
const struct context *parked_of_holder(const struct parked *parked, uint64_t holder);
const struct context *parked_first_in_area(const struct parked *parked, uint64_t stack);

static inline const struct context *parked_next(const struct parked *parked,
						const struct context *context)
{
	return context->next ? &parked->contexts.items[context->next] : NULL;
}
