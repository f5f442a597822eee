/* The regions of a timeline, and its slowest frames. */
#include "views.h"

#include "base/units.h"
#include "report/profile/pairing.h"

#include <inttypes.h>

#define USUAL_FRAMES 5u
#define WHOLE_RUN 0u
#define ALL_FRAMES UINT32_MAX

/* A region's part of a frame, over all threads that share the frame's clock. */
struct region_share {
	uint64_t frame; /* a position in `slowest` plus 1, WHOLE_RUN or ALL_FRAMES */
	uint64_t region;
	uint64_t calls;
	uint64_t total; /* recursive calls count once */
	/* All its calls, and all calls directly inside them. The difference is its own cost. */
	uint64_t gross, inner;
};

/* Rows of `shares`, the greatest first. */
struct shares {
	const uint32_t *items;
	size_t count;
};

struct slow_frame {
	struct frame frame;
	uint64_t in_regions; /* on the thread that marked it */
	struct shares regions;
};

/* From a clock's first frame mark to its last. */
struct extent {
	uint64_t key[2];
	struct interval interval;
};

/* Of one file. A first pass over it finds the frames, and a second the regions in them. */
struct timeline {
	struct pairing pairing;	    /* for the axis, and the names of regions and threads */
	ARRAY(struct frame) frames; /* after the first pass, the slowest first */
	uint64_t sum;
	ARRAY(struct slow_frame) slowest; /* in the order of the run, until they are arranged */
	struct map shares, extents;
	number_list order; /* of all shares */
	struct shares regions;
};

static uint64_t interval_length(struct interval interval)
{
	return (uint64_t)(interval.end - interval.start);
}

static void take_frame(void *context, const struct frame *frame)
{
	struct timeline *timeline = context;
	struct extent *extent = map_get(&timeline->extents, frame->clock, 0);

	if (frame->number == 1)
		extent->interval.start = frame->interval.start;
	extent->interval.end = frame->interval.end;
	count_add(&timeline->sum, interval_length(frame->interval));
	memory_note(ARRAY_ADD(timeline->frames, *frame));
}

static int by_place(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;

	return a->clock != b->clock ? ORDER(a->clock, b->clock) : ORDER(a->number, b->number);
}

static int slowest_first(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;
	int order = ORDER(interval_length(b->interval), interval_length(a->interval));

	return order ? order : by_place(a, b);
}

/* The least length that at least this share of the frames do not exceed. */
static uint64_t percentile(const struct timeline *timeline, uint64_t percent)
{
	uint64_t rank = (timeline->frames.count * percent + 99) / 100;

	return interval_length(
		timeline->frames.items[timeline->frames.count - (rank ? rank : 1)].interval);
}

static void choose_slowest(struct timeline *timeline, size_t count)
{
	ARRAY_SORT(timeline->frames, slowest_first);
	for (size_t i = 0; i < count && i < timeline->frames.count; i++)
		memory_note(ARRAY_ADD(timeline->slowest,
				      (struct slow_frame){ .frame = timeline->frames.items[i] }));
	ARRAY_SORT(timeline->slowest, by_place);
}

/* Gives how much of the call lies within the bounds. */
static uint64_t add_share(struct timeline *timeline, uint64_t frame, struct interval bounds,
			  const struct region_call *call)
{
	struct interval part = {
		call->interval.start > bounds.start ? call->interval.start : bounds.start,
		call->interval.end < bounds.end ? call->interval.end : bounds.end
	};

	/* A call that only touches a frame's edge is not in it. */
	if (part.end < part.start || (part.end == part.start && interval_length(call->interval)))
		return 0;

	struct region_share *share = map_get(&timeline->shares, frame, call->region);
	uint64_t length = interval_length(part);
	share->calls++;
	count_add(&share->gross, length);
	count_add(&share->total, call->is_recursive ? 0 : length);
	if (call->outer)
		count_add(&((struct region_share *)map_get(&timeline->shares, frame, call->outer))
				   ->inner,
			  length);
	return length;
}

static size_t first_slow_frame_after(const struct timeline *timeline, uint32_t clock,
				     int64_t position)
{
	size_t low = 0, high = timeline->slowest.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct frame *frame = &timeline->slowest.items[middle].frame;

		if (frame->clock < clock ||
		    (frame->clock == clock && frame->interval.end <= position))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void take_call(void *context, const struct region_call *call)
{
	struct timeline *timeline = context;
	uint32_t clock = pairing_clock(&timeline->pairing, call->thread);
	uint32_t extent = map_find(&timeline->extents, clock, 0);

	add_share(timeline, WHOLE_RUN, call->interval, call);
	if (extent)
		add_share(timeline, ALL_FRAMES,
			  ((struct extent *)map_at(&timeline->extents, extent))->interval, call);
	for (size_t i = first_slow_frame_after(timeline, clock, call->interval.start);
	     i < timeline->slowest.count; i++) {
		struct slow_frame *slow = &timeline->slowest.items[i];

		if (slow->frame.clock != clock || slow->frame.interval.start > call->interval.end)
			break;

		uint64_t length = add_share(timeline, i + 1, slow->frame.interval, call);
		if (!call->outer && call->thread == slow->frame.thread)
			count_add(&slow->in_regions, length);
	}
}

/* By frame, and then the greatest first. */
static int in_order(const void *left, const void *right, const void *context)
{
	const struct region_share *a = left, *b = right;

	(void)context;
	return a->frame != b->frame ? ORDER(a->frame, b->frame) : ORDER(b->total, a->total);
}

static int in_shown_order(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;
	int order = ORDER(interval_length(b->interval), interval_length(a->interval));

	return order ? order : ORDER(a->interval.start, b->interval.start);
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static uint64_t outside_regions(const struct slow_frame *slow)
{
	return excess(interval_length(slow->frame.interval), slow->in_regions);
}

static void arrange(struct timeline *timeline)
{
	timeline->order = rows_sorted(&timeline->shares, in_order, NULL);
	foreach (number, timeline->order) {
		const struct region_share *share = map_at(&timeline->shares, *number);

		if (share->frame > timeline->slowest.count)
			break;

		struct shares *shares =
			share->frame == WHOLE_RUN
				? &timeline->regions
				: &timeline->slowest.items[share->frame - 1].regions;
		if (!shares->count++)
			shares->items = number;
	}
	ARRAY_SORT(timeline->slowest, in_shown_order);
}

/* These two are for a timeline that has frames. */
static double mean_frame(const struct timeline *timeline)
{
	return (double)timeline->sum / (double)timeline->frames.count;
}

static double mean_per_frame(const struct timeline *timeline, const struct region_share *share)
{
	const struct region_share *all = map_peek(&timeline->shares, ALL_FRAMES, share->region);

	return (double)all->total / (double)timeline->frames.count;
}

static void write_regions(struct json *json, const struct timeline *timeline, struct shares shares)
{
	json_open_array(json, "regions");
	foreach (number, shares) {
		const struct region_share *share = map_at(&timeline->shares, *number);

		json_open_row(json, NULL);
		json_put_string(json, "name",
				pairing_region_name(&timeline->pairing, share->region));
		json_put_count(json, "calls", (int64_t)share->calls);
		json_put_count(json, "total", (int64_t)share->total);
		json_put_count(json, "self", (int64_t)excess(share->gross, share->inner));
		if (timeline->frames.count)
			json_put_real(json, "mean_per_frame", mean_per_frame(timeline, share));
		json_close(json);
	}
	json_close(json);
}

static void write_frame(struct json *json, const struct timeline *timeline,
			const struct slow_frame *shown)
{
	const struct walk *walk = &timeline->pairing.walk;
	const struct walk_thread *thread = walk_thread(walk, shown->frame.thread);

	json_open_object(json, NULL);
	json_put_count(json, "number", (int64_t)shown->frame.number);
	json_put_count(json, "pid", walk_space(walk, thread->space)->space.process_id);
	json_put_count(json, "tid", thread->thread_id);
	json_put_count(json, "start", shown->frame.interval.start);
	json_put_count(json, "total", (int64_t)interval_length(shown->frame.interval));
	json_put_count(json, "outside_regions", (int64_t)outside_regions(shown));
	write_regions(json, timeline, shown->regions);
	json_close(json);
}

static void write_timeline(struct printer *printer, const struct timeline *timeline)
{
	struct json *json = printer->json;

	json_open_object(json, NULL);
	json_put_string(json, "file", timeline->pairing.walk.input->name);
	json_put_string(json, "axis", timeline->pairing.axis);
	json_put_string(json, "quality", tare_quality_name(timeline->pairing.quality));
	write_regions(json, timeline, timeline->regions);
	json_put_count(json, "frames", (int64_t)timeline->frames.count);
	if (timeline->frames.count) {
		json_put_count(json, "min", (int64_t)percentile(timeline, 0));
		json_put_count(json, "median", (int64_t)percentile(timeline, 50));
		json_put_real(json, "mean", mean_frame(timeline));
		json_put_count(json, "p99", (int64_t)percentile(timeline, 99));
		json_put_count(json, "max", (int64_t)percentile(timeline, 100));
	}
	json_open_array(json, "slowest");
	foreach (frame, timeline->slowest)
		write_frame(json, timeline, frame);
	json_close(json);
	json_close(json);
}

/* A long double holds each count exactly, and a mean too. */
static const char *length_of(char buffer[NUMBER_BYTES], const struct timeline *timeline,
			     long double length)
{
	if (!timeline->pairing.is_time)
		return text_number(buffer,
				   length < INT64_MAX ? (int64_t)(length + 0.5) : INT64_MAX);
	snprintf(buffer, NUMBER_BYTES, "%.3f", (double)length / NS_PER_MS);
	return buffer;
}

static void cell_length(struct printer *printer, const struct timeline *timeline,
			long double length)
{
	char buffer[NUMBER_BYTES];

	cell_printf(printer, CELL_RIGHT, "%s", length_of(buffer, timeline, length));
}

static void add_region_rows(struct printer *printer, const struct timeline *timeline,
			    struct shares shares)
{
	last_titles(printer,
		    timeline->frames.count ? "total self mean/frame calls" : "total self calls",
		    "region");
	foreach (number, shares) {
		const struct region_share *share = map_at(&timeline->shares, *number);

		cell_length(printer, timeline, share->total);
		cell_length(printer, timeline, excess(share->gross, share->inner));
		if (timeline->frames.count)
			cell_length(printer, timeline, mean_per_frame(timeline, share));
		cell_count(printer, (int64_t)share->calls);
		cell_printf(printer, CELL_LOOSE, "%s",
			    or_empty(pairing_region_name(&timeline->pairing, share->region)));
	}
}

static void print_frames(struct printer *printer, const struct timeline *timeline, const char *unit)
{
	char number[NUMBER_BYTES];

	print_heading(printer,
		      "%s frames, in %s:", text_number(number, (int64_t)timeline->frames.count),
		      unit);
	last_titles(printer, "min median mean p99 max", "");
	cell_length(printer, timeline, percentile(timeline, 0));
	cell_length(printer, timeline, percentile(timeline, 50));
	cell_length(printer, timeline, mean_frame(timeline));
	cell_length(printer, timeline, percentile(timeline, 99));
	cell_length(printer, timeline, percentile(timeline, 100));
	print_table(printer);
	foreach (shown, timeline->slowest) {
		print_heading(printer, "Frame %" PRIu64 " took %s %s:", shown->frame.number,
			      length_of(number, timeline, interval_length(shown->frame.interval)),
			      unit);
		add_region_rows(printer, timeline, shown->regions);
		cell_blanks(printer, 1);
		cell_length(printer, timeline, outside_regions(shown));
		cell_blanks(printer, 2);
		cell_printf(printer, CELL_LOOSE, "(in no region)");
		print_table(printer);
	}
}

static void print_timeline(struct printer *printer, const struct timeline *timeline)
{
	const char *unit = timeline->pairing.is_time ? "ms" : timeline->pairing.axis;

	print_heading(printer, "Regions of '%s', in %s (%s):", timeline->pairing.walk.input->name,
		      unit, tare_quality_name(timeline->pairing.quality));
	add_region_rows(printer, timeline, timeline->regions);
	print_table(printer);
	if (timeline->frames.count)
		print_frames(printer, timeline, unit);
}

static int read_timeline(struct timeline *timeline, const struct printer *printer,
			 const struct input *input)
{
	timeline->pairing = (struct pairing){ .context = timeline, .take_frame = take_frame };

	int error = pairing_run(&timeline->pairing, printer->profile, input);
	if (error)
		return error;
	choose_slowest(timeline, printer->request->top ? printer->request->top : USUAL_FRAMES);
	pairing_free(&timeline->pairing);
	timeline->pairing = (struct pairing){ .context = timeline, .take_call = take_call };
	return pairing_run(&timeline->pairing, printer->profile, input);
}

static int put_file(struct printer *printer, const struct input *input, bool *has_any)
{
	struct timeline timeline = { .shares.row_bytes = sizeof(struct region_share),
				     .extents.row_bytes = sizeof(struct extent) };
	int error = read_timeline(&timeline, printer, input);

	if (!error && timeline.pairing.axis[0]) {
		arrange(&timeline);
		(printer->json ? write_timeline : print_timeline)(printer, &timeline);
		*has_any = true;
	}
	if (!error && !timeline.frames.count)
		profile_note(printer->profile, "'%s' has no frames; call tare_frame once in each.",
			     input->name);
	pairing_free(&timeline.pairing);
	map_clear(&timeline.shares);
	map_clear(&timeline.extents);
	free(timeline.frames.items);
	free(timeline.slowest.items);
	free(timeline.order.items);
	return error;
}

int view_frames(struct printer *printer)
{
	const struct subject *subject = printer->subject;
	bool has_any = false;
	int error = 0;

	open_array(printer, "timelines");
	for (size_t i = 0; subject->profile.has_marks && !error && i < subject->input_count; i++)
		error = put_file(printer, &subject->inputs[i], &has_any);
	close_json(printer);
	if (error || has_any)
		return error;
	if (printer->request->view == VIEW_FRAMES)
		return pairing_fail_no_marks(subject->inputs);
	profile_note(printer->profile, "The program marked no regions or frames.");
	return 0;
}
