#include "pairing.h"

/* How far the header's macros move the stack pointer before their call. */
#if defined(__ELF__) && defined(__x86_64__)
#define SKIPPED_BY_MACRO 128u
#elif defined(__ELF__)
#define SKIPPED_BY_MACRO 4u
#else
#define SKIPPED_BY_MACRO 0u
#endif

/* Two fibres' stacks cannot be told apart but by distance. None is smaller than this. */
#define SMALLEST_STACK_BYTES 4096u

/* Where on its stack a marker was called: higher for a function that is further out. */
static uintptr_t position_of(const struct caller *caller)
{
	return (uintptr_t)caller->stack +
	       (caller->kind & MARKER_IS_FUNCTION ? 0 : SKIPPED_BY_MACRO);
}

static bool is_in_fibre(const struct thread *thread, const struct caller *caller)
{
	return !thread_has_on_stack(thread, position_of(caller));
}

/* A coroutine keeps its variables off the stack that it runs on. */
static bool is_in_coroutine(const struct thread *thread, const struct caller *caller)
{
	return caller->guard && !is_in_fibre(thread, caller) &&
	       !thread_has_on_stack(thread, (uintptr_t)caller->guard);
}

/* Such a function is never suspended: whatever the thread runs meanwhile, it has called. */
static bool is_ordinary(const struct thread *thread, const struct caller *caller)
{
	return !is_in_fibre(thread, caller) && !is_in_coroutine(thread, caller);
}

static bool is_on_same_stack(const struct thread *thread, const struct caller *a,
			     const struct caller *b)
{
	if (!is_in_fibre(thread, a) || !is_in_fibre(thread, b))
		return is_in_fibre(thread, a) == is_in_fibre(thread, b);
	return position_of(a) - position_of(b) + SMALLEST_STACK_BYTES < 2 * SMALLEST_STACK_BYTES;
}

static bool is_same_place(const struct caller *a, const struct caller *b)
{
	return a->stack == b->stack && a->return_address == b->return_address;
}

static struct frame *innermost(struct thread *thread)
{
	return &thread->frames[thread->depth - 1];
}

static void abandon(struct thread *thread, struct frame *frame, enum flaw flaw,
		    struct tracer_state *state)
{
	frame_record_abandoned(thread, frame, flaw);
	if (frame_can_close(thread, frame) && frame_close(thread, frame))
		*state = (struct tracer_state){ .is_busy = true };
}

/* A handler must go on finding its thread's tracer busy, so the last traced frame stays for now. */
static bool prune(struct thread *thread, struct frame *frame, enum flaw flaw,
		  struct tracer_state *state)
{
	bool stays = state->is_busy && !state->was_escaped && frame->is_traced &&
		     thread->traced_frames == 1;

	if (stays)
		frame_record_abandoned(thread, frame, flaw);
	else
		abandon(thread, frame, flaw, state);
	return !stays;
}

/* Both count: a guard may be in the red zone, and MSVC's marker in a constructor further down. */
static bool is_below(const struct frame *frame, uintptr_t position)
{
	return position_of(&frame->caller) < position && (uintptr_t)frame->caller.guard < position;
}

/* Whether the function that began a TARE_REGION is gone, now that the thread is at `position`. */
static bool has_lost_its_stack(const struct thread *thread, const struct frame *frame,
			       uintptr_t position)
{
	if (!thread->stack.bytes || !is_ordinary(thread, &frame->caller) ||
	    !thread_has_on_stack(thread, position))
		return false;
	/* From further up, it might be a fibre whose stack is an array on the thread's. */
	return (is_below(frame, position) &&
		position - position_of(&frame->caller) < SMALLEST_STACK_BYTES) ||
	       frame->caller.guard->stamp != frame->stamp;
}

static bool is_gone(const struct thread *thread, const struct frame *frame,
		    const struct caller *caller)
{
	if (!frame->stamp)
		return frame->has_doubts && is_same_place(&frame->caller, caller);
	return frame->caller.guard == caller->guard ||
	       has_lost_its_stack(thread, frame, position_of(caller));
}

static bool is_suspended(const struct thread *thread, const struct frame *frame,
			 const struct caller *caller)
{
	if (!frame->stamp || is_ordinary(thread, &frame->caller))
		return false;
	/* In the same place, it is another instance of the coroutine. */
	return position_of(&frame->caller) < position_of(caller) ||
	       is_same_place(&frame->caller, caller) ||
	       (is_in_fibre(thread, &frame->caller) && !is_in_fibre(thread, caller));
}

static bool has_twin(const struct thread *thread, const struct caller *caller, uint32_t depth)
{
	while (depth--)
		if (is_same_place(&thread->frames[depth].caller, caller))
			return true;
	return false;
}

/* With every frame in use, less evidence will do: calls that truly nest go down the stack. */
static void make_room(struct thread *thread, const struct caller *caller,
		      struct tracer_state *state)
{
	uintptr_t highest = position_of(caller);

	for (uint32_t depth = thread->depth; depth-- > 0;) {
		struct frame *frame = &thread->frames[depth];
		uintptr_t position = position_of(&frame->caller);

		if (frame->stamp && position < highest)
			prune(thread, frame, FLAW_ABANDONED, state);
		else if (position > highest)
			highest = position;
	}
	if (thread->depth < TARE_MAX_DEPTH || has_twin(thread, caller, thread->depth))
		return;
	/* One tare_begin has come again and again. Its ends are still awaited, in case they come.
	 */
	while (!innermost(thread)->stamp &&
	       has_twin(thread, &innermost(thread)->caller, thread->depth - 1)) {
		uint32_t awaited = innermost(thread)->excess + 1;

		if (!prune(thread, innermost(thread), FLAW_TOO_DEEP, state))
			return;
		innermost(thread)->excess += awaited;
	}
}

void pairing_prune(struct thread *thread, const struct caller *caller, struct tracer_state *state)
{
	for (uint32_t depth = thread->depth; depth-- > 0;) {
		struct frame *frame = &thread->frames[depth];

		if (position_of(&frame->caller) > position_of(caller) &&
		    (is_in_fibre(thread, caller) || !is_in_fibre(thread, &frame->caller)))
			break;
		if (is_gone(thread, frame, caller)) {
			/* A handler that is still running would be elsewhere on the stack. */
			state->was_escaped |= state->is_busy && depth >= thread->traced_base &&
					      is_same_place(&frame->caller, caller);
			prune(thread, frame, FLAW_ABANDONED, state);
		} else if (!state->is_busy && is_suspended(thread, frame, caller)) {
			frame_give_up(thread, frame, FLAW_SUSPENDED);
		}
	}
	if (thread->depth == TARE_MAX_DEPTH)
		make_room(thread, caller, state);
}

/* Whether the stack has been unwound past the function that began this call. */
static bool was_jumped_out_of(const struct thread *thread, const struct frame *frame,
			      const struct caller *caller)
{
	uintptr_t begin = position_of(&frame->caller);
	uintptr_t now = position_of(caller);

	/* Within one function scopes end in order, but a tare_begin need not keep to them. */
	if (begin > now || (begin == now && !frame->stamp))
		return false;
	return is_on_same_stack(thread, &frame->caller, caller) &&
	       !is_in_coroutine(thread, &frame->caller);
}

static struct region_id region_id_of(const struct binding *binding)
{
	return (struct region_id){ binding->serial, binding->region->slot };
}

/* So that marker_end_stray can put things right if that call ends after all. */
static void remember_passing(const struct frame *passed, const struct frame *ending)
{
	if (!passed->binding || !ending->binding)
		return;
	passed->binding->passed_stamp = passed->stamp;
	passed->binding->passer = region_id_of(ending->binding);
}

/* Deals with the calls that began after the one which is ending, and are still open. */
static void pass_inner_frames(struct thread *thread, struct frame *ending,
			      const struct caller *caller, struct tracer_state *state)
{
	bool is_ending_ordinary = is_ordinary(thread, &ending->caller);

	for (struct frame *frame = innermost(thread); frame > ending; frame--) {
		bool is_inner_ordinary = is_ordinary(thread, &frame->caller);

		if (was_jumped_out_of(thread, frame, caller)) {
			remember_passing(frame, ending);
			abandon(thread, frame, FLAW_ABANDONED, state);
			continue;
		}
		/* An ordinary function that resumed a coroutine or a fibre has a right count. */
		if (is_ending_ordinary || !is_inner_ordinary)
			frame_give_up(thread, frame, FLAW_SUSPENDED);
		if (!is_ending_ordinary ||
		    (is_inner_ordinary && position_of(&frame->caller) > position_of(caller)))
			frame_give_up(thread, ending, FLAW_SUSPENDED);
	}
	while (!frame_can_close(thread, ending))
		abandon(thread, innermost(thread), FLAW_ABANDONED, state);
}

static struct frame *innermost_with_stamp(struct thread *thread, uint64_t stamp)
{
	for (uint32_t depth = thread->depth; depth-- > 0;)
		if (thread->frames[depth].stamp == stamp)
			return &thread->frames[depth];
	return NULL;
}

/*
 * A tare_end that is level with an outer begin may close a region that a helper function began for
 * it; or a longjmp has skipped that region's end. If the outer one never ends, it was the latter.
 */
static void look_for_doubt(struct thread *thread, const struct frame *closed, uintptr_t position)
{
	bool is_deeper = position_of(&closed->caller) < position;

	if (!is_deeper && !thread->doubting_frames)
		return;
	for (struct frame *outer = thread->frames; outer < closed; outer++) {
		if (!outer->stamp && position_of(&outer->caller) == position &&
		    (is_deeper || outer->has_doubts)) {
			frame_doubt(thread, closed, outer);
			return;
		}
	}
}

static struct frame *plain_frame_level_with(struct thread *thread, uintptr_t position)
{
	for (uint32_t depth = thread->depth; depth-- > 0;)
		if (!thread->frames[depth].stamp &&
		    position_of(&thread->frames[depth].caller) == position)
			return &thread->frames[depth];
	return NULL;
}

/* Inside a TARE_REGION, a tare_end and a later tare_begin may leave a part of it out. */
static bool pauses_scope(const struct thread *thread, const struct frame *top,
			 const struct frame *plain, const struct caller *caller)
{
	uintptr_t position = position_of(caller);

	if (plain)
		return position_of(&top->caller) == position &&
		       position_of(&plain->caller) != position;
	return is_on_same_stack(thread, &top->caller, caller) && !is_below(top, position);
}

/*
 * A tare_end on another stack than the innermost begin may be that of a fibre which has changed
 * thread. If so, the region that it closes is later ended again, at the level of its begin.
 */
static struct frame *find_across_stacks(struct thread *thread, struct frame *plain,
					uintptr_t position)
{
	struct frame *level = plain_frame_level_with(thread, position);

	if (level)
		return level;
	if (plain->binding) {
		thread->crossed_position = position_of(&plain->caller);
		thread->crossed = region_id_of(plain->binding);
	}
	return plain;
}

static struct frame *find_for_plain_end(struct thread *thread, const struct caller *caller)
{
	struct frame *top = thread->depth ? innermost(thread) : NULL;
	struct frame *plain = innermost_with_stamp(thread, 0);
	uintptr_t position = position_of(caller);
	struct marker_task task;

	if (top && top->excess) {
		top->excess--;
		return NULL;
	}
	if (position == thread->crossed_position && !plain_frame_level_with(thread, position)) {
		thread->crossed_position = 0;
		marker_run_task(marker_spoil_crossed, &task, thread);
		return NULL;
	}
	if (top && top != plain && pauses_scope(thread, top, plain, caller)) {
		thread->stamp_ended_early = top->stamp;
		return top;
	}
	if (!plain)
		marker_call_preserving(marker_complain,
				       (void *)"tare_end had no region to close; pair "
					       "each one with a tare_begin");
	else if (!is_on_same_stack(thread, &plain->caller, caller))
		return find_across_stacks(thread, plain, position);
	else
		look_for_doubt(thread, plain, position);
	return plain;
}

static struct frame *find_for_scope(struct thread *thread, const struct caller *caller)
{
	uint64_t stamp = caller->guard->stamp;
	struct frame *frame = stamp ? innermost_with_stamp(thread, stamp) : NULL;
	struct marker_task task;

	/* Only a resumption runs a coroutine's end at another depth than its begin. */
	if (frame && frame->caller.stack != caller->stack &&
	    (is_in_coroutine(thread, caller) ||
	     is_in_fibre(thread, caller) != is_in_fibre(thread, &frame->caller)))
		frame_give_up(thread, frame, FLAW_SUSPENDED);
	if (frame || !stamp)
		return frame;
	if (stamp == thread->stamp_ended_early)
		return find_for_plain_end(thread, caller);
	task.guard = caller->guard;
	marker_run_task(marker_end_stray, &task, thread);
	return NULL;
}

struct frame *pairing_find(struct thread *thread, const struct caller *caller,
			   struct tracer_state *state)
{
	struct frame *frame =
		caller->guard ? find_for_scope(thread, caller) : find_for_plain_end(thread, caller);

	if (frame && frame != innermost(thread))
		pass_inner_frames(thread, frame, caller, state);
	return frame;
}

void pairing_notice_jumps(struct thread *thread, uintptr_t position)
{
	for (uint32_t depth = thread->depth; depth-- > 0;) {
		struct frame *frame = &thread->frames[depth];

		if (frame->stamp && has_lost_its_stack(thread, frame, position))
			frame_record_abandoned(thread, frame, FLAW_ABANDONED);
	}
}
