#include "frames.h"

struct extent {
	uint64_t key[2];
	struct interval interval;
};

static void take_frame(void *context, const struct frame *frame)
{
	struct frame_report *report = context;
	struct extent *extent = map_get(&report->extents, frame->clock, 0);

	if (frame->number == 1)
		extent->interval.start = frame->interval.start;
	extent->interval.end = frame->interval.end;
	count_add(&report->sum, interval_length(frame->interval));
	memory_note(ARRAY_ADD(report->frames, *frame));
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
static uint64_t percentile(const struct frame_report *report, uint64_t percent)
{
	uint64_t rank = (report->count * percent + 99) / 100;

	return interval_length(report->frames.items[report->count - (rank ? rank : 1)].interval);
}

static void choose_slowest(struct frame_report *report, size_t count)
{
	report->count = report->frames.count;
	if (!report->count)
		return;
	ARRAY_SORT(report->frames, slowest_first);
	report->min = percentile(report, 0);
	report->median = percentile(report, 50);
	report->p99 = percentile(report, 99);
	report->max = percentile(report, 100);
	for (size_t i = 0; i < count && i < report->count; i++)
		memory_note(ARRAY_ADD(report->slowest,
				      (struct slow_frame){ report->frames.items[i], 0 }));
	ARRAY_SORT(report->slowest, by_place);
}

/* Gives how much of the call lies within the bounds. */
static uint64_t add_share(struct frame_report *report, uint64_t frame, struct interval bounds,
			  const struct region_call *call)
{
	struct interval part = {
		call->interval.start > bounds.start ? call->interval.start : bounds.start,
		call->interval.end < bounds.end ? call->interval.end : bounds.end
	};

	/* A call that only touches a frame's edge is not in it. */
	if (part.end < part.start || (part.end == part.start && interval_length(call->interval)))
		return 0;

	struct region_share *share = map_get(&report->shares, frame, call->region);
	uint64_t length = interval_length(part);
	share->calls++;
	count_add(&share->gross, length);
	count_add(&share->total, call->is_recursive ? 0 : length);
	if (call->outer)
		count_add(&((struct region_share *)map_get(&report->shares, frame, call->outer))
				   ->inner,
			  length);
	return length;
}

static size_t first_slow_frame_after(const struct frame_report *report, uint32_t clock,
				     int64_t position)
{
	size_t low = 0, high = report->slowest.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct frame *frame = &report->slowest.items[middle].frame;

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
	struct frame_report *report = context;
	uint32_t clock = pairing_clock(&report->pairing, call->thread);
	uint32_t extent = map_find(&report->extents, clock, 0);

	add_share(report, WHOLE_RUN, call->interval, call);
	if (extent)
		add_share(report, ALL_FRAMES,
			  ((struct extent *)map_at(&report->extents, extent))->interval, call);
	for (size_t i = first_slow_frame_after(report, clock, call->interval.start);
	     i < report->slowest.count; i++) {
		struct slow_frame *slow = &report->slowest.items[i];

		if (slow->frame.clock != clock || slow->frame.interval.start > call->interval.end)
			break;

		uint64_t length = add_share(report, i + 1, slow->frame.interval, call);
		if (!call->outer && call->thread == slow->frame.thread)
			count_add(&slow->in_regions, length);
	}
}

int frames_read(struct frame_report *report, struct profile *profile, const struct input *input,
		size_t slowest_count)
{
	*report = (struct frame_report){ .pairing = { .context = report, .take_frame = take_frame },
					 .shares.row_bytes = sizeof(struct region_share),
					 .extents.row_bytes = sizeof(struct extent) };

	int error = pairing_run(&report->pairing, profile, input);
	if (error)
		return error;
	choose_slowest(report, slowest_count);
	pairing_free(&report->pairing);
	report->pairing = (struct pairing){ .context = report, .take_call = take_call };
	return pairing_run(&report->pairing, profile, input);
}

void frames_free(struct frame_report *report)
{
	pairing_free(&report->pairing);
	map_clear(&report->shares);
	map_clear(&report->extents);
	free(report->slowest.items);
	free(report->frames.items);
}
