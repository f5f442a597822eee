/* Gives each event a counter. If any placement exists, it finds one. */
#include "internal.h"

struct placement {
	uint64_t allowed[PMU_MAX_EVENTS];
	uint8_t holders[PMU_COUNTER_BITS]; /* the event on each counter, or PMU_NO_EVENT */
	uint64_t visited;
};

/* Fixed counters come first, which leaves the general ones to events that need them. */
static uint32_t counter_in_turn(uint32_t turn)
{
	return (turn + PMU_FIRST_FIXED) % PMU_COUNTER_BITS;
}

/* Takes a free counter, or else one whose holder can move. It recurses once for each event. */
static bool find_room(struct placement *placement, uint32_t event)
{
	for (uint32_t turn = 0; turn < 2 * PMU_COUNTER_BITS; turn++) {
		uint32_t counter = counter_in_turn(turn);
		uint32_t holder = placement->holders[counter];
		bool may_evict = turn >= PMU_COUNTER_BITS;

		if (!((placement->allowed[event] & ~placement->visited) >> counter & 1) ||
		    (holder != PMU_NO_EVENT && !may_evict))
			continue;
		placement->visited |= R_BIT(counter);
		if (holder == PMU_NO_EVENT || find_room(placement, holder)) {
			placement->holders[counter] = (uint8_t)event;
			return true;
		}
	}
	return false;
}

/* Pairs are fixed first, at the highest free place, since no event is kept off low counters. */
static uint64_t take_pair(uint64_t allowed, uint64_t *idle)
{
	for (uint32_t counter = PMU_FIRST_FIXED; counter--;) {
		uint64_t pair = R_LOW_BITS(2) << counter;

		if (allowed >> counter & 1 && (*idle & pair) == pair) {
			*idle &= ~pair;
			return R_BIT(counter);
		}
	}
	return 0;
}

static int encode_all(struct pmu_plan *plan, struct placement *placement, uint64_t idle,
		      uint64_t *partners)
{
	const struct pmu_request *request = plan->request;

	*partners = 0;
	for (uint32_t i = 0; i < request->event_count; i++) {
		struct pmu_encoding encoding;
		int error = pmu_encode(plan->caps, &request->events[i], &encoding);

		if (error) {
			plan->failed_event = i;
			return error;
		}
		plan->slots[i].code = encoding.code;
		plan->slots[i].notes = encoding.notes;
		plan->slots[i].rings = (uint8_t)pmu_rings_or_both(request->events[i].rings);
		if (encoding.takes_a_pair) {
			encoding.counters = take_pair(encoding.counters, &idle);
			*partners |= encoding.counters << 1;
		}
		placement->allowed[i] = encoding.counters;
	}
	return 0;
}

static int place_on(struct pmu_plan *plan, uint64_t idle, uint64_t *partners)
{
	struct placement placement;
	int error = encode_all(plan, &placement, idle, partners);

	if (error)
		return error;
	for (volatile uint32_t counter = 0; counter < PMU_COUNTER_BITS; counter++)
		placement.holders[counter] = PMU_NO_EVENT;
	for (uint32_t i = 0; i < plan->request->event_count; i++) {
		placement.visited = ~idle | *partners;
		if (!find_room(&placement, i)) {
			plan->failed_event = i;
			return PMU_EFULL;
		}
	}
	for (uint32_t counter = 0; counter < PMU_COUNTER_BITS; counter++) {
		if (placement.holders[counter] == PMU_NO_EVENT)
			continue;

		struct pmu_slot *slot = &plan->slots[placement.holders[counter]];
		if (pmu_is_fixed(counter))
			slot->code = 0;
		pmu_locate(plan->caps, counter, slot);
		if (*partners >> 1 >> counter & 1)
			slot->partner_msr =
				slot->load_msr + (pmu_has(plan->caps, PMU_HAS_EXTENDED_COUNTERS)
							  ? R_AMD_CORE_STRIDE
							  : 1);
		pmu_limit_period(plan->caps, slot);
		plan->counters |= R_BIT(counter);
	}
	return 0;
}

int pmu_place(struct pmu_plan *plan, uint64_t *partners)
{
	const struct pmu_caps *caps = plan->caps;
	int error = place_on(plan, caps->counters & ~caps->busy.counters, partners);

	/* The remedy differs if the events would fit on an idle CPU. */
	if (error == PMU_EFULL && caps->busy.counters && !place_on(plan, caps->counters, partners))
		return PMU_EBUSY;
	return error;
}
