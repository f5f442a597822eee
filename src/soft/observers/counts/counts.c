#include "counts.h"

_Static_assert(sizeof(struct counter_zone) <= COUNTER_ZONE_BYTES, "the zone outgrew its pages");

#define NUMBER_SHIFT (8 * WEIGHTS_IN_WORD)
/* Of the first word. Any division of the others will do. */
#define BRANCH_WEIGHTS ((UINT64_C(1) << 8 * SOFT_LOADS) - (UINT64_C(1) << 8 * SOFT_BRANCHES))

void counters_select(struct counters *counters, uint32_t events)
{
	zero_bytes(&counters->wanted, sizeof(counters->wanted));
	for (uint32_t event = 0; event < SOFT_EXACT_EVENTS; event++)
		weights_put(&counters->wanted, event, events & SOFT_BIT(event) ? UINT8_MAX : 0);
}

static struct counter_slot *slot_for(struct counters *counters, uint64_t weights, uint32_t limit)
{
	struct counter_zone *zone = counters->zone;
	uint32_t number = table_find(&counters->slot_by_weights, weights);

	if (!number) {
		if (zone->slot_count >= limit || !table_reserve(&counters->slot_by_weights, 1))
			return NULL;
		number = zone->slot_count + 1;
		zone->slots[number - 1] = (struct counter_slot){ 0, weights };
		__atomic_store_n(&zone->slot_count, number, __ATOMIC_RELEASE);
		table_put(&counters->slot_by_weights, weights, number);
	}
	return &zone->slots[number - 1];
}

/* Plans one add for the weights if they can have a slot. Gives those that are left. */
static uint64_t plan_slot(struct counters *counters, uint64_t word, uint64_t weights,
			  uint32_t limit, struct counter_add **next)
{
	struct counter_slot *slot =
		weights ? slot_for(counters, word << NUMBER_SHIFT | weights, limit) : NULL;

	if (!slot)
		return weights;
	*(*next)++ = (struct counter_add){ &slot->runs, 1 };
	return 0;
}

uint32_t counters_plan(struct counters *counters, struct weights weights, uint32_t lane,
		       struct counter_add adds[SOFT_EXACT_EVENTS])
{
	uint32_t limit = counters->slot_limit;
	struct counter_add *next = adds;

	for (uint32_t word = 0; word < WEIGHT_WORDS; word++) {
		uint64_t *total =
			&counters->zone
				 ->totals[lane % COUNTER_LANES][(size_t)word * WEIGHTS_IN_WORD];
		uint64_t left = weights.words[word] & counters->wanted.words[word];

		left = plan_slot(counters, word, left, limit / 8 * 5, &next);
		/* A large program has too many combinations, but few of each half. */
		uint64_t branches = plan_slot(counters, word, left & BRANCH_WEIGHTS, limit, &next);
		left = branches | plan_slot(counters, word, left & ~BRANCH_WEIGHTS, limit, &next);
		for (; left; total++, left >>= 8)
			if ((uint8_t)left)
				*next++ = (struct counter_add){ total, (uint8_t)left };
	}
	return (uint32_t)(next - adds);
}

void counters_add(struct counters *counters, struct weights weights, int64_t times)
{
	for (uint32_t word = 0; word < WEIGHT_WORDS; word++) {
		uint64_t *total = &counters->zone->totals[0][(size_t)word * WEIGHTS_IN_WORD];

		for (uint64_t left = weights.words[word] & counters->wanted.words[word]; left;
		     left >>= 8)
			*total++ += (uint8_t)left * (uint64_t)times;
	}
}

/* The program can write on a slot, so its number is not trusted. */
static void add_slot(uint64_t counts[SOFT_EVENTS], struct counter_slot slot)
{
	uint64_t event = (slot.weights >> NUMBER_SHIFT) * WEIGHTS_IN_WORD;

	for (uint64_t left = slot.weights << 8 >> 8; left && event < SOFT_EXACT_EVENTS; left >>= 8)
		counts[event++] += (uint8_t)left * slot.runs;
}

void counter_zone_sum(const struct counter_zone *zone, int64_t counts[SOFT_EVENTS])
{
	uint32_t slot_count = __atomic_load_n(&zone->slot_count, __ATOMIC_ACQUIRE);

	for (uint32_t event = 0; event < SOFT_EVENTS; event++)
		counts[event] =
			(int64_t)((uint64_t)counts[event] + counter_zone_total(zone, event));
	for (uint32_t i = 0; i < slot_count && i < MAX_COUNTER_SLOTS; i++)
		add_slot((uint64_t *)counts, zone->slots[i]);
}

void counters_start_zone(const struct counters *counters, struct counter_zone *zone)
{
	const struct table *table = &counters->slot_by_weights;

	zero_bytes(zone->totals, sizeof(zone->totals));
	for (uint32_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			zone->slots[table->slots[i].value - 1] =
				(struct counter_slot){ 0, table->slots[i].key };
	zone->slot_count = table->count;
	zone->is_settled = true;
}
