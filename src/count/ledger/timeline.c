#include "count/markers/markers.h"
#include "lifeline.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/process.h"
#include "results/results.h"

#include <string.h>

#ifdef __linux__
#include <sys/prctl.h>
#include <unistd.h>
#endif

/* A mark, and before it a name with its string. */
#define MOST_ENTRIES_AT_ONCE (2 + (TARE_MAX_NAME_BYTES + 1) / sizeof(struct timeline_entry))

void timeline_start(struct timeline *timeline)
{
	const char *folder = os_environment(TIMELINE_FOLDER_VARIABLE);
	const char *axis = os_environment(TIMELINE_AXIS_VARIABLE);

	timeline->folder = folder && *folder ? folder : NULL;
	timeline->axis = axis && *axis ? axis : NULL;
	if (!timeline->folder)
		lifeline_tell_unmarked_thread();
}

static void drop_page(struct timeline *timeline)
{
	/* A signal handler may write to the page for as long as it can find it. */
	void *page = __atomic_exchange_n(&timeline->page, NULL, __ATOMIC_SEQ_CST);

	if (page)
		os_unmap(page, TIMELINE_PAGE_BYTES);
}

void timeline_stop(struct timeline *timeline)
{
	if (timeline->page && timeline->page->process_id == os_process_id())
		__atomic_store_n(&timeline->page->is_finished, true, __ATOMIC_RELEASE);
	drop_page(timeline);
}

void timeline_after_fork(struct timeline *timeline)
{
	drop_page(timeline);
	timeline->page_count = 0;
	timeline->anchor_depth = 0;
	timeline->base = 0;
}

static void describe_thread(struct timeline_page *owner)
{
	owner->process_id = os_process_id();
#ifdef __linux__
	owner->thread_id = (uint32_t)gettid();
	prctl(PR_GET_NAME, owner->thread_name);
#endif
}

/* False if there is no memory for one. The command sees that by the gap in the sequence. */
static bool find_page(struct timeline *timeline)
{
	struct timeline_page header = { .magic = TIMELINE_MAGIC, .sequence = timeline->page_count };

	if (timeline->page && timeline->page->count + MOST_ENTRIES_AT_ONCE <= TIMELINE_PAGE_ENTRIES)
		return true;
	timeline_stop(timeline);
	describe_thread(&header);
	timeline->page_serial++;
	timeline->page = shared_page_map(timeline->folder, &timeline->file_id, header.thread_id,
					 timeline->page_count++, &timeline->is_page_lost);
	if (timeline->page)
		*timeline->page = header;
	return timeline->page;
}

static uint32_t name_entry(struct timeline *timeline, struct binding *binding)
{
	struct timeline_page *page = timeline->page;
	const char *name = binding->region->name[0] ? binding->region->name : UNNAMED_REGION;

	if (binding->timeline_page != timeline->page_serial) {
		uint32_t length = (uint32_t)(strlen(name) / sizeof(struct timeline_entry) + 1);

		binding->timeline_page = timeline->page_serial;
		binding->timeline_name = page->count;
		page->entries[page->count] = (struct timeline_entry){ TIMELINE_NAME, 0, length };
		memcpy(&page->entries[page->count + 1], name, strlen(name) + 1);
		__atomic_store_n(&page->count, page->count + 1 + length, __ATOMIC_RELEASE);
	}
	return binding->timeline_name;
}

static int64_t counted_position(const struct thread *thread, uint32_t *flaw)
{
	const struct timeline *timeline = &thread->timeline;

	if (!timeline->anchor_depth)
		return timeline->base;

	const struct frame *anchor = &thread->frames[timeline->anchor_depth - 1];
	uint32_t event = timeline->anchor_event;
	*flaw = anchor->start.flaws[event];
	if (flaw_invalidates(*flaw))
		return timeline->base;

	const struct meter *meter = anchor->binding->meter;
	int64_t now = anchor->is_traced ? thread->traced_counts[meter->set->event_ids[event]]
					: meter->elapsed[event];
	return timeline->base + now - anchor->start.values[event];
}

static void add_mark(struct thread *thread, enum timeline_kind kind, struct binding *binding)
{
	struct timeline *timeline = &thread->timeline;
	uint32_t flaw = !timeline->axis && thread->traced_frames ? FLAW_TRANSLATED : FLAW_NONE;
	int64_t position = timeline->axis ? counted_position(thread, &flaw) : os_time_ns();

	if (!find_page(timeline) || timeline->is_page_lost)
		lifeline_tell_lost_mark();
	if (!timeline->page)
		return;

	struct timeline_page *page = timeline->page;
	uint32_t region = binding ? name_entry(timeline, binding) : 0;
	/* Making a page takes long, and must not be charged to the region that is beginning. */
	if (kind == TIMELINE_BEGIN && !timeline->axis)
		position = os_time_ns();
	page->flaw = flaw_worse(page->flaw, flaw);
	page->entries[page->count] = (struct timeline_entry){ kind, region, position };
	__atomic_store_n(&page->count, page->count + 1, __ATOMIC_RELEASE);
}

static bool find_anchor(struct thread *thread, const struct frame *frame)
{
	struct timeline *timeline = &thread->timeline;
	const struct set *set = frame->binding->region->set;

	for (uint32_t i = 0; i < set->plan.events.count && !timeline->anchor_depth; i++) {
		if (strcmp(set->plan.events.events[i].name, timeline->axis) != 0)
			continue;
		timeline->anchor_depth = (uint32_t)(frame - thread->frames) + 1;
		timeline->anchor_event = i;
	}
	return timeline->anchor_depth;
}

void timeline_mark_begin(void *argument)
{
	struct thread *thread = argument;
	struct frame *frame = &thread->frames[thread->depth - 1];
	struct timeline *timeline = &thread->timeline;

	frame->is_on_timeline = !timeline->axis || find_anchor(thread, frame);
	if (frame->is_on_timeline)
		add_mark(thread, TIMELINE_BEGIN, frame->binding);
	else if (find_page(timeline))
		timeline->page->left_out++;
}

/* If the event was read through this frame, one inside it takes over at the same position. */
static void leave_timeline(struct thread *thread, struct frame *frame)
{
	struct timeline *timeline = &thread->timeline;
	uint32_t flaw = FLAW_NONE;

	frame->is_on_timeline = false;
	if (timeline->anchor_depth != (uint32_t)(frame - thread->frames) + 1)
		return;

	int64_t position = frame->binding ? counted_position(thread, &flaw) : timeline->base;
	timeline->anchor_depth = 0;
	timeline->base = position;
	while (++frame < &thread->frames[thread->depth] && !timeline->anchor_depth) {
		if (!frame->is_on_timeline || !frame->binding || find_anchor(thread, frame))
			continue;
		add_mark(thread, TIMELINE_TAKEN_BACK, frame->binding);
		frame->is_on_timeline = false;
	}
	timeline->base -= counted_position(thread, &flaw) - position;
}

void timeline_mark_end(void *argument)
{
	const struct marker_task *task = argument;

	/* A thread that exits lets go of its open regions, which never end. */
	if (task->frame->binding)
		add_mark(task->thread, TIMELINE_END, NULL);
	leave_timeline(task->thread, task->frame);
}

void timeline_mark_abandoned(void *argument)
{
	const struct marker_task *task = argument;

	if (task->frame->binding)
		add_mark(task->thread, TIMELINE_TAKEN_BACK, task->frame->binding);
	leave_timeline(task->thread, task->frame);
}

void timeline_mark_frame(void *thread)
{
	add_mark(thread, TIMELINE_FRAME, NULL);
}
