/*
 * tare_begin and tare_end. The program's vector registers are live here, so this file uses only
 * general ones, and reaches all other C through os_call_preserving.
 */
#include "pairing.h"

static const struct event_list *events_of(const struct meter *meter)
{
	return &meter->set->plan.events;
}

static void spoil_traced_frames(struct thread *thread, enum flaw flaw, uint64_t address)
{
	for (uint32_t depth = thread->traced_base; depth < thread->depth; depth++)
		if (thread->frames[depth].is_traced)
			frame_spoil(&thread->frames[depth], flaw, address);
}

static void spoil_event(struct thread *thread, const struct meter *meter, uint32_t event,
			uint8_t flaw)
{
	for (uint32_t depth = 0; depth < thread->depth; depth++) {
		struct frame *frame = &thread->frames[depth];

		if (frame->binding && frame->binding->meter == meter)
			frame->start.flaws[event] = flaw_worse(frame->start.flaws[event], flaw);
	}
}

/* Takes tare's share off the segment that the meter at this position has just read. */
static void settle_segment(struct thread *thread, uint32_t position, struct marker_lead lead)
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

static void stop_meters(const struct thread *thread)
{
	for (uint32_t position = thread->running_count; position-- > 0;) {
		struct meter *meter = thread->running[position];

		for (uint32_t i = 0; i < meter->source_count; i++)
			meter->sources[i]->stop(meter->sources[i], meter);
	}
}

static void start_meters(const struct thread *thread)
{
	for (uint32_t position = 0; position < thread->running_count; position++) {
		const struct meter *meter = thread->running[position];

		for (uint32_t i = meter->source_count; i-- > 0;)
			meter->sources[i]->start(meter->sources[i]);
	}
}

static void read_tracer(struct thread *thread)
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

static bool is_named(const struct tare *region, const char *name)
{
	uint32_t i = 0;

	while (name[i] && name[i] == region->name[i])
		i++;
	return name[i] == region->name[i];
}

static struct tare **cache_entry(struct thread *thread, const char *name)
{
	return &thread->regions_by_name[(uintptr_t)name % NAME_CACHE_ENTRIES];
}

static ALWAYS_INLINE struct tare *cached_region(struct thread *thread, const char *name)
{
	struct tare *cached = *cache_entry(thread, name);

	return name && cached && is_named(cached, name) ? cached : NULL;
}

static struct tare *find_region(struct thread *thread, const char *name, enum flaw *flaw)
{
	struct tare *region = cached_region(thread, name);
	struct marker_task task;

	if (region)
		return region;
	task.name = name;
	marker_run_task(marker_find_region, &task, thread);
	*flaw = task.flaw;
	return *cache_entry(thread, name) = task.region;
}

static bool is_ready(const struct binding *binding)
{
	return binding && binding->is_ready && binding->meter->is_open &&
	       binding->meter->is_calibrated;
}

static struct binding *find_binding(struct thread *thread, struct tare *region, enum flaw *flaw)
{
	struct binding *binding = thread_binding(thread, region);
	struct marker_task task;

	if (is_ready(binding))
		return binding;
	task.region = region;
	marker_run_task(marker_bind, &task, thread);
	*flaw = flaw_worse(*flaw, task.flaw);
	return task.binding;
}

static bool is_prepared_for(const struct thread *thread, const struct set *set)
{
	return thread->prepared_serial == set->root.serial &&
	       thread->seen_closings == __atomic_load_n(&set_closings, __ATOMIC_RELAXED);
}

static enum flaw join_tracer(struct thread *thread, const struct set *set, uint32_t watched_events)
{
	bool is_outermost = !thread->traced_frames;
	uint32_t closings = __atomic_load_n(&set_closings, __ATOMIC_RELAXED);
	struct marker_task task;

	if (is_prepared_for(thread, set) && !watched_events)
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
	if (!flaw && is_outermost && thread->traced_events < 1u << EVENT_SIM_BRANCH_MISSES)
		thread->prepared_serial = set->root.serial;
	return flaw;
}

static ALWAYS_INLINE void start_traced(struct thread *thread, struct frame *frame,
				       const struct set *set)
{
	uint32_t count = set->plan.events.count;

	frame->is_traced = true;
	thread->traced_frames++;
#pragma GCC unroll 4
	for (uint32_t i = 0; i < count; i++)
		frame->start.values[i] = thread->traced_counts[set->event_ids[i]];
	for (uint32_t left = set->untraced_positions; left; left &= left - 1)
		frame->start.flaws[__builtin_ctz(left)] = FLAW_TRANSLATED;
}

static void begin_metered(struct thread *thread, struct frame *frame)
{
	struct meter *meter = frame->binding->meter;
	bool knows_neighbours = true;
	struct marker_task task;

	frame->is_metered = true;
	frame->meter = meter;
	for (uint32_t i = 0; i < events_of(meter)->count; i++)
		frame->start.values[i] = meter->elapsed[i];
	for (uint32_t position = 0; position < thread->running_count; position++) {
		if (thread->running[position] == meter)
			return;
		knows_neighbours &= meter_neighbour(thread->running[position], meter) != NULL;
	}
	if (!knows_neighbours) {
		task.binding = frame->binding;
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
	marker_run_task(watcher->choose, &task, thread);
	if (task.events)
		thread->watcher = watcher;
	return task.events;
}

static ALWAYS_INLINE struct frame *push_frame(struct thread *thread, const struct caller *caller)
{
	struct frame *frame = &thread->frames[thread->depth++];

	frame->caller.stack = caller->stack;
	frame->caller.return_address = caller->return_address;
	frame->caller.guard = caller->guard;
	frame->caller.kind = caller->kind;
	frame->stamp = caller->guard ? caller->guard->stamp = ++thread->latest_stamp : 0;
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
	if (caller->guard)
		caller->guard->slot = binding->region->slot;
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
		start_traced(thread, frame, region->set);
	else
		begin_metered(thread, frame);
	if (thread->timeline.folder)
		os_call_preserving(timeline_mark_begin, thread);
}

/* A signal handler has jumped away, and the tracer that it interrupted is free again. */
static void reclaim_tracer(struct thread *thread)
{
	spoil_traced_frames(thread, FLAW_JUMPED_OUT, 0);
	read_tracer(thread);
}

/* This and the next tell whether the thread is under a tracer that is busy, and must stay native.
 */
static bool act_on_begin(struct thread *thread, void *argument, const struct caller *caller,
			 bool is_interrupting)
{
	struct tracer_state state = { is_interrupting, false };
	enum flaw flaw = FLAW_NONE;

	if (thread->depth)
		pairing_prune(thread, caller, &state);
	if (state.was_escaped)
		reclaim_tracer(thread);
	is_interrupting = state.is_busy && !state.was_escaped;
	if ((caller->kind & MARKER_ACTION) == MARKER_BEGIN_NAMED)
		argument = find_region(thread, argument, &flaw);
	else if (!argument)
		os_call_preserving(marker_complain, (void *)"tare_begin was given a null handle; "
							    "check the result of tare_open");

	bool has_room = thread->depth < TARE_MAX_DEPTH;
	begin(thread, argument, flaw, caller, is_interrupting);
	return is_interrupting && !has_room;
}

static bool act_on_end(struct thread *thread, const struct caller *caller, bool is_interrupting)
{
	struct tracer_state state = { is_interrupting, false };
	struct frame *frame = pairing_find(thread, caller, &state);

	if (!frame)
		return is_interrupting;
	if (state.is_busy)
		reclaim_tracer(thread);
	return frame_close(thread, frame);
}

/* Gives the tracer that the thread goes on under, or NULL. */
static struct tracer *act(struct thread *thread, void *argument, const struct caller *caller)
{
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
		os_call_preserving(timeline_mark_frame, thread);
	if (stays_native)
		return NULL;
	if (thread->watcher)
		os_call_preserving(thread->watcher->follow, thread);
	if (!thread->traced_frames)
		return NULL;
	tracer_arm(thread->tracer);
	return thread->tracer;
}

static __attribute__((noinline)) struct thread *prepare_thread(uint32_t kind, void *argument)
{
	struct marker_task task;

	task.region = (kind & MARKER_ACTION) == MARKER_BEGIN ? argument : NULL;
	task.name = (kind & MARKER_ACTION) == MARKER_BEGIN_NAMED ? argument : NULL;
	marker_run_task(marker_prepare_thread, &task, NULL);
	return task.thread;
}

static ALWAYS_INLINE struct caller caller_of(uint32_t kind, const uintptr_t *stack, void *guard)
{
	if (!(kind & MARKER_IS_SCOPE))
		guard = NULL;
	else if (kind & MARKER_IS_CLEANUP)
		guard = *(void **)guard;
	return (struct caller){ stack, *stack, guard, kind };
}

/* What runs before stop_meters and after start_meters never varies, so it can be calibrated. */
static __attribute__((noinline)) struct tracer *run_in_full(uint32_t kind, void *argument,
							    const uintptr_t *stack, void *guard,
							    struct thread *thread)
{
	stop_meters(thread);
	const struct caller caller = caller_of(kind, stack, guard);
	struct tracer *tracer = act(thread, argument, &caller);
	start_meters(thread);
	return tracer;
}

/* The usual begin of a traced region that lies in no other. False if it is not that. */
static ALWAYS_INLINE bool begin_quickly(struct thread *thread, uint32_t kind, void *argument,
					const uintptr_t *stack, void *guard)
{
	struct tare *region = (kind & MARKER_ACTION) == MARKER_BEGIN_NAMED
				      ? cached_region(thread, argument)
				      : argument;

	if (thread->depth || !region || (kind & MARKER_ACTION) == MARKER_FRAME || region_watcher ||
	    thread->timeline.folder || !region->set->traced_events ||
	    !is_prepared_for(thread, region->set))
		return false;

	struct binding *binding = thread_binding(thread, region);
	if (!is_ready(binding))
		return false;

	const struct caller caller = { stack, *stack, kind & MARKER_IS_SCOPE ? guard : NULL, kind };
	struct frame *frame = push_frame(thread, &caller);
	bind_frame(frame, binding, &caller);
	start_traced(thread, frame, region->set);
	tracer_arm(thread->tracer);
	return true;
}

/* And its end. */
static ALWAYS_INLINE bool end_quickly(struct thread *thread, uint32_t kind, const uintptr_t *stack,
				      const struct guard *guard)
{
	const struct frame *frame = &thread->frames[0];

	if (thread->depth != 1 || !frame->is_traced || !frame->binding || frame->is_on_timeline ||
	    frame->is_recorded || frame->has_doubts || frame->excess)
		return false;
	if (kind & MARKER_IS_SCOPE ? guard != frame->caller.guard || guard->stamp != frame->stamp ||
					     stack != frame->caller.stack
				   : frame->stamp != 0)
		return false;
	if (!settle_tracer(thread, stack))
		return false;
	thread->depth = thread->traced_frames = 0;
	frame_record(thread, frame);
	meter_let_go(frame->binding->meter);
	return true;
}

/* The end of a TARE_REGION must not take what was in its guard for a call. */
static struct tracer *ignore(uint32_t kind, struct guard *guard)
{
	if (kind & MARKER_IS_SCOPE && kind & MARKER_ACTION)
		guard->stamp = 0;
	return NULL;
}

struct tracer *marker_run(uint32_t kind, void *argument, const uintptr_t *stack, void *guard)
{
	struct thread *thread = this_thread;
	struct tracer *tracer = NULL;

	/* A marker within a marker comes from a signal handler, or from an instrumented malloc. */
	if (thread && thread->is_in_marker)
		return ignore(kind, guard);
	if ((!thread || thread->process_mark != *os_process_mark) &&
	    !(thread = prepare_thread(kind, argument)))
		return ignore(kind, guard);
	thread->is_in_marker = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->running_count || thread->watcher ||
	    !(kind & MARKER_ACTION ? begin_quickly(thread, kind, argument, stack, guard)
				   : end_quickly(thread, kind, stack, guard)))
		tracer = run_in_full(kind, argument, stack, guard, thread);
	else if (thread->depth)
		tracer = thread->tracer;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread->is_in_marker = false;
	return tracer;
}
