/*
 * tare_begin and tare_end. The program's vector registers are live here, so this file uses only
 * general ones, and reaches all other C through marker_call_preserving.
 */
#include "steps.h"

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

static void name_task(struct marker_task *task, uint32_t kind, void *argument)
{
	task->region = (kind & MARKER_ACTION) == MARKER_BEGIN ? argument : NULL;
	task->name = (kind & MARKER_ACTION) == MARKER_BEGIN_NAMED ? argument : NULL;
}

static __attribute__((noinline)) struct thread *prepare_thread(uint32_t kind, void *argument)
{
	struct marker_task task;

	name_task(&task, kind, argument);
	marker_run_task(marker_prepare_thread, &task, NULL);
	return task.thread;
}

/* Whether pairing_prune has nothing to do, as in a function that an open region has called. */
static ALWAYS_INLINE bool nests_plainly(const struct thread *thread, uint32_t kind,
					const uintptr_t *stack)
{
	const struct frame *top = &thread->frames[thread->depth - 1];

	if (thread->depth == TARE_MAX_DEPTH || top->has_doubts)
		return false;
	return !top->stamp || (top->caller.stack > stack && top->caller.kind == kind &&
			       thread_has_on_stack(thread, (uintptr_t)top->caller.stack));
}

/* The binding for a usual begin, with nothing else to see to; or NULL. */
static ALWAYS_INLINE struct binding *usual_binding(struct thread *thread, uint32_t kind,
						   void *argument, const uintptr_t *stack)
{
	struct tare *region = (kind & MARKER_ACTION) == MARKER_BEGIN_NAMED
				      ? cached_region(thread, argument)
				      : argument;

	if ((kind & MARKER_ACTION) == MARKER_FRAME || !region || region_watcher ||
	    thread->timeline.folder || (thread->depth && !nests_plainly(thread, kind, stack)))
		return NULL;

	struct binding *binding = thread_binding(thread, region);
	return is_ready(binding) ? binding : NULL;
}

static ALWAYS_INLINE struct frame *push_usual_frame(struct thread *thread, struct binding *binding,
						    uint32_t kind, const uintptr_t *stack,
						    void *guard)
{
	const struct caller caller = { stack, *stack, kind & MARKER_IS_SCOPE ? guard : NULL, kind };
	struct frame *frame = push_frame(thread, &caller);

	bind_frame(frame, binding, &caller);
	return frame;
}

/* The frame for a usual end, which pairing_find would give with no more ado; or NULL. */
static ALWAYS_INLINE struct frame *usual_frame(struct thread *thread, uint32_t kind,
					       const uintptr_t *stack, void *guard)
{
	if (!thread->depth || thread->doubting_frames)
		return NULL;

	struct frame *frame = frame_at(thread, thread->depth - 1);
	if (frame->stamp != (kind & MARKER_IS_SCOPE ? guard_of(kind, guard)->stamp : 0) ||
	    frame->is_on_timeline || frame->is_recorded || frame->excess ||
	    frame->interrupted_tracer || !frame->binding)
		return NULL;
	if (kind & MARKER_IS_SCOPE)
		return frame->stamp && frame->caller.stack == stack ? frame : NULL;
	if (frame->caller.stack == stack)
		return frame;
	return thread->depth == 1 && thread_has_on_stack(thread, (uintptr_t)stack) &&
			       thread_has_on_stack(thread, (uintptr_t)frame->caller.stack)
		       ? frame
		       : NULL;
}

/* These four do a usual marker's work, or give false. The first two are for a lone meter. */
static ALWAYS_INLINE bool begin_metered_quickly(struct thread *thread, uint32_t kind,
						void *argument, const uintptr_t *stack, void *guard)
{
	struct binding *binding = usual_binding(thread, kind, argument, stack);

	if (!binding || binding->meter->set->traced_events ||
	    (thread->running_count && thread->running[0] != binding->meter))
		return false;
	if (thread->running_count)
		settle_segment(thread, 0, marker_lead(kind, stack));

	struct frame *frame = push_usual_frame(thread, binding, kind, stack, guard);
	start_metered(frame);
	frame->started_meter = !thread->running_count;
	thread->running[0] = binding->meter;
	thread->running_count = 1;
	return true;
}

static ALWAYS_INLINE bool end_metered_quickly(struct thread *thread, uint32_t kind,
					      const uintptr_t *stack, void *guard)
{
	const struct frame *frame = usual_frame(thread, kind, stack, guard);

	if (!frame || !frame->is_metered)
		return false;
	settle_segment(thread, 0, marker_lead(kind, stack));
	clear_guard(kind, guard);
	thread->depth--;
	thread->running_count -= frame->started_meter;
	frame_record(thread, frame);
	meter_let_go(frame->binding->meter);
	return true;
}

static ALWAYS_INLINE bool begin_traced_quickly(struct thread *thread, uint32_t kind, void *argument,
					       const uintptr_t *stack, void *guard)
{
	struct binding *binding =
		thread->prepared_serial ? usual_binding(thread, kind, argument, stack) : NULL;

	/* Only a traced set is ever prepared for. */
	if (!binding || !is_prepared_for(thread, binding->set_serial) ||
	    (thread->traced_frames && !settle_tracer(thread, stack)))
		return false;
	start_traced(thread, push_usual_frame(thread, binding, kind, stack, guard));
	return true;
}

static ALWAYS_INLINE bool end_traced_quickly(struct thread *thread, uint32_t kind,
					     const uintptr_t *stack, void *guard)
{
	const struct frame *frame = usual_frame(thread, kind, stack, guard);

	if (!frame || !frame->is_traced || !settle_tracer(thread, stack))
		return false;

	struct binding *binding = frame->binding;
	clear_guard(kind, guard);
	thread->depth--;
	thread->traced_frames--;
	binding_record_traced(binding, &frame->start, thread->traced_counts);
	frame->open->count--;
	meter_let_go(binding->meter);
	return true;
}

static ALWAYS_INLINE bool act_traced_quickly(struct thread *thread, uint32_t kind, void *argument,
					     const uintptr_t *stack, void *guard)
{
	return kind & MARKER_ACTION ? begin_traced_quickly(thread, kind, argument, stack, guard)
				    : end_traced_quickly(thread, kind, stack, guard);
}

/* Each of the header's usual markers gets a copy, in which no test of its kind is left. */
static ALWAYS_INLINE bool run_traced_quickly(struct thread *thread, uint32_t kind, void *argument,
					     const uintptr_t *stack, void *guard)
{
	if (kind & MARKER_IS_SCOPE) {
		if (kind == MARKER_ENTER)
			return act_traced_quickly(thread, MARKER_ENTER, argument, stack, guard);
		if (kind == MARKER_LEAVE)
			return act_traced_quickly(thread, MARKER_LEAVE, argument, stack, guard);
	} else if (kind == MARKER_END) {
		return act_traced_quickly(thread, MARKER_END, argument, stack, NULL);
	} else if (kind == MARKER_BEGIN) {
		return act_traced_quickly(thread, MARKER_BEGIN, argument, stack, NULL);
	}
	return act_traced_quickly(thread, kind, argument, stack, guard);
}

/* What runs before stop_meters and after start_meters never varies, so it can be calibrated. */
static __attribute__((noinline)) struct tracer *run_with_meters(uint32_t kind, void *argument,
								const uintptr_t *stack, void *guard,
								struct thread *thread)
{
	struct tracer *tracer = NULL;

	stop_meters(thread);
	if (thread->traced_frames || thread->watcher || thread->running_count > 1 ||
	    !(kind & MARKER_ACTION ? begin_metered_quickly(thread, kind, argument, stack, guard)
				   : end_metered_quickly(thread, kind, stack, guard)))
		tracer = marker_act(thread, kind, argument, stack, guard);
	start_meters(thread);
	return tracer;
}

/* What the library itself calls is none of the program's calls, and so is not missed. */
static __attribute__((noinline)) struct tracer *ignore(uint32_t kind, void *argument,
						       struct guard *guard)
{
	enum marker_work work = marker_find_work();
	struct thread *thread = this_thread;
	struct marker_task task;

	/* The end of a TARE_REGION must not take what was in its guard for a call. */
	clear_guard(kind, guard);
	if (work == WORK_IS_CALLER || (work == NO_WORK && !thread))
		return NULL;
	name_task(&task, kind, argument);
	/* To wait for the lock would let held signals in, until the handler's return. */
	if (task.region || task.name)
		marker_run_task(work == NO_WORK && !thread->held_signals
					? marker_miss_call
					: marker_miss_call_unlocked,
				&task, thread);
	return NULL;
}

struct tracer *marker_run(uint32_t kind, void *argument, const uintptr_t *stack, void *guard)
{
	struct thread *thread = this_thread;
	struct tracer *tracer = NULL;

	/* A marker within a marker comes from a signal handler, or from an instrumented malloc. */
	if (thread && thread->is_in_marker)
		return ignore(kind, argument, guard);
	if ((!thread || thread->process_mark != *markers_process_mark) &&
	    !(thread = prepare_thread(kind, argument)))
		return ignore(kind, argument, guard);
	thread->marker_stack = stack;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->running_count || thread->watcher ||
	    !run_traced_quickly(thread, kind, argument, stack, guard)) {
		tracer = run_with_meters(kind, argument, stack, guard, thread);
	} else if (thread->traced_frames) {
		tracer = thread->tracer;
		tracer_arm(tracer);
	}
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread->is_in_marker = false;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->let_signals_in)
		thread->let_signals_in(thread);
	return tracer;
}
