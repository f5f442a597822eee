/*
 * A hash table. Its rows are of one size, are found by a key that is their first two uint64_t, and
 * are numbered from 1 in the order in which they came. Adding a row moves the others, so keep
 * numbers and not pointers. For a name, use its map_hash as a key.
 *
 * Callers need not check for memory. Without it they get row 0, which reads as zeros and forgets
 * what is written to it, and `has_failed` tells before any result is used.
 */
#pragma once

#include "array.h"

#define MAP_MAX_ROW_BYTES 1024u
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* for hashing */

/* The usual row. */
struct map_entry {
	uint64_t first, second;
	union {
		uint64_t count;
		uint32_t link;
		void *pointer;
	};
};

/* All zeros is an empty map of struct map_entry. For rows of another kind, set `row_bytes`. */
struct map {
	size_t row_bytes;
	uint32_t count;
	bool has_failed;
	char *rows;
	size_t capacity;
	uint32_t *slots; /* the numbers of the rows, by their hashes */
	uint32_t slot_count;
};

/* For a key that is absent. Gives the number of a row that is zero but for that key. */
uint32_t map_insert(struct map *map, uint64_t first, uint64_t second);
/* Row 0. */
void *map_no_row(void);
/* Frees the memory, and leaves it ready for use. A failure is remembered. */
void map_clear(struct map *map);
uint64_t map_hash(const void *bytes, size_t count);
/* Whether any map of the process has failed, for a command that has too many to ask each. */
bool map_any_has_failed(void);

/* Adds a word to a hash. */
static inline uint64_t map_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

/* The slot that has the key, or the empty one where it would go. There must be slots. */
static inline uint32_t *map_slot(const struct map *map, uint64_t first, uint64_t second)
{
	uint64_t hash = (first * UINT64_C(0x2545f4914f6cdd1d) + second) * GOLDEN_RATIO;

	for (uint32_t at = (uint32_t)((hash >> 32) * map->slot_count >> 32);;
	     at = (at + 1) & (map->slot_count - 1)) {
		if (!map->slots[at])
			return &map->slots[at];

		const uint64_t *key = (void *)(map->rows + (map->slots[at] - 1) * map->row_bytes);
		if (key[0] == first && key[1] == second)
			return &map->slots[at];
	}
}

/* The row's number, or 0 if there is none. */
static inline uint32_t map_find(const struct map *map, uint64_t first, uint64_t second)
{
	return map->slot_count ? *map_slot(map, first, second) : 0;
}

/* The same, but a row that is absent is made. */
static inline uint32_t map_add(struct map *map, uint64_t first, uint64_t second)
{
	uint32_t number = map_find(map, first, second);

	return __builtin_expect(number != 0, 1) ? number : map_insert(map, first, second);
}

static inline void *map_at(const struct map *map, uint64_t number)
{
	return number - 1 < map->count ? map->rows + (number - 1) * map->row_bytes : map_no_row();
}

/* The row itself, or row 0 if it is absent. */
static inline const void *map_peek(const struct map *map, uint64_t first, uint64_t second)
{
	return map_at(map, map_find(map, first, second));
}

/* The row itself, which is made if it is absent. */
static inline void *map_get(struct map *map, uint64_t first, uint64_t second)
{
	uint32_t number = map_find(map, first, second);

	if (__builtin_expect(number != 0, 1))
		return map->rows + (number - 1) * map->row_bytes;
	return map_at(map, map_insert(map, first, second));
}

static inline struct map_entry *map_entry(struct map *map, uint64_t first, uint64_t second)
{
	return map_get(map, first, second);
}

/* Goes through the rows in their order. The body must not add any. */
#define foreach_row(type, row, map)                                                                \
	for (__typeof__(type) *(row) = (void *)(map).rows;                                         \
	     (row) && (const char *)(row) < (map).rows + (map).count * (map).row_bytes;            \
	     (row) = (void *)((char *)(row) + (map).row_bytes))
