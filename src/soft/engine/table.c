#include "table.h"

/* One page: each thread has several tables, and some stay all but empty. */
#define FIRST_CAPACITY 256u
/* Below this a table grows fourfold, to be copied less; from here on it only doubles. */
#define LARGE_CAPACITY 65536u

bool table_reserve(struct table *table, uint32_t more)
{
	if ((table->count + more) * 2 <= table->capacity)
		return true;

	struct table grown = { .capacity = table->capacity ? table->capacity : FIRST_CAPACITY };
	while ((table->count + more) * 2 > grown.capacity)
		grown.capacity *= grown.capacity < LARGE_CAPACITY ? 4 : 2;
	grown.slots = host_allocate(grown.capacity * sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	/* Every page is about to be written; one call is much cheaper than a fault for each. */
	host_populate(grown.slots, grown.capacity * sizeof(*grown.slots));

	for (uint32_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			table_put(&grown, table->slots[i].key, table->slots[i].value);
	table_clear(table);
	*table = grown;
	return true;
}

void table_put(struct table *table, uint64_t key, uint32_t value)
{
	struct table_slot *slot = table_probe(table, key);

	table->count += !slot->value;
	slot->key = key;
	slot->value = value;
}

void table_clear(struct table *table)
{
	host_free(table->slots, table->capacity * sizeof(*table->slots));
	*table = (struct table){ 0 };
}
