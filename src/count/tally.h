/* Adds finished calls to a region's results. */
#ifndef COUNT_TALLY_H
#define COUNT_TALLY_H

#include "thread.h"

/* These run in markers, and touch no vector register. */
/* Takes `binding->last` as one more call. */
void binding_record(struct binding *binding);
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

#endif
