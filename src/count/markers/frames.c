#include "frames.h"

void frame_spoil(struct frame *frame, enum flaw flaw, uint64_t address)
{
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++)
		frame->start.flaws[i] = flaw_worse(frame->start.flaws[i], flaw);
	if (!frame->start.flaw_address)
		frame->start.flaw_address = address;
}

static void mark_timeline(void (*mark)(void *), struct thread *thread, struct frame *frame)
{
	struct marker_task task;

	task.frame = frame;
	marker_run_task(mark, &task, thread);
}

void frame_give_up(struct thread *thread, struct frame *frame, enum flaw flaw)
{
	if (frame->is_on_timeline)
		mark_timeline(timeline_mark_abandoned, thread, frame);
	frame_spoil(frame, flaw, 0);
}

void frames_settle_doubts(struct thread *thread, enum flaw flaw)
{
	while (thread->doubted) {
		struct binding *binding = thread->doubted;

		thread->doubted = binding->next_doubted;
		if (flaw)
			binding_spoil_sums(binding, flaw);
		binding->open->is_doubted = binding->is_doubted = false;
		meter_let_go(binding->meter);
	}
}

void frame_doubt(struct thread *thread, const struct frame *closed, struct frame *outer)
{
	struct binding *binding = closed->binding;

	thread->doubting_frames += !outer->has_doubts;
	outer->has_doubts = true;
	if (!binding || binding->is_doubted)
		return;
	binding->open->is_doubted = binding->is_doubted = true;
	binding->meter->open_frames++;
	binding->next_doubted = thread->doubted;
	thread->doubted = binding;
}

void frame_record_abandoned(struct thread *thread, struct frame *frame, enum flaw flaw)
{
	struct binding *binding = frame->binding;

	if (frame->has_doubts)
		frames_settle_doubts(thread, FLAW_MISPAIRED);
	frame_give_up(thread, frame, flaw);
	if (!binding || frame->is_recorded)
		return;
	frame->is_recorded = true;
	if (binding->calls == frame->calls_before || frame->start.flaws[0] == FLAW_FORKED) {
		frame_record(thread, frame);
		return;
	}
	binding_spoil_sums(binding, flaw);
	binding_count_call(binding);
	frame->open->count--;
}

bool frame_can_close(const struct thread *thread, const struct frame *frame)
{
	return frame == &thread->frames[thread->depth - 1] ||
	       (frame >= &thread->frames[thread->traced_base] && !frame->interrupted_tracer);
}

/* The meter runs on if a region inside this one needs it. */
static void pass_meter_on(struct thread *thread, struct frame *frame)
{
	uint32_t position = thread->running_count - 1;

	for (struct frame *inner = frame + 1; inner < &thread->frames[thread->depth]; inner++) {
		if (inner->is_metered && inner->meter == frame->meter) {
			inner->started_meter = true;
			return;
		}
	}
	while (thread->running[position] != frame->meter)
		position--;
	for (thread->running_count--; position < thread->running_count; position++)
		((struct meter *volatile *)thread->running)[position] =
			thread->running[position + 1];
}

static void take_tracer_back(struct thread *thread, const struct frame *frame)
{
	struct marker_task task;

	marker_run_task(marker_release_tracer, &task, thread);
	thread->tracer = frame->interrupted_tracer;
	thread->read_events = 0;
	thread->prepared_serial = 0;
	thread->traced_base = frame->interrupted_base;
	thread->traced_frames = frame->interrupted_frames;
}

/* Word by word, since a compiler would call memmove. */
static void remove_frame(struct thread *thread, struct frame *frame)
{
	typedef volatile uint32_t __attribute__((may_alias)) word;
	word *end = (word *)&thread->frames[--thread->depth];

	for (word *to = (word *)frame; to < end; to++)
		*to = to[sizeof(*frame) / sizeof(*to)];
	if (thread->timeline.anchor_depth > (uint32_t)(frame - thread->frames))
		thread->timeline.anchor_depth--;
}

bool frame_close(struct thread *thread, struct frame *frame)
{
	bool has_other_tracer = frame->interrupted_tracer;

	if (frame->is_on_timeline)
		mark_timeline(timeline_mark_end, thread, frame);
	thread->traced_frames -= frame->is_traced;
	if (frame->started_meter)
		pass_meter_on(thread, frame);
	if (frame->binding && !frame->is_recorded)
		frame_record(thread, frame);
	if (frame->has_doubts && !--thread->doubting_frames)
		frames_settle_doubts(thread, FLAW_NONE);
	if (frame->binding)
		meter_let_go(frame->binding->meter);
	if (has_other_tracer)
		take_tracer_back(thread, frame);
	remove_frame(thread, frame);
	return has_other_tracer;
}
