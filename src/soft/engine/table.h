/* The engine's containers: a pool and a hash table. */
#pragma once

#include "soft/hosts/hosts.h"

/* An array in the engine's mapping. Index 0 stands for none. */
#define POOL(type)                                                                                 \
	struct {                                                                                   \
		type *at; /* NOLINT(bugprone-macro-parentheses) */                                 \
		uint32_t count;                                                                    \
		uint32_t capacity;                                                                 \
	}

#define HAS_ROOM(pool, entries) ((pool).count + (entries) <= (pool).capacity)

struct __attribute__((packed, aligned(4))) table_slot {
	uint64_t key;
	uint32_t value;
};

/* From 64-bit keys to non-zero 32-bit values. All zeros is an empty one. */
struct table {
	struct table_slot *slots;
	uint32_t capacity; /* 0 or a power of two */
	uint32_t count;
};

static inline struct table_slot *table_probe(const struct table *table, uint64_t key)
{
	uint32_t index = (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >>
				    (64 - __builtin_ctz(table->capacity)));

	while (table->slots[index].value && table->slots[index].key != key)
		index = (index + 1) & (table->capacity - 1);
	return &table->slots[index];
}

/* Gives 0 if the key is absent. */
static inline uint32_t table_find(const struct table *table, uint64_t key)
{
	return table->capacity ? table_probe(table, key)->value : 0;
}

/* Makes sure that `more` keys can be put. False means out of memory. */
bool table_reserve(struct table *table, uint32_t more);
void table_put(struct table *table, uint64_t key, uint32_t value);
/* Frees the memory and leaves an empty table. */
void table_clear(struct table *table);
