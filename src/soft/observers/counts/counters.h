/*
 * Where translated code counts.
 *
 * A stretch of code has weights: how much it adds to each exact event. Stretches with the same
 * weights share a slot, and running one adds 1 there, so seven events cost what one does. Reading
 * multiplies the slots out. As the slots run short, a stretch takes two: one for its branches and
 * one for the rest. Where reads must be quick, or they run out, it adds to a total for each event.
 */
#ifndef SOFT_COUNTS_COUNTERS_H
#define SOFT_COUNTS_COUNTERS_H

#include "soft/engine/shape.h"

/* Weights are packed, a byte for each exact event, so that they can be summed as integers. */
#define WEIGHT(event, amount) ((uint64_t)(amount) << (8 * (event)))

/* Adds to one address wait for each other, so neighbouring code uses different copies. */
#define COUNTER_LANES 4u
#define MAX_COUNTER_SLOTS 4064u

/* Needs no other memory to be read, so that another process can do it after this one is killed. */
struct counter_zone {
	uint64_t totals[COUNTER_LANES][SOFT_EVENTS];
	uint32_t slot_count;
	uint32_t is_settled; /* the thread is at a point where all that it ran is counted */
	struct counter_slot {
		uint64_t runs;
		uint64_t weights;
	} slots[MAX_COUNTER_SLOTS];
};

#define COUNTER_ZONE_BYTES (64u << 10)

struct counters {
	struct counter_zone *zone;
	uint64_t wanted_weights; /* a mask */
	uint32_t slot_limit;
	struct table slot_by_weights;
};

/* "Add `amount` to `*counter`", for translated code to do. */
struct counter_add {
	uint64_t *counter;
	uint8_t amount;
};

static inline uint8_t weight_of(uint64_t weights, enum soft_event event)
{
	return (uint8_t)(weights >> (8 * event));
}

/* For a repeated string instruction this leaves out the accesses, which depend on RCX. */
static inline uint64_t weights_of_instruction(const struct shape *shape, bool taken)
{
	uint64_t weights = WEIGHT(SOFT_INSTRUCTIONS, 1);

	if (shape->kind != SHAPE_REP)
		weights += WEIGHT(SOFT_LOADS, shape->loads) + WEIGHT(SOFT_STORES, shape->stores);
	switch (shape->kind) {
	case SHAPE_JCC:
	case SHAPE_LOOP:
		return weights + WEIGHT(SOFT_BRANCHES, 1) + WEIGHT(SOFT_CONDITIONAL_BRANCHES, 1) +
		       WEIGHT(SOFT_TAKEN_BRANCHES, taken);
	case SHAPE_CALL:
	case SHAPE_CALL_INDIRECT:
		return weights + WEIGHT(SOFT_BRANCHES, 1) + WEIGHT(SOFT_TAKEN_BRANCHES, 1) +
		       WEIGHT(SOFT_CALLS, 1);
	case SHAPE_JUMP:
	case SHAPE_JUMP_INDIRECT:
	case SHAPE_RETURN:
		return weights + WEIGHT(SOFT_BRANCHES, 1) + WEIGHT(SOFT_TAKEN_BRANCHES, 1);
	default:
		return weights;
	}
}

void counters_select(struct counters *counters, uint32_t events);
/* Fills in how code should count `weights`, and gives the number of adds. */
uint32_t counters_plan(struct counters *counters, uint64_t weights, uint32_t lane,
		       struct counter_add adds[SOFT_EXACT_EVENTS]);
/* Counts from C. `times` may be negative. */
void counters_add(struct counters *counters, uint64_t weights, int64_t times);
/* Adds all that the zone holds to `counts`. */
void counter_zone_sum(const struct counter_zone *zone, int64_t counts[SOFT_EVENTS]);
/* Counts the loads and stores of `count` elements of a repeated string instruction. */
void counters_add_elements(struct counters *counters, const struct shape *shape, uint64_t count);
/* Gives a zone the slots that translated code already uses, with every count 0. */
void counters_start_zone(const struct counters *counters, struct counter_zone *zone);

#endif
