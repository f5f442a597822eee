/* Closing a thread's open regions, in any order. It runs in markers: no vector register is used. */
#pragma once

#include "count/ledger/tally.h"
#include "markers.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* The task is filled in field by field, since a compiler may clear a struct with memset. */
static inline void marker_run_task(void (*work)(void *), struct marker_task *task,
				   struct thread *thread)
{
	task->thread = thread;
	task->flaw = FLAW_NONE;
	marker_call_preserving(work, task);
}

void frame_spoil(struct frame *frame, enum flaw flaw, uint64_t address);
/* Makes the call invalid, and takes it off the timeline. It stays open. */
void frame_give_up(struct thread *thread, struct frame *frame, enum flaw flaw);
/* Gives it up, and records it now. A call of the region that finished meanwhile stays the latest.
 */
void frame_record_abandoned(struct thread *thread, struct frame *frame, enum flaw flaw);
/* One that a signal handler's tracer depends on can be closed only when it is the innermost. */
bool frame_can_close(const struct thread *thread, const struct frame *frame);
/*
 * Records the call and removes its frame; those inside it move down. Tells whether the thread is
 * back under a tracer that was set aside.
 */
bool frame_close(struct thread *thread, struct frame *frame);

/* Notes that the tare_end which is about to close `closed` may have been meant for `outer`. */
void frame_doubt(struct thread *thread, const struct frame *closed, struct frame *outer);
/* Takes the doubts back; or, with a flaw, makes the doubted regions invalid. */
void frames_settle_doubts(struct thread *thread, enum flaw flaw);

/* Last of all: once this brings the count to 0, another thread may free the set. */
static ALWAYS_INLINE void meter_let_go(struct meter *meter)
{
	__atomic_store_n(&meter->open_frames, meter->open_frames - 1, __ATOMIC_RELEASE);
}

static ALWAYS_INLINE void frame_record(const struct thread *thread, const struct frame *frame)
{
	struct binding *binding = frame->binding;

	/* Where an event is invalid its value is never used. */
	if (frame->is_traced) {
		binding_record_traced(binding, &frame->start, thread->traced_counts);
	} else {
		for (size_t i = 0, count = frame->is_metered ? binding->event_count : 0; i < count;
		     i++)
			binding->events[i].last = frame->meter->elapsed[i] - frame->start.values[i];
		reading_copy_flaws(&binding->last, &frame->start);
		binding_record(binding);
	}
	frame->open->count--;
}
