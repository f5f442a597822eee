#include "pairing.h"

struct open_region {
	uint32_t region;
	int64_t start;
};

struct marked_thread {
	uint64_t key[2];
	ARRAY(struct open_region) open;
	uint64_t too_deep; /* begins that were ignored, and whose ends have not come */
	int64_t position;
};

struct clock {
	uint64_t key[2];
	uint64_t mark_count;
	int64_t position; /* of the latest frame mark */
};

static void add_region(struct pairing *pairing, const char *name)
{
	uint32_t number = map_add(&pairing->regions, map_hash(name, strlen(name)), 0);
	struct map_entry *region = map_at(&pairing->regions, number);

	region->pointer = (void *)profile_keep_string(pairing->walk.profile, name);
	memory_note(ARRAY_ADD(pairing->region_of, number));
}

static void end_region(struct pairing *pairing, struct marked_thread *thread, bool is_unfinished)
{
	const struct open_region *open = &thread->open.items[--thread->open.count];
	struct region_call call = { (uint32_t)thread->key[0],
				    open->region,
				    { open->start, thread->position },
				    .is_unfinished = is_unfinished };

	foreach (outer, thread->open) {
		call.is_recursive |= outer->region == call.region;
		call.outer = outer->region;
	}
	if (pairing->take_call)
		pairing->take_call(pairing->context, &call);
}

static void take_call_back(struct pairing *pairing, struct marked_thread *thread, uint32_t region)
{
	struct open_region *open = thread->open.items;

	for (size_t i = thread->open.count; i-- > 0;) {
		if (open[i].region != region)
			continue;
		memmove(&open[i], &open[i + 1], (--thread->open.count - i) * sizeof(*open));
		break;
	}
	profile_note(pairing->walk.profile,
		     "Calls of '%s' that a longjmp, a coroutine or a fibre left are not shown.",
		     pairing_region_name(pairing, region));
}

static void end_frame(struct pairing *pairing, uint32_t thread, int64_t position)
{
	uint32_t number = pairing_clock(pairing, thread);
	struct clock *clock = map_get(&pairing->clocks, number, 0);
	struct frame frame = { thread, number, clock->mark_count, { clock->position, position } };

	if (position < clock->position) {
		profile_note(pairing->walk.profile, "Frame marks that came out of order are left "
						    "out; mark frames from one thread.");
		return;
	}
	clock->position = position;
	if (clock->mark_count++ && pairing->take_frame)
		pairing->take_frame(pairing->context, &frame);
}

static void add_mark(struct pairing *pairing, struct marked_thread *thread,
		     const struct recording_mark *mark)
{
	if (mark->position > thread->position)
		thread->position = mark->position;
	if (mark->kind == MARK_FRAME) {
		end_frame(pairing, (uint32_t)thread->key[0], thread->position);
	} else if (mark->kind == MARK_BEGIN && thread->open.count == TARE_MAX_DEPTH) {
		thread->too_deep++;
	} else if (mark->kind == MARK_BEGIN) {
		struct open_region open = { pairing->region_of.items[mark->region],
					    thread->position };

		memory_note(ARRAY_ADD(thread->open, open));
	} else if (mark->kind == MARK_TAKEN_BACK) {
		take_call_back(pairing, thread, pairing->region_of.items[mark->region]);
	} else if (thread->too_deep) {
		thread->too_deep--;
	} else if (thread->open.count) {
		end_region(pairing, thread, false);
	}
}

static void end_open_regions(struct pairing *pairing, struct marked_thread *thread)
{
	while (thread->open.count)
		end_region(pairing, thread, true);
	thread->too_deep = 0;
}

static void add_marks(struct pairing *pairing, const struct recording_marks *marks)
{
	if (!pairing->axis[0]) {
		snprintf(pairing->axis, sizeof(pairing->axis), "%s", marks->axis);
		pairing->is_time = !strcmp(marks->axis, "time");
	}
	if (strncmp(pairing->axis, marks->axis, sizeof(pairing->axis) - 1) != 0) {
		profile_note(pairing->walk.profile,
			     "Marks that measure %s are left out; the rest measure %s.",
			     marks->axis, pairing->axis);
		return;
	}
	if (marks->quality > pairing->quality)
		pairing->quality = marks->quality;

	struct marked_thread *thread = map_get(&pairing->threads, marks->thread, 0);
	for (size_t i = 0; i < marks->count && !memory_has_run_out(); i++)
		add_mark(pairing, thread, &marks->marks[i]);
}

static int visit(void *context, const struct recording_item *item)
{
	struct pairing *pairing = context;

	if (item->kind == ITEM_REGION)
		add_region(pairing, item->region.name);
	else if (item->kind == ITEM_MARKS && item->marks.thread)
		add_marks(pairing, &item->marks);
	else if (item->kind == ITEM_LOSS && item->loss.kind == LOSS_MARKS)
		end_open_regions(pairing, map_get(&pairing->threads, item->loss.thread, 0));
	return 0;
}

int pairing_run(struct pairing *pairing, struct profile *profile, const struct input *input)
{
	pairing->threads.row_bytes = sizeof(struct marked_thread);
	pairing->clocks.row_bytes = sizeof(struct clock);

	int error = walk_open(&pairing->walk, profile, input);
	add_region(pairing, "(no name)");
	if (error || (error = walk_visit(&pairing->walk, visit, pairing)))
		return error;
	foreach_row (struct marked_thread, thread, pairing->threads)
		end_open_regions(pairing, thread);
	return 0;
}

int pairing_fail_no_marks(const struct input *input)
{
	return fail(TARE_EINVAL,
		    "'%s' has no regions or frames; put TARE_REGION and tare_frame in the program, "
		    "and use 'tare record --timeline'",
		    input->name);
}

void pairing_free(struct pairing *pairing)
{
	foreach_row (struct marked_thread, thread, pairing->threads)
		free(thread->open.items);
	map_clear(&pairing->threads);
	map_clear(&pairing->clocks);
	map_clear(&pairing->regions);
	free(pairing->region_of.items);
	walk_close(&pairing->walk);
}
