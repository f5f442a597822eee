/*
 * The platform's way of following a thread's code instruction by instruction. One tracer serves all
 * the sets that a thread has open. Except for the first two, these touch no vector register.
 */
#pragma once

#include "count/set.h"
#include "results/flaw/flaw.h"

struct tracer;

/* What a tracer is set up for. */
struct tracer_setup {
	uint32_t events;     /* a bit for each event_id */
	uint32_t own_events; /* those that the set with these options asks for */
	const struct options *options;
};

/* Gives FLAW_NONE, or why there can be no tracer. */
enum flaw tracer_acquire(struct tracer **tracer, const struct tracer_setup *setup);
void tracer_release(struct tracer *tracer);
/* `is_outermost` is false while other traced regions are open, whose counts must carry on. */
enum flaw tracer_prepare(struct tracer *tracer, const struct tracer_setup *setup,
			 bool is_outermost);
/* Whether the tracer is big enough, and so on, or another has to be acquired. */
bool tracer_suits(const struct tracer *tracer, const struct options *options);

/* Called last in a marker: the thunk then hands the thread to the tracer. */
void tracer_arm(struct tracer *tracer);
/* Whether the thread came to this marker from the tracer, and not from a signal handler. */
bool tracer_has_left(struct tracer *tracer, uintptr_t entry_stack_pointer);
/* What made it let go before this marker, and where. */
enum flaw tracer_flaw(const struct tracer *tracer, uint64_t *address);
/* Running totals. */
void tracer_read(const struct tracer *tracer, int64_t counts[TRACED_EVENTS]);

/* Only on Linux. */
void tracer_after_fork(void);
/* Calls ordinary C, keeping the vector registers. */
void tracer_call_preserving(void (*function)(void *), void *argument);
