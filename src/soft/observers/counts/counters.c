#include "counters.h"

_Static_assert(sizeof(struct counter_zone) <= COUNTER_ZONE_BYTES, "the zone outgrew its pages");

#define BRANCH_WEIGHTS                                                                             \
	(WEIGHT(SOFT_BRANCHES, 0xff) | WEIGHT(SOFT_TAKEN_BRANCHES, 0xff) |                         \
	 WEIGHT(SOFT_CONDITIONAL_BRANCHES, 0xff) | WEIGHT(SOFT_CALLS, 0xff))

void counters_select(struct counters *counters, uint32_t events)
{
	counters->wanted_weights = 0;
	for (uint32_t event = 0; event < SOFT_EXACT_EVENTS; event++)
		if (events & SOFT_BIT(event))
			counters->wanted_weights |= WEIGHT(event, 0xff);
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
static uint64_t plan_slot(struct counters *counters, uint64_t weights, uint32_t limit,
			  struct counter_add *adds, uint32_t *count)
{
	struct counter_slot *slot = weights ? slot_for(counters, weights, limit) : NULL;

	if (!slot)
		return weights;
	adds[(*count)++] = (struct counter_add){ &slot->runs, 1 };
	return 0;
}

uint32_t counters_plan(struct counters *counters, uint64_t weights, uint32_t lane,
		       struct counter_add adds[SOFT_EXACT_EVENTS])
{
	uint32_t limit = counters->slot_limit, count = 0;

	weights = plan_slot(counters, weights & counters->wanted_weights, limit / 8 * 5, adds,
			    &count);
	/* A large program has too many combinations, but few of each half. */
	uint64_t branches = plan_slot(counters, weights & BRANCH_WEIGHTS, limit, adds, &count);
	weights = branches | plan_slot(counters, weights & ~BRANCH_WEIGHTS, limit, adds, &count);
	for (uint32_t event = 0; weights && event < SOFT_EXACT_EVENTS; event++)
		if (weight_of(weights, event))
			adds[count++] = (struct counter_add){
				&counters->zone->totals[lane % COUNTER_LANES][event],
				weight_of(weights, event)
			};
	return count;
}

static void add_weights(uint64_t totals[SOFT_EVENTS], uint64_t weights, uint64_t times)
{
	for (uint32_t event = 0; weights; event++, weights >>= 8)
		totals[event] += (weights & 0xff) * times;
}

void counters_add(struct counters *counters, uint64_t weights, int64_t times)
{
	add_weights(counters->zone->totals[0], weights & counters->wanted_weights, (uint64_t)times);
}

void counter_zone_sum(const struct counter_zone *zone, int64_t counts[SOFT_EVENTS])
{
	uint32_t slot_count = __atomic_load_n(&zone->slot_count, __ATOMIC_ACQUIRE);

	for (uint32_t event = 0; event < SOFT_EVENTS; event++) {
		uint64_t sum = (uint64_t)counts[event];

		for (uint32_t lane = 0; lane < COUNTER_LANES; lane++)
			sum += zone->totals[lane][event];
		counts[event] = (int64_t)sum;
	}
	for (uint32_t i = 0; i < slot_count && i < MAX_COUNTER_SLOTS; i++)
		add_weights((uint64_t *)counts, zone->slots[i].weights, zone->slots[i].runs);
}

void counters_add_elements(struct counters *counters, const struct shape *shape, uint64_t count)
{
	counters_add(counters,
		     WEIGHT(SOFT_LOADS, shape->loads) + WEIGHT(SOFT_STORES, shape->stores),
		     (int64_t)(shape->address32 ? (uint32_t)count : count));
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
