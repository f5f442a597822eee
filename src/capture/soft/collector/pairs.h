/* A hash table keyed by a number and a word. All zeros is an empty one. */
#ifndef CAPTURE_COLLECTOR_PAIRS_H
#define CAPTURE_COLLECTOR_PAIRS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `count` and `link` are the user's, and start at 0. */
struct pair {
	uint64_t word;
	uint64_t count;
	uint32_t number_plus_1; /* 0 in a free place */
	uint32_t link;
};

struct pairs {
	struct pair *places;
	uint32_t capacity; /* 0 or a power of two */
	uint32_t used;
	bool has_failed; /* memory ran out, and `spare` was given out */
	struct pair spare;
};

/* The pair's place, or the free one where it would go. The capacity must not be 0. */
static inline struct pair *pairs_probe(const struct pairs *pairs, uint32_t number, uint64_t word)
{
	uint64_t hash =
		(word + number * UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
	uint32_t index = (uint32_t)((hash >> 32) * pairs->capacity >> 32);

	for (;; index = (index + 1) & (pairs->capacity - 1)) {
		struct pair *pair = &pairs->places[index];

		if ((pair->word == word && pair->number_plus_1 == number + 1) ||
		    !pair->number_plus_1)
			return pair;
	}
}

/* NULL if it is absent. */
static inline struct pair *pairs_find(const struct pairs *pairs, uint32_t number, uint64_t word)
{
	struct pair *pair = pairs->capacity ? pairs_probe(pairs, number, word) : NULL;

	return pair && pair->number_plus_1 ? pair : NULL;
}

/* For a pair that is absent. It may move the others. */
struct pair *pairs_add(struct pairs *pairs, uint32_t number, uint64_t word);

static inline struct pair *pairs_get(struct pairs *pairs, uint32_t number, uint64_t word)
{
	struct pair *pair = pairs_find(pairs, number, word);

	return __builtin_expect(pair != NULL, 1) ? pair : pairs_add(pairs, number, word);
}

/* The first pair for NULL, and NULL after the last. */
struct pair *pairs_next(const struct pairs *pairs, const struct pair *pair);
/* Frees the memory. A failure is remembered. */
void pairs_clear(struct pairs *pairs);

#endif
