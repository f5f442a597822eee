/* Adds finished calls to a region's results. */
#pragma once

#include "count/markers/thread.h"

/* These run in markers, and touch no vector register. */
static inline __attribute__((always_inline)) void reading_copy_flaws(struct event_flaws *to,
								     const struct reading *from)
{
#pragma GCC unroll 3
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(uint64_t))
		__builtin_memcpy(&to->flaws[i], &from->flaws[i], sizeof(uint64_t));
	to->flaw_address = from->flaw_address;
}

/* Takes `binding->last` as one more call. */
void binding_record(struct binding *binding);
/* The same for a call that ran under the tracer, whose totals by event_id are now `counts`. */
void binding_record_traced(struct binding *binding, const struct reading *start,
			   const int64_t *counts);
void binding_clear(struct binding *binding);
/* These three leave `binding->last` alone. */
void binding_spoil_sums(struct binding *binding, enum flaw flaw);
void binding_count_call(struct binding *binding);
void binding_leave_unfinished(struct binding *binding);

/* Fills in the names and qualities. */
void tally_describe(struct tally *tally, const struct tare *region);
/* One that no living thread writes, or a new one. NULL means out of memory. */
struct tally *tally_take(struct tare *region);

struct growth_request {
	struct binding *binding;
	uint32_t event;
	int16_t rank; /* of an octave */
	void *record; /* the result, or NULL */
};

/* These take a struct growth_request. */
void tally_add_octave(void *request);
void tally_add_list(void *request);
