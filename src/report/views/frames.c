/* The regions of a timeline, and its slowest frames. */
#include "views.h"

#include "report/profile/frames.h"

#define USUAL_FRAMES 5u

/* By frame, and then the greatest first. */
static int in_order(const void *left, const void *right, const void *context)
{
	const struct region_share *a = left, *b = right;

	(void)context;
	return a->frame != b->frame ? ORDER(a->frame, b->frame) : ORDER(b->total, a->total);
}

static json_t *describe_share(const struct frame_report *report, const struct region_share *share)
{
	json_t *region = json_object();

	set_string(region, "name", pairing_region_name(&report->pairing, share->region));
	set_count(region, "calls", share->calls);
	set_count(region, "total", share->total);
	set_count(region, "self", share->gross > share->inner ? share->gross - share->inner : 0);
	if (report->count) {
		const struct region_share *all = map_at(
			&report->shares, map_find(&report->shares, ALL_FRAMES, share->region));

		json_object_set_new(region, "mean_per_frame",
				    json_real((double)all->total / (double)report->count));
	}
	return region;
}

static json_t *describe_frame(const struct frame_report *report, const struct slow_frame *slow)
{
	const struct walk *walk = &report->pairing.walk;
	const struct walk_thread *thread = walk_thread(walk, slow->frame.thread);
	uint64_t length = interval_length(slow->frame.interval);

	return json_pack(
		"{s:I, s:i, s:i, s:I, s:I, s:I, s:[]}", "number", (json_int_t)slow->frame.number,
		"pid", walk_space(walk, thread->space)->space.process_id, "tid", thread->thread_id,
		"start", (json_int_t)slow->frame.interval.start, "total", (json_int_t)length,
		"outside_regions",
		(json_int_t)(length > slow->in_regions ? length - slow->in_regions : 0), "regions");
}

static int slowest_first(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	int order = ORDER(count_in(b, "total"), count_in(a, "total"));

	return order ? order : ORDER(count_in(a, "start"), count_in(b, "start"));
}

static json_t *describe_timeline(const struct frame_report *report, const struct input *input)
{
	ARRAY(json_t *) frames = { 0 };
	json_t *regions = json_array(), *slowest = json_array();
	number_list order = rows_sorted(&report->shares, in_order, NULL);

	foreach (slow, report->slowest)
		memory_note(ARRAY_ADD(frames, describe_frame(report, slow)));
	foreach (number, order) {
		const struct region_share *share = map_at(&report->shares, *number);

		if (share->frame <= frames.count)
			json_array_append_new(
				share->frame
					? json_object_get(frames.items[share->frame - 1], "regions")
					: regions,
				describe_share(report, share));
	}
	ARRAY_SORT(frames, slowest_first);
	foreach (frame, frames)
		json_array_append_new(slowest, *frame);
	free(frames.items);
	free(order.items);

	json_t *timeline =
		json_pack("{s:o, s:o, s:s, s:o, s:I}", "file", document_string(input->name), "axis",
			  document_string(report->pairing.axis), "quality",
			  tare_quality_name(report->pairing.quality), "regions", regions, "frames",
			  (json_int_t)report->count);
	if (report->count)
		json_object_update_new(
			timeline,
			json_pack("{s:I, s:I, s:f, s:I, s:I}", "min", (json_int_t)report->min,
				  "median", (json_int_t)report->median, "mean",
				  (double)report->sum / (double)report->count, "p99",
				  (json_int_t)report->p99, "max", (json_int_t)report->max));
	json_object_set_new(timeline, "slowest", slowest);
	return timeline;
}

int view_frames(struct subject *subject)
{
	json_t *timelines = json_array();
	int error = 0;

	for (size_t i = 0; subject->profile.has_marks && !error && i < subject->input_count; i++) {
		struct frame_report report;

		error = frames_read(&report, &subject->profile, &subject->inputs[i],
				    subject->request->top ? subject->request->top : USUAL_FRAMES);
		if (!error && report.pairing.axis[0])
			json_array_append_new(timelines,
					      describe_timeline(&report, &subject->inputs[i]));
		if (!error && !report.count)
			profile_note(&subject->profile,
				     "'%s' has no frames; call tare_frame once in each.",
				     subject->inputs[i].name);
		frames_free(&report);
	}
	if (!error && !json_array_size(timelines) && subject->request->view == VIEW_FRAMES)
		error = pairing_fail_no_marks(subject->inputs);
	else if (!error && !json_array_size(timelines))
		profile_note(&subject->profile, "The program marked no regions or frames.");
	json_object_set_new(subject->document, "timelines", timelines);
	return error;
}
