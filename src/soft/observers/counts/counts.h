/*
 * Where translated code counts.
 *
 * Stretches of code with the same word of weights share a slot, and running one adds 1 there, so
 * seven events cost what one does. Reading multiplies the slots out. As the slots run short, a word
 * takes two: one for its branches and one for the rest. Where reads must be quick, or they run out,
 * it adds to a total for each event.
 */
#pragma once

#include "soft/engine/weights.h"

/* Adds to one address wait for each other, so neighbouring code uses different copies. */
#define COUNTER_LANES 4u
#define COUNTER_ZONE_BYTES (64u << 10)
/* They take 16 bytes each, and leave room for the totals of up to 15 events, or 31. */
#define MAX_COUNTER_SLOTS (COUNTER_ZONE_BYTES / 16 - (SOFT_EVENTS < 16 ? 32 : 64))

/* Needs no other memory to be read, so that another process can do it after this one is killed. */
struct counter_zone {
	uint64_t totals[COUNTER_LANES][SOFT_EVENTS];
	uint32_t slot_count;
	uint32_t is_settled; /* the thread is at a point where all that it ran is counted */
	struct counter_slot {
		uint64_t runs;
		uint64_t weights; /* one word of them, with its number in the top byte */
	} slots[MAX_COUNTER_SLOTS];
};

struct counters {
	struct counter_zone *zone;
	struct weights wanted; /* a mask */
	uint32_t slot_limit;   /* set by the host */
	struct table slot_by_weights;
};

struct departure;
struct engine;

/* "Add `amount` to `*counter`", for translated code to do. */
struct counter_add {
	uint64_t *counter;
	uint8_t amount;
};

/* What was added to an event's totals, and not to slots. */
static inline uint64_t counter_zone_total(const struct counter_zone *zone, uint32_t event)
{
	uint64_t sum = 0;

#pragma GCC unroll 4
	for (uint32_t lane = 0; lane < COUNTER_LANES; lane++)
		sum += zone->totals[lane][event];
	return sum;
}

void counters_select(struct counters *counters, uint32_t events);
/* Fills in how code should count `weights`, and gives the number of adds. */
uint32_t counters_plan(struct counters *counters, struct weights weights, uint32_t lane,
		       struct counter_add adds[SOFT_EXACT_EVENTS]);
/* Counts from C. `times` may be negative. */
void counters_add(struct counters *counters, struct weights weights, int64_t times);
/* Adds all that the zone holds to `counts`. */
void counter_zone_sum(const struct counter_zone *zone, int64_t counts[SOFT_EVENTS]);
/* Emits an add of 1, as part of an exit. */
void counters_emit_increment(struct engine *engine, uint64_t *counter,
			     const struct departure *departure);
/* Gives a zone the slots that translated code already uses, with every count 0. */
void counters_start_zone(const struct counters *counters, struct counter_zone *zone);
