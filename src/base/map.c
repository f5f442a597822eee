#include "map.h"

#define FIRST_SLOT_COUNT 64u
/* A collision is a wrong guess for the processor, so the slots are sparse while that is cheap. */
#define SPARSE_SLOT_COUNT (1u << 16)
#define MAX_ROWS (1u << 30)

static _Atomic bool any_has_failed;

static bool grow_slots(struct map *map)
{
	uint32_t count = map->slot_count ? map->slot_count * 2 : FIRST_SLOT_COUNT;
	uint32_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	free(map->slots);
	map->slots = slots;
	map->slot_count = count;
	for (uint32_t number = 1; number <= map->count; number++) {
		const uint64_t *key = map_at(map, number);

		*map_slot(map, key[0], key[1]) = number;
	}
	return true;
}

uint32_t map_insert(struct map *map, uint64_t first, uint64_t second)
{
	uint32_t limit = map->slot_count / (map->slot_count < SPARSE_SLOT_COUNT ? 8 : 2);

	map->row_bytes = map->row_bytes ? map->row_bytes : sizeof(struct map_entry);
	if (map->count == MAX_ROWS || (map->count >= limit && !grow_slots(map)) ||
	    !array_reserve(&map->rows, &map->capacity, map->count + 1, map->row_bytes)) {
		any_has_failed = map->has_failed = true;
		return 0;
	}
	*map_slot(map, first, second) = ++map->count;

	uint64_t *key = map_at(map, map->count);
	key[0] = first;
	key[1] = second;
	return map->count;
}

void *map_no_row(void)
{
	static uint64_t row[MAP_MAX_ROW_BYTES / sizeof(uint64_t)];

	return memset(row, 0, sizeof(row));
}

void map_clear(struct map *map)
{
	free(map->rows);
	free(map->slots);
	*map = (struct map){ .row_bytes = map->row_bytes, .has_failed = map->has_failed };
}

uint64_t map_hash(const void *bytes, size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++)
		hash = map_mix(map_mix(hash, 0), ((const uint8_t *)bytes)[i]);
	return hash;
}

bool map_any_has_failed(void)
{
	return any_has_failed;
}
