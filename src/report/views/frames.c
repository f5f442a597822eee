/* The regions of a timeline, and its slowest frames. */
#include "views.h"

#include "report/profile/frames.h"

#include <inttypes.h>

#define USUAL_FRAMES 5u
#define NS_PER_MS 1e6

/* Rows of the report's `shares`, the greatest first. */
struct shares {
	const uint32_t *items;
	size_t count;
};

struct shown_frame {
	struct frame frame;
	uint64_t total, outside_regions;
	struct shares regions;
};

/* Of one file. */
struct timeline {
	const char *file;
	struct frame_report report;
	number_list order; /* of all shares */
	struct shares regions;
	ARRAY(struct shown_frame) slowest;
};

/* By frame, and then the greatest first. */
static int in_order(const void *left, const void *right, const void *context)
{
	const struct region_share *a = left, *b = right;

	(void)context;
	return a->frame != b->frame ? ORDER(a->frame, b->frame) : ORDER(b->total, a->total);
}

static int slowest_first(const void *left, const void *right)
{
	const struct shown_frame *a = left, *b = right;

	return a->total != b->total ? ORDER(b->total, a->total)
				    : ORDER(a->frame.interval.start, b->frame.interval.start);
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static void arrange(struct timeline *timeline)
{
	const struct frame_report *report = &timeline->report;

	foreach (slow, report->slowest) {
		struct shown_frame frame = { slow->frame,
					     .total = interval_length(slow->frame.interval) };

		frame.outside_regions = excess(frame.total, slow->in_regions);
		memory_note(ARRAY_ADD(timeline->slowest, frame));
	}
	timeline->order = rows_sorted(&report->shares, in_order, NULL);
	foreach (number, timeline->order) {
		const struct region_share *share = map_at(&report->shares, *number);

		if (share->frame > timeline->slowest.count)
			break;

		struct shares *shares =
			share->frame == WHOLE_RUN
				? &timeline->regions
				: &timeline->slowest.items[share->frame - 1].regions;
		if (!shares->count++)
			shares->items = number;
	}
	ARRAY_SORT(timeline->slowest, slowest_first);
}

/* These two are for a report that has frames. */
static double mean_frame(const struct frame_report *report)
{
	return (double)report->sum / (double)report->count;
}

static double mean_per_frame(const struct frame_report *report, const struct region_share *share)
{
	const struct region_share *all = map_peek(&report->shares, ALL_FRAMES, share->region);

	return (double)all->total / (double)report->count;
}

static void write_regions(struct json *json, const struct frame_report *report,
			  struct shares shares)
{
	json_open_array(json, "regions");
	foreach (number, shares) {
		const struct region_share *share = map_at(&report->shares, *number);

		json_open_row(json, NULL);
		json_put_string(json, "name", pairing_region_name(&report->pairing, share->region));
		json_put_count(json, "calls", (int64_t)share->calls);
		json_put_count(json, "total", (int64_t)share->total);
		json_put_count(json, "self", (int64_t)excess(share->gross, share->inner));
		if (report->count)
			json_put_real(json, "mean_per_frame", mean_per_frame(report, share));
		json_close(json);
	}
	json_close(json);
}

static void write_frame(struct json *json, const struct frame_report *report,
			const struct shown_frame *shown)
{
	const struct walk *walk = &report->pairing.walk;
	const struct walk_thread *thread = walk_thread(walk, shown->frame.thread);

	json_open_object(json, NULL);
	json_put_count(json, "number", (int64_t)shown->frame.number);
	json_put_count(json, "pid", walk_space(walk, thread->space)->space.process_id);
	json_put_count(json, "tid", thread->thread_id);
	json_put_count(json, "start", shown->frame.interval.start);
	json_put_count(json, "total", (int64_t)shown->total);
	json_put_count(json, "outside_regions", (int64_t)shown->outside_regions);
	write_regions(json, report, shown->regions);
	json_close(json);
}

static void write_timeline(struct printer *printer, const struct timeline *timeline)
{
	const struct frame_report *report = &timeline->report;
	struct json *json = printer->json;

	json_open_object(json, NULL);
	json_put_string(json, "file", timeline->file);
	json_put_string(json, "axis", report->pairing.axis);
	json_put_string(json, "quality", tare_quality_name(report->pairing.quality));
	write_regions(json, report, timeline->regions);
	json_put_count(json, "frames", (int64_t)report->count);
	if (report->count) {
		json_put_count(json, "min", (int64_t)report->min);
		json_put_count(json, "median", (int64_t)report->median);
		json_put_real(json, "mean", mean_frame(report));
		json_put_count(json, "p99", (int64_t)report->p99);
		json_put_count(json, "max", (int64_t)report->max);
	}
	json_open_array(json, "slowest");
	foreach (frame, timeline->slowest)
		write_frame(json, report, frame);
	json_close(json);
	json_close(json);
}

/* A long double holds each count exactly, and a mean too. */
static const char *length_of(char buffer[NUMBER_BYTES], const struct frame_report *report,
			     long double length)
{
	if (!report->pairing.is_time)
		return text_number(buffer,
				   length < INT64_MAX ? (int64_t)(length + 0.5) : INT64_MAX);
	snprintf(buffer, NUMBER_BYTES, "%.3f", (double)length / NS_PER_MS);
	return buffer;
}

static void cell_length(struct printer *printer, const struct frame_report *report,
			long double length)
{
	char buffer[NUMBER_BYTES];

	cell_printf(printer, CELL_RIGHT, "%s", length_of(buffer, report, length));
}

static void add_region_rows(struct printer *printer, const struct frame_report *report,
			    struct shares shares)
{
	cell_titles(printer, CELL_RIGHT,
		    report->count ? "total self mean/frame calls" : "total self calls");
	cell_titles(printer, CELL_LOOSE, "region");
	table_end_row(&printer->table);
	foreach (number, shares) {
		const struct region_share *share = map_at(&report->shares, *number);

		cell_length(printer, report, share->total);
		cell_length(printer, report, excess(share->gross, share->inner));
		if (report->count)
			cell_length(printer, report, mean_per_frame(report, share));
		cell_count(printer, (int64_t)share->calls);
		cell_printf(printer, CELL_LOOSE, "%s",
			    or_empty(pairing_region_name(&report->pairing, share->region)));
		table_end_row(&printer->table);
	}
}

static void print_frames(struct printer *printer, const struct timeline *timeline, const char *unit)
{
	const struct frame_report *report = &timeline->report;
	char number[NUMBER_BYTES];

	print_heading(printer, "%s frames, in %s:", text_number(number, (int64_t)report->count),
		      unit);
	cell_titles(printer, CELL_RIGHT, "min median mean p99 max");
	table_end_row(&printer->table);
	cell_length(printer, report, report->min);
	cell_length(printer, report, report->median);
	cell_length(printer, report, mean_frame(report));
	cell_length(printer, report, report->p99);
	cell_length(printer, report, report->max);
	print_table(printer);
	foreach (shown, timeline->slowest) {
		print_heading(printer, "Frame %" PRIu64 " took %s %s:", shown->frame.number,
			      length_of(number, report, shown->total), unit);
		add_region_rows(printer, report, shown->regions);
		cell_blanks(printer, 1);
		cell_length(printer, report, shown->outside_regions);
		cell_blanks(printer, 2);
		cell_printf(printer, CELL_LOOSE, "(in no region)");
		print_table(printer);
	}
}

static void print_timeline(struct printer *printer, const struct timeline *timeline)
{
	const struct frame_report *report = &timeline->report;
	const char *unit = report->pairing.is_time ? "ms" : report->pairing.axis;

	print_heading(printer, "Regions of '%s', in %s (%s):", timeline->file, unit,
		      tare_quality_name(report->pairing.quality));
	add_region_rows(printer, report, timeline->regions);
	print_table(printer);
	if (report->count)
		print_frames(printer, timeline, unit);
}

static int put_file(struct printer *printer, const struct input *input, bool *has_any)
{
	struct timeline timeline = { .file = input->name };
	int error = frames_read(&timeline.report, printer->profile, input,
				printer->request->top ? printer->request->top : USUAL_FRAMES);

	if (!error && timeline.report.pairing.axis[0]) {
		arrange(&timeline);
		(printer->json ? write_timeline : print_timeline)(printer, &timeline);
		*has_any = true;
	}
	if (!error && !timeline.report.count)
		profile_note(printer->profile, "'%s' has no frames; call tare_frame once in each.",
			     input->name);
	frames_free(&timeline.report);
	free(timeline.order.items);
	free(timeline.slowest.items);
	return error;
}

int view_frames(struct printer *printer)
{
	const struct subject *subject = printer->subject;
	bool has_any = false;
	int error = 0;

	if (printer->json)
		json_open_array(printer->json, "timelines");
	for (size_t i = 0; subject->profile.has_marks && !error && i < subject->input_count; i++)
		error = put_file(printer, &subject->inputs[i], &has_any);
	if (printer->json)
		json_close(printer->json);
	if (error || has_any)
		return error;
	if (printer->request->view == VIEW_FRAMES)
		return pairing_fail_no_marks(subject->inputs);
	profile_note(printer->profile, "The program marked no regions or frames.");
	return 0;
}
