#include "thread.h"

#include "base/array.h"
#include "count/ledger/lifeline.h"
#include "os/thread.h"
#include "pairing.h"

#include <stdlib.h>
#include <string.h>

#define STAMP_BITS_PER_THREAD 40

OS_THREAD_LOCAL struct thread *this_thread;
const struct watcher *volatile region_watcher;

/* The program's malloc may itself have markers in it, and so may a handler that interrupts it. */
static OS_THREAD_LOCAL volatile bool is_in_transition;

bool thread_is_in_transition(void)
{
	return is_in_transition;
}

struct thread *thread_create(void)
{
	struct thread *thread = malloc(sizeof(*thread));

	if (!thread)
		return NULL;
	/* The frames are most of it, and each is filled in when it is used. */
	memset(thread, 0, offsetof(struct thread, frames));
	thread->process_mark = *markers_process_mark;
	return thread;
}

static void start_thread(void *unused)
{
	static uint32_t threads;

	(void)unused;
	if (this_thread)
		return;
	is_in_transition = true;
	/* A marker that fails must need no memory to say so. */
	struct thread *thread = markers_start() || !error_buffer() ? NULL : thread_create();
	if (thread) {
		thread->latest_stamp = (uint64_t)__atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED)
				       << STAMP_BITS_PER_THREAD;
		thread->stack = os_thread_stack();
		markers_watch_thread(thread);
		lifeline_search();
		timeline_start(&thread->timeline);
	} else {
		error_set(OUT_OF_MEMORY_TEXT);
	}
	this_thread = thread;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	is_in_transition = false;
}

struct thread *thread_get(void)
{
	if (!this_thread && !is_in_transition)
		marker_call_preserving(start_thread, NULL);
	return this_thread;
}

void thread_destroy(struct thread *thread)
{
	uint32_t slot = 0;

	set_lock();
	for (uint32_t i = 0; i < thread->binding_count; i++) {
		struct binding *binding = thread->bindings[i];

		if (binding && binding->tally && region_exists(i, binding->serial) &&
		    thread->process_mark == *markers_process_mark)
			binding->tally->is_taken = false;
		free(binding);
	}
	for (const struct tare *region; (region = region_next(&slot));) {
		struct meter *meter = region == &region->set->root ? region->set->meters : NULL;

		while (meter && meter->thread != thread)
			meter = meter->next;
		if (meter)
			meter_destroy(meter);
	}
	markers_unlock();
	if (thread->tracer)
		tracer_release(thread->tracer);
	free(thread->watch);
	free(thread->bindings);
	free(thread);
}

static void leave_unfinished(struct frame *frame)
{
	if (frame->binding && !frame->is_recorded && frame->start.flaws[0] != FLAW_FORKED) {
		binding_leave_unfinished(frame->binding);
		frame->open->count--;
	}
	frame->binding = NULL;
	frame->stamp = frame->excess = 0;
}

static void stop_thread(void *state)
{
	struct thread *thread = state;

	is_in_transition = true;
	this_thread = NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	timeline_stop(&thread->timeline);
	thread_destroy(thread);
	is_in_transition = false;
}

void thread_exit(void *state)
{
	struct thread *thread = state;

	/* A region that never ended is no call. Ending it takes this thread out of the tracer. */
	thread->is_in_marker = false;
	thread_notice_fork(thread);
	frames_settle_doubts(thread, FLAW_MISPAIRED);
	for (uint32_t depth = 0; depth < thread->depth; depth++)
		leave_unfinished(&thread->frames[depth]);
	while (thread->depth)
		tare_end();
	marker_call_preserving(stop_thread, thread);
}

void thread_notice_jumps(const void *frame_address)
{
	struct thread *thread = this_thread;

	if (!thread || !thread->depth || thread->is_in_marker)
		return;
	thread_notice_fork(thread);
	thread->is_in_marker = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	pairing_notice_jumps(thread, (uintptr_t)frame_address);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread->is_in_marker = false;
}

struct binding *thread_bind(struct thread *thread, struct tare *region)
{
	struct binding *binding = thread_binding(thread, region);

	if (binding)
		return binding;
	if (!array_reserve(&thread->bindings, &thread->binding_count, region->slot + 1,
			   sizeof(struct binding *)))
		return NULL;
	free(thread->bindings[region->slot]);
	binding = thread->bindings[region->slot] = calloc(
		1, sizeof(*binding) + region->set->plan.events.count * sizeof(*binding->events));
	if (binding) {
		binding->set_serial = region->set->root.serial;
		binding->event_count = region->set->plan.events.count;
		binding->untraced_positions = region->set->untraced_positions;
		memcpy(binding->event_ids, region->set->event_ids, sizeof(binding->event_ids));
		binding->open = &binding->unkept;
		binding->serial = region->serial;
		binding->region = region;
		binding_clear(binding);
	}
	return binding;
}

void thread_notice_fork(struct thread *thread)
{
	if (thread->process_mark == *markers_process_mark)
		return;
	set_lock();
	markers_unlock();
	for (uint32_t i = 0; i < thread->binding_count; i++) {
		if (!thread->bindings[i])
			continue;
		thread->bindings[i]->tally = NULL;
		thread->bindings[i]->is_ready = false;
		thread->bindings[i]->open = &thread->bindings[i]->unkept;
		binding_clear(thread->bindings[i]);
	}
	frames_settle_doubts(thread, FLAW_NONE);
	for (struct frame *frame = thread->frames; frame < &thread->frames[thread->depth];
	     frame++) {
		memset(frame->start.flaws, FLAW_FORKED, TARE_MAX_EVENTS);
		frame->open = frame->binding ? &frame->binding->unkept : NULL;
	}
	if (thread->watcher)
		thread->watcher->leave_parent(thread);
	timeline_after_fork(&thread->timeline);
	thread->process_mark = *markers_process_mark;
}
