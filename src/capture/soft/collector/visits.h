/*
 * How often each pass ran on each call path. It is counted for every pass, so the latest are in a
 * small table with one place for each, where the neighbouring passes of a path lie side by side.
 */
#ifndef CAPTURE_COLLECTOR_VISITS_H
#define CAPTURE_COLLECTOR_VISITS_H

#include "base/map.h"

#define RECENT_VISITS 32768u

struct visit {
	uint64_t key;	 /* 0 in a free place */
	uint32_t count;	 /* the user gathers them before it can wrap */
	uint32_t callee; /* the node that the pass last called, or 0 */
};

struct visits {
	struct visit *recent; /* RECENT_VISITS of them */
	struct map earlier;   /* by node and pass */
};

/* costs.c: moves its count to `earlier`, and gives the place to `key`. */
void visits_replace(struct visits *visits, struct visit *visit, uint64_t key);

static inline struct visit *visits_get(struct visits *visits, uint32_t node, uint32_t pass)
{
	uint64_t key = ((uint64_t)node + 1) << 32 | pass;
	struct visit *visit = &visits->recent[((node * GOLDEN_RATIO >> 32) + pass) % RECENT_VISITS];

	if (__builtin_expect(visit->key != key, 0))
		visits_replace(visits, visit, key);
	return visit;
}

#endif
