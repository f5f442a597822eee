#include "pairs.h"

#include <stdlib.h>

#define FIRST_CAPACITY 256u
/* A collision is a wrong guess for the processor, so a table is sparse while that is cheap. */
#define SPARSE_CAPACITY (1u << 16)

static bool grow(struct pairs *pairs)
{
	struct pairs grown = { .capacity = pairs->capacity ? pairs->capacity * 2 : FIRST_CAPACITY };

	grown.places = grown.capacity ? calloc(grown.capacity, sizeof(*grown.places)) : NULL;
	if (!grown.places)
		return false;
	for (const struct pair *pair = NULL; (pair = pairs_next(pairs, pair));)
		*pairs_probe(&grown, pair->number_plus_1 - 1, pair->word) = *pair;
	free(pairs->places);
	pairs->places = grown.places;
	pairs->capacity = grown.capacity;
	return true;
}

struct pair *pairs_add(struct pairs *pairs, uint32_t number, uint64_t word)
{
	uint32_t limit = pairs->capacity / (pairs->capacity < SPARSE_CAPACITY ? 4 : 2);

	pairs->has_failed |= !pairs->has_failed && pairs->used >= limit && !grow(pairs);

	struct pair *pair = pairs->has_failed ? &pairs->spare : pairs_probe(pairs, number, word);
	*pair = (struct pair){ .word = word, .number_plus_1 = number + 1 };
	pairs->used++;
	return pair;
}

struct pair *pairs_next(const struct pairs *pairs, const struct pair *pair)
{
	for (size_t i = pair ? (size_t)(pair - pairs->places) + 1 : 0; i < pairs->capacity; i++)
		if (pairs->places[i].number_plus_1)
			return &pairs->places[i];
	return NULL;
}

void pairs_clear(struct pairs *pairs)
{
	free(pairs->places);
	*pairs = (struct pairs){ .has_failed = pairs->has_failed };
}
