/* The steps that the markers' quick ways share with marker_act. No vector register is used. */
#pragma once

#include "frames.h"

/* Any marker's work, with the meters stopped. Gives the tracer that the thread goes on under. */
struct tracer *marker_act(struct thread *thread, uint32_t kind, void *argument,
			  const uintptr_t *stack, void *guard);

static inline const struct event_list *events_of(const struct meter *meter)
{
	return &meter->set->plan.events;
}

static __attribute__((cold, noinline, unused)) void
spoil_traced_frames(struct thread *thread, enum flaw flaw, uint64_t address)
{
	for (uint32_t depth = thread->traced_base; depth < thread->depth; depth++)
		if (thread->frames[depth].is_traced)
			frame_spoil(&thread->frames[depth], flaw, address);
}

static inline void spoil_event(struct thread *thread, const struct meter *meter, uint32_t event,
			       uint8_t flaw)
{
	for (uint32_t depth = 0; depth < thread->depth; depth++) {
		struct frame *frame = &thread->frames[depth];

		if (frame->binding && frame->binding->meter == meter)
			frame->start.flaws[event] = flaw_worse(frame->start.flaws[event], flaw);
	}
}

/* Takes tare's share off the segment that the meter at this position has just read. */
static ALWAYS_INLINE void settle_segment(struct thread *thread, uint32_t position,
					 struct marker_lead lead)
{
	struct meter *meter = thread->running[position];
	const struct event_list *list = events_of(meter);

	for (uint32_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];
		uint8_t flaw = meter->segment_flaws[i];

		meter->elapsed[i] += meter->segment[i] - meter->overhead[i];
		if (event->rings != RING_KERNEL && event->id == EVENT_INSTRUCTIONS)
			meter->elapsed[i] -= lead.instructions;
		else if (event->rings != RING_KERNEL && event->id == EVENT_BRANCHES)
			meter->elapsed[i] -= lead.branches;
		if (!meter->is_calibrated)
			flaw = flaw_worse(flaw, FLAW_UNCALIBRATED);
		if (thread->traced_frames)
			flaw = FLAW_TRANSLATED;
		if (flaw)
			spoil_event(thread, meter, i, flaw);
		meter->segment_flaws[i] = FLAW_NONE;
	}
	for (uint32_t inner = position + 1; inner < thread->running_count; inner++) {
		const struct neighbour *neighbour = meter_neighbour(meter, thread->running[inner]);

		for (uint32_t i = 0; neighbour && i < list->count; i++)
			meter->elapsed[i] -= neighbour->overhead[i];
	}
}

static inline void read_tracer(struct thread *thread)
{
	tracer_read(thread->tracer, thread->traced_counts);
	thread->read_events = thread->traced_events;
}

/* Brings the traced counts up to date. False means that the tracer thinks it is still running. */
static ALWAYS_INLINE bool settle_tracer(struct thread *thread, const uintptr_t *stack)
{
	uint64_t address;

	if (!tracer_has_left(thread->tracer, (uintptr_t)stack))
		return false;

	enum flaw flaw = tracer_flaw(thread->tracer, &address);
	if (flaw)
		spoil_traced_frames(thread, flaw, address);
	read_tracer(thread);
	return true;
}

static inline bool is_named(const struct tare *region, const char *name)
{
	uint32_t i = 0;

	while (name[i] && name[i] == region->name[i])
		i++;
	return name[i] == region->name[i];
}

static inline struct tare **cache_entry(struct thread *thread, const char *name)
{
	return &thread->regions_by_name[(uintptr_t)name % NAME_CACHE_ENTRIES];
}

static ALWAYS_INLINE struct tare *cached_region(struct thread *thread, const char *name)
{
	struct tare *cached = *cache_entry(thread, name);

	return name && cached && is_named(cached, name) ? cached : NULL;
}

static inline bool is_ready(const struct binding *binding)
{
	return binding && binding->is_ready && binding->meter->is_open &&
	       binding->meter->is_calibrated;
}

static inline bool is_prepared_for(const struct thread *thread, uint64_t set_serial)
{
	return thread->prepared_serial == set_serial &&
	       thread->seen_closings == __atomic_load_n(&set_closings, __ATOMIC_RELAXED);
}

static ALWAYS_INLINE void start_traced(struct thread *thread, struct frame *frame)
{
	const struct binding *binding = frame->binding;
	size_t count = binding->event_count;

	frame->is_traced = true;
	thread->traced_frames++;
#pragma GCC unroll 24
	for (size_t i = 0; i < TARE_MAX_EVENTS; i++) {
		frame->start.values[i] = thread->traced_counts[binding->event_ids[i]];
		if (i + 1 == count)
			break;
	}
	for (uint32_t left = binding->untraced_positions; left; left &= left - 1)
		frame->start.flaws[__builtin_ctz(left)] = FLAW_TRANSLATED;
}

static ALWAYS_INLINE void start_metered(struct frame *frame)
{
	const struct meter *meter = frame->meter = frame->binding->meter;

	frame->is_metered = true;
	for (uint32_t i = 0; i < events_of(meter)->count; i++)
		frame->start.values[i] = meter->elapsed[i];
}

/* Left to itself, gcc works the address out again for nearly every field. */
static ALWAYS_INLINE struct frame *frame_at(struct thread *thread, uint32_t depth)
{
	struct frame *frame = &thread->frames[depth];

	__asm__("" : "+r"(frame));
	return frame;
}

static ALWAYS_INLINE struct frame *push_frame(struct thread *thread, const struct caller *caller)
{
	struct frame *frame = frame_at(thread, thread->depth++);

	frame->caller.stack = caller->stack;
	frame->caller.return_address = caller->return_address;
	frame->caller.guard = caller->guard;
	frame->caller.kind = caller->kind;
	frame->stamp =
		caller->kind &MARKER_IS_SCOPE ? caller->guard->stamp = ++thread->latest_stamp : 0;
	frame->is_traced = frame->is_metered = frame->started_meter = frame->is_on_timeline = false;
	frame->is_recorded = frame->has_doubts = false;
	frame->excess = 0;
	frame->interrupted_tracer = NULL;
	frame->start.flaw_address = 0;
#pragma GCC unroll 3
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(uint64_t))
		__builtin_memset(&frame->start.flaws[i], FLAW_NONE, sizeof(uint64_t));
	return frame;
}

static ALWAYS_INLINE void bind_frame(struct frame *frame, struct binding *binding,
				     const struct caller *caller)
{
	frame->binding = binding;
	frame->calls_before = binding->calls;
	frame->open = binding->open;
	frame->open->count++;
	binding->meter->open_frames++;
	if (caller->kind & MARKER_IS_SCOPE)
		caller->guard->slot = GUARD_FIRST_SLOT + binding->region->slot;
}

static ALWAYS_INLINE struct guard *guard_of(uint32_t kind, void *guard)
{
	if (!(kind & MARKER_IS_SCOPE))
		return NULL;
	return kind & MARKER_IS_CLEANUP ? *(void **)guard : guard;
}

/* gcc lets a goto or a switch skip a TARE_REGION's begin, and then runs its end on the old guard.
 */
static ALWAYS_INLINE void clear_guard(uint32_t kind, void *guard)
{
	if (kind & MARKER_IS_SCOPE) {
		struct guard *used = guard_of(kind, guard);

		used->stamp = used->slot = 0;
	}
}
