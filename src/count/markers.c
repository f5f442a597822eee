/*
 * tare_begin and tare_end. The program's vector registers are live here, so this file uses only
 * general ones, and reaches all other C through os_call_preserving.
 */
#include "markers.h"

#include "tally.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

static const struct event_list *events_of(const struct meter *meter)
{
	return &meter->set->plan.events;
}

static void complain(const char *message)
{
	os_call_preserving(marker_complain, (void *)message);
}

/* The task is filled in field by field, since a compiler may clear a struct with memset. */
static void run_task(void (*work)(void *), struct marker_task *task, struct thread *thread)
{
	task->thread = thread;
	task->flaw = FLAW_NONE;
	os_call_preserving(work, task);
}

static void spoil(struct frame *frame, enum flaw flaw, uint64_t address)
{
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++)
		frame->start.flaws[i] = flaw_worse(frame->start.flaws[i], flaw);
	if (!frame->start.flaw_address)
		frame->start.flaw_address = address;
}

static void spoil_traced_frames(struct thread *thread, enum flaw flaw, uint64_t address)
{
	for (uint32_t depth = thread->traced_base; depth < thread->depth; depth++)
		if (thread->frames[depth].is_traced)
			spoil(&thread->frames[depth], flaw, address);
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
	run_task(marker_find_region, &task, thread);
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
	run_task(marker_bind, &task, thread);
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
		run_task(marker_acquire_tracer, &task, thread);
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
	for (uint32_t i = 0; i < events_of(meter)->count; i++)
		frame->start.values[i] = meter->elapsed[i];
	for (uint32_t position = 0; position < thread->running_count; position++) {
		if (thread->running[position] == meter)
			return;
		knows_neighbours &= meter_neighbour(thread->running[position], meter) != NULL;
	}
	if (!knows_neighbours) {
		task.binding = frame->binding;
		run_task(marker_calibrate_neighbours, &task, thread);
	}
	frame->started_meter = true;
	thread->running[thread->running_count++] = meter;
}

/* There is no room for a frame, so the call is recorded at once. */
static void begin_too_deep(struct thread *thread, struct binding *binding)
{
	thread->excess_depth++;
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
	thread->traced_base = thread->depth;
	thread->traced_frames = 0;
}

static uint32_t ask_watcher(struct thread *thread, struct tare *region)
{
	const struct watcher *watcher = region_watcher;
	struct marker_task task;

	if (!watcher)
		return 0;
	task.region = region;
	run_task(watcher->choose, &task, thread);
	if (task.events)
		thread->watcher = watcher;
	return task.events;
}

static ALWAYS_INLINE struct frame *clear_next_frame(struct thread *thread, struct binding *binding)
{
	struct frame *frame = &thread->frames[thread->depth];

	frame->binding = binding;
	frame->is_traced = frame->is_metered = frame->started_meter = frame->is_on_timeline = false;
	frame->interrupted_tracer = NULL;
	frame->start.flaw_address = 0;
#pragma GCC unroll 3
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(uint64_t))
		__builtin_memset(&frame->start.flaws[i], FLAW_NONE, sizeof(uint64_t));
	return frame;
}

static void begin(struct thread *thread, struct tare *region, enum flaw flaw, bool is_interrupting)
{
	struct binding *binding = region ? find_binding(thread, region, &flaw) : NULL;

	if (thread->depth == TARE_MAX_DEPTH) {
		begin_too_deep(thread, binding);
		return;
	}

	struct frame *frame = clear_next_frame(thread, binding);
	if (is_interrupting)
		set_tracer_aside(thread, frame);
	thread->depth++;
	if (!binding)
		return;
	binding->meter->open_frames++;

	uint32_t watched_events = ask_watcher(thread, region);
	bool is_traced = region->set->traced_events | watched_events;
	if (!flaw && is_traced)
		flaw = join_tracer(thread, region->set, watched_events);
	if (flaw)
		spoil(frame, flaw, 0);
	else if (is_traced)
		start_traced(thread, frame, region->set);
	else
		begin_metered(thread, frame);
	if (thread->timeline.folder)
		os_call_preserving(timeline_mark_begin, thread);
}

static ALWAYS_INLINE void record(const struct thread *thread, const struct frame *frame)
{
	struct binding *binding = frame->binding;
	struct meter *meter = binding->meter;
	const struct set *set = meter->set;
	uint32_t count = set->plan.events.count;

	/* Where an event is invalid its value is never used. */
	if (frame->is_traced) {
#pragma GCC unroll 4
		for (uint32_t i = 0; i < count; i++)
			binding->last.values[i] =
				thread->traced_counts[set->event_ids[i]] - frame->start.values[i];
	} else if (frame->is_metered) {
		for (uint32_t i = 0; i < count; i++)
			binding->last.values[i] = meter->elapsed[i] - frame->start.values[i];
	}
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(uint64_t))
		__builtin_memcpy(&binding->last.flaws[i], &frame->start.flaws[i], sizeof(uint64_t));
	binding->last.flaw_address = frame->start.flaw_address;
	binding_record(binding);
	/* Last of all: once this is 0, another thread may free the set. */
	__atomic_store_n(&meter->open_frames, meter->open_frames - 1, __ATOMIC_RELEASE);
}

/* Tells whether the thread is back under a tracer that was set aside, and must stay native. */
static bool end(struct thread *thread)
{
	struct marker_task task;

	if (!thread->depth) {
		complain("tare_end had no region to close; pair each one with a tare_begin");
		return false;
	}

	struct frame *frame = &thread->frames[thread->depth - 1];
	if (frame->is_on_timeline)
		os_call_preserving(timeline_mark_end, thread);
	thread->depth--;
	thread->traced_frames -= frame->is_traced;
	thread->running_count -= frame->started_meter;
	if (frame->binding)
		record(thread, frame);
	if (!frame->interrupted_tracer)
		return false;
	run_task(marker_release_tracer, &task, thread);
	thread->tracer = frame->interrupted_tracer;
	thread->read_events = 0;
	thread->prepared_serial = 0;
	thread->traced_base = frame->interrupted_base;
	thread->traced_frames = frame->interrupted_frames;
	return true;
}

/* Gives the tracer that the thread goes on under, or NULL. */
static struct tracer *act(struct thread *thread, uint32_t kind, void *argument,
			  const uintptr_t *stack)
{
	bool is_interrupting = thread->traced_frames && !settle_tracer(thread, stack);
	enum flaw flaw = FLAW_NONE;

	if (thread->running_count) {
		struct marker_lead lead = marker_lead(kind, stack);

		for (uint32_t position = 0; position < thread->running_count; position++)
			settle_segment(thread, position, lead);
	}
	if ((kind & MARKER_ACTION) == MARKER_BEGIN_NAMED)
		argument = find_region(thread, argument, &flaw);
	else if ((kind & MARKER_ACTION) == MARKER_BEGIN && !argument)
		complain("tare_begin was given a null handle; check the result of tare_open");

	if ((kind & MARKER_ACTION) == MARKER_FRAME) {
		if (thread->timeline.folder)
			os_call_preserving(timeline_mark_frame, thread);
		if (is_interrupting)
			return NULL;
	} else if (kind & MARKER_ACTION) {
		begin(thread, argument, flaw, is_interrupting);
	} else if (thread->excess_depth) {
		thread->excess_depth--;
	} else {
		if (is_interrupting) {
			spoil_traced_frames(thread, FLAW_JUMPED_OUT, 0);
			read_tracer(thread);
		}
		if (end(thread))
			return NULL;
	}
	if (is_interrupting && thread->depth == TARE_MAX_DEPTH)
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
	run_task(marker_prepare_thread, &task, NULL);
	return task.thread;
}

/* What runs before stop_meters and after start_meters never varies, so it can be calibrated. */
static __attribute__((noinline)) struct tracer *
run_in_full(uint32_t kind, void *argument, const uintptr_t *stack, struct thread *thread)
{
	stop_meters(thread);
	struct tracer *tracer = act(thread, kind, argument, stack);
	start_meters(thread);
	return tracer;
}

/* The usual begin of a traced region that lies in no other. False if it is not that. */
static bool begin_quickly(struct thread *thread, uint32_t kind, void *argument)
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
	start_traced(thread, clear_next_frame(thread, binding), region->set);
	thread->depth = 1;
	binding->meter->open_frames++;
	tracer_arm(thread->tracer);
	return true;
}

/* And its end. */
static bool end_quickly(struct thread *thread, const uintptr_t *stack)
{
	const struct frame *frame = &thread->frames[0];

	if (thread->depth != 1 || !frame->is_traced || !frame->binding || frame->is_on_timeline ||
	    !settle_tracer(thread, stack))
		return false;
	thread->depth = thread->traced_frames = 0;
	record(thread, frame);
	return true;
}

struct tracer *marker_run(uint32_t kind, void *argument, const uintptr_t *stack)
{
	struct thread *thread = this_thread;
	struct tracer *tracer = NULL;

	/* A marker within a marker comes from a signal handler, or from an instrumented malloc. */
	if (thread && thread->is_in_marker)
		return NULL;
	if ((!thread || thread->process_mark != *os_process_mark) &&
	    !(thread = prepare_thread(kind, argument)))
		return NULL;
	thread->is_in_marker = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->running_count || thread->watcher ||
	    !(kind & MARKER_ACTION ? begin_quickly(thread, kind, argument)
				   : end_quickly(thread, stack)))
		tracer = run_in_full(kind, argument, stack, thread);
	else if (thread->depth)
		tracer = thread->tracer;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread->is_in_marker = false;
	return tracer;
}
