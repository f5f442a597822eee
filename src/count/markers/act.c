/* What a marker does in full. The program's vector registers are live here, as in markers.c. */
#include "pairing.h"
#include "steps.h"

static struct tare *find_region(struct thread *thread, const char *name, enum flaw *flaw)
{
	struct tare *region = cached_region(thread, name);
	struct marker_task task;

	if (region)
		return region;
	task.name = name;
	thread_stop_holding_signals(thread);
	marker_run_task(marker_find_region, &task, thread);
	*flaw = task.flaw;
	return *cache_entry(thread, name) = task.region;
}

static struct binding *find_binding(struct thread *thread, struct tare *region, enum flaw *flaw)
{
	struct binding *binding = thread_binding(thread, region);
	struct marker_task task;

	if (is_ready(binding))
		return binding;
	task.region = region;
	thread_stop_holding_signals(thread);
	marker_run_task(marker_bind, &task, thread);
	*flaw = flaw_worse(*flaw, task.flaw);
	return task.binding;
}

static enum flaw join_tracer(struct thread *thread, const struct set *set, uint32_t watched_events)
{
	bool is_outermost = !thread->traced_frames;
	uint32_t closings = __atomic_load_n(&set_closings, __ATOMIC_RELAXED);
	struct marker_task task;

	if (is_prepared_for(thread, set->root.serial) && !watched_events)
		return FLAW_NONE;
	thread->prepared_serial = 0;
	/* Counting other sets' events too spares a retranslation each time they take turns. */
	if (is_outermost && thread->seen_closings != closings) {
		thread->seen_closings = closings;
		thread->traced_events = 0;
	}
	thread->traced_events |= set->traced_events | watched_events;

	const struct tracer_setup setup = { thread->traced_events, set->traced_events,
					    &set->plan.options };
	if (!thread->tracer || (is_outermost && !tracer_suits(thread->tracer, setup.options))) {
		task.setup = &setup;
		marker_run_task(marker_acquire_tracer, &task, thread);
		thread->read_events = 0;
		if (task.flaw)
			return task.flaw;
	}

	enum flaw flaw = tracer_prepare(thread->tracer, &setup, is_outermost);
	if (thread->read_events != thread->traced_events)
		read_tracer(thread);
	/* Simulators have to be emptied each time. */
	if (!flaw && is_outermost && set->traced_events &&
	    thread->traced_events < 1u << EVENT_SIM_BRANCH_MISSES)
		thread->prepared_serial = set->root.serial;
	return flaw;
}

static void begin_metered(struct thread *thread, struct frame *frame)
{
	struct meter *meter = frame->binding->meter;
	bool knows_neighbours = true;
	struct marker_task task;

	start_metered(frame);
	for (uint32_t position = 0; position < thread->running_count; position++) {
		if (thread->running[position] == meter)
			return;
		knows_neighbours &= meter_neighbour(thread->running[position], meter) != NULL;
	}
	if (!knows_neighbours) {
		task.binding = frame->binding;
		thread_stop_holding_signals(thread);
		marker_run_task(marker_calibrate_neighbours, &task, thread);
	}
	frame->started_meter = true;
	thread->running[thread->running_count++] = meter;
}

/* There is no room for a frame, so the call is recorded at once. */
static void begin_too_deep(struct thread *thread, struct binding *binding, struct guard *guard)
{
	if (guard)
		guard->stamp = 0;
	else
		thread->frames[thread->depth - 1].excess++;
	if (!binding)
		return;
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++)
		binding->last.flaws[i] = FLAW_TOO_DEEP;
	binding_record(binding);
}

/* The busy tracer is left alone, in case the handler returns to it. */
static void set_tracer_aside(struct thread *thread, struct frame *frame)
{
	frame->interrupted_tracer = thread->tracer;
	frame->interrupted_base = thread->traced_base;
	frame->interrupted_frames = thread->traced_frames;
	thread->tracer = NULL;
	thread->prepared_serial = 0;
	thread->traced_base = thread->depth - 1;
	thread->traced_frames = 0;
}

static uint32_t ask_watcher(struct thread *thread, struct tare *region)
{
	const struct watcher *watcher = region_watcher;
	struct marker_task task;

	if (!watcher)
		return 0;
	task.region = region;
	if (!thread->watch)
		thread_stop_holding_signals(thread);
	marker_run_task(watcher->choose, &task, thread);
	if (task.events)
		thread->watcher = watcher;
	return task.events;
}

static void begin(struct thread *thread, struct tare *region, enum flaw flaw,
		  const struct caller *caller, bool is_interrupting)
{
	struct binding *binding = region ? find_binding(thread, region, &flaw) : NULL;

	if (thread->depth == TARE_MAX_DEPTH) {
		begin_too_deep(thread, binding, caller->guard);
		return;
	}

	struct frame *frame = push_frame(thread, caller);
	if (is_interrupting)
		set_tracer_aside(thread, frame);
	if (!binding) {
		frame->binding = NULL;
		if (caller->guard)
			caller->guard->slot = UINT32_MAX;
		return;
	}
	bind_frame(frame, binding, caller);

	uint32_t watched_events = ask_watcher(thread, region);
	bool is_traced = region->set->traced_events | watched_events;
	if (!flaw && is_traced)
		flaw = join_tracer(thread, region->set, watched_events);
	if (flaw)
		frame_spoil(frame, flaw, 0);
	else if (is_traced)
		start_traced(thread, frame);
	else
		begin_metered(thread, frame);
	if (thread->timeline.folder)
		marker_call_preserving(timeline_mark_begin, thread);
}

/* A signal handler has jumped away, and the tracer that it interrupted is free again. */
static void reclaim_tracer(struct thread *thread)
{
	spoil_traced_frames(thread, FLAW_JUMPED_OUT, 0);
	read_tracer(thread);
}

/* These two tell whether the thread is under a tracer that is busy, and must stay native. */
static bool act_on_begin(struct thread *thread, void *argument, const struct caller *caller,
			 bool is_interrupting)
{
	struct tracer_state state = { is_interrupting, false };
	enum flaw flaw = FLAW_NONE;

	pairing_prune(thread, caller, &state);
	if (state.was_escaped)
		reclaim_tracer(thread);
	is_interrupting = state.is_busy && !state.was_escaped;
	if ((caller->kind & MARKER_ACTION) == MARKER_BEGIN_NAMED)
		argument = find_region(thread, argument, &flaw);
	else if (!argument)
		marker_call_preserving(marker_complain,
				       (void *)"tare_begin was given a null handle; "
					       "check the result of tare_open");

	bool has_room = thread->depth < TARE_MAX_DEPTH;
	begin(thread, argument, flaw, caller, is_interrupting);
	return is_interrupting && !has_room;
}

static bool act_on_end(struct thread *thread, const struct caller *caller, bool is_interrupting)
{
	struct tracer_state state = { is_interrupting, false };
	struct frame *frame = pairing_find(thread, caller, &state);

	clear_guard(caller->kind & MARKER_IS_SCOPE, caller->guard);
	if (!frame)
		return is_interrupting;
	if (state.is_busy)
		reclaim_tracer(thread);
	return frame_close(thread, frame);
}

struct tracer *marker_act(struct thread *thread, uint32_t kind, void *argument,
			  const uintptr_t *stack, void *guard)
{
	const struct caller *caller =
		&(struct caller){ stack, *stack, guard_of(kind, guard), kind };
	bool is_interrupting = thread->traced_frames && !settle_tracer(thread, caller->stack);
	bool stays_native = is_interrupting;

	if (thread->running_count) {
		struct marker_lead lead = marker_lead(caller->kind, caller->stack);

		for (uint32_t position = 0; position < thread->running_count; position++)
			settle_segment(thread, position, lead);
	}
	if ((caller->kind & MARKER_ACTION) == MARKER_END)
		stays_native = act_on_end(thread, caller, is_interrupting);
	else if ((caller->kind & MARKER_ACTION) != MARKER_FRAME)
		stays_native = act_on_begin(thread, argument, caller, is_interrupting);
	else if (thread->timeline.folder)
		marker_call_preserving(timeline_mark_frame, thread);
	if (stays_native)
		return NULL;
	if (thread->watcher)
		marker_call_preserving(thread->watcher->follow, thread);
	if (!thread->traced_frames)
		return NULL;
	tracer_arm(thread->tracer);
	return thread->tracer;
}
