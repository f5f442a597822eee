/*
 * Which open call an end belongs to, and what has become of the others. It runs in markers.
 *
 * A TARE_REGION's end knows its call, by the stamp in its guard. A tare_end does not, and may be in
 * another function than its begin. The rest follows from where on which stack each call began: a
 * longjmp leaves calls that never end, and coroutines and fibres leave calls that end out of turn.
 */
#pragma once

#include "frames.h"

/* What a marker has found out about the tracer, as these functions go along. */
struct tracer_state {
	bool is_busy;	  /* the thread came from a signal handler, or by a jump out of one */
	bool was_escaped; /* by such a jump, for certain */
};

/* Before a begin: closes the calls that can no longer end, and makes room if that is possible. */
void pairing_prune(struct thread *thread, const struct caller *caller, struct tracer_state *state);
/* The frame that an end is to close, with those in its way dealt with; or NULL if there is none. */
struct frame *pairing_find(struct thread *thread, const struct caller *caller,
			   struct tracer_state *state);
/* Records the calls of TARE_REGION that are gone, now that the thread is at this position. */
void pairing_notice_jumps(struct thread *thread, uintptr_t position);
