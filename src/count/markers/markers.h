/* What the platform's thunks call. Shared with their assembly. */
#pragma once

/* A marker's kind is what it does, plus how it was called. */
#define MARKER_END 0
#define MARKER_BEGIN 1
#define MARKER_BEGIN_NAMED 2
#define MARKER_FRAME 3
#define MARKER_ACTION 3
#define MARKER_IS_FUNCTION 4 /* not one of the header's macros */
#define MARKER_IS_CLEANUP 8  /* an unoptimised TARE_REGION's end */
#define MARKER_IS_SCOPE 16   /* a TARE_REGION's, with its guard; for a cleanup, a pointer to that */

#define MARKER_ENTER (MARKER_BEGIN_NAMED | MARKER_IS_SCOPE)
#define MARKER_LEAVE (MARKER_END | MARKER_IS_SCOPE)

#ifndef __ASSEMBLER__
#include "platform.h"
#include "thread.h"

/* How much more than the tare_end macro a marker runs before its thunk. It may be negative. */
struct marker_lead {
	int32_t instructions;
	int32_t branches;
};

/* The platform's. `stack` is the thunk's stack pointer on entry. It touches no vector register. */
struct marker_lead marker_lead(uint32_t kind, const uintptr_t *stack);

/* Gives the tracer that the thunk must hand the thread to, or NULL. It keeps vector registers. */
struct tracer *marker_run(uint32_t kind, void *argument, const uintptr_t *stack, void *guard);

/* A marker's rare work, which uses ordinary C. Each takes a struct marker_task. */
struct marker_task {
	struct thread *thread;
	const char *name;
	struct tare *region;
	struct binding *binding;
	const struct tracer_setup *setup;
	const struct guard *guard;
	struct frame *frame;
	uint32_t events;
	enum flaw flaw;
};

void marker_prepare_thread(void *task);
void marker_find_region(void *task);
void marker_bind(void *task);
void marker_calibrate_neighbours(void *task);
void marker_acquire_tracer(void *task);
void marker_release_tracer(void *task);
/* For the end of a TARE_REGION whose call is not open in this thread. */
void marker_end_stray(void *task);
void marker_spoil_crossed(void *task);
/* For a begin that must be ignored. The second takes no lock and no memory; its thread may be NULL.
 */
void marker_miss_call(void *task);
void marker_miss_call_unlocked(void *task);
/* Takes the message. */
void marker_complain(void *message);
#endif
