/* Regions and frames as text. */
#include "printer.h"

#include <inttypes.h>

#define NS_PER_MS 1e6

static const char *length_of(char buffer[NUMBER_BYTES], const json_t *timeline, const json_t *value)
{
	double length = json_number_value(value);

	if (!value)
		return "";
	if (strcmp(document_member(timeline, "axis"), "time") != 0)
		return text_number(buffer, json_is_integer(value) ? json_integer_value(value)
					   : length < 0x1p62	  ? (int64_t)(length + 0.5)
								  : INT64_MAX);
	snprintf(buffer, NUMBER_BYTES, "%.3f", length / NS_PER_MS);
	return buffer;
}

static void cell_length(struct printer *printer, const json_t *timeline, const json_t *value)
{
	char buffer[NUMBER_BYTES];

	table_printf(&printer->table, CELL_RIGHT, "%s", length_of(buffer, timeline, value));
}

static void add_region_rows(struct printer *printer, const json_t *timeline, const json_t *regions)
{
	json_t *region;
	size_t i;

	cell_titles(printer, CELL_RIGHT, "total self");
	table_printf(&printer->table, CELL_RIGHT, "%s",
		     count_in(timeline, "frames") ? "mean/frame" : "");
	cell_titles(printer, CELL_RIGHT, "calls");
	cell_titles(printer, CELL_LOOSE, "region");
	table_end_row(&printer->table);
	json_array_foreach (regions, i, region) {
		cell_length(printer, timeline, json_object_get(region, "total"));
		cell_length(printer, timeline, json_object_get(region, "self"));
		cell_length(printer, timeline, json_object_get(region, "mean_per_frame"));
		cell_count(printer, json_object_get(region, "calls"));
		table_printf(&printer->table, CELL_LOOSE, "%s", document_member(region, "name"));
		table_end_row(&printer->table);
	}
}

static void print_frames(struct printer *printer, const json_t *timeline, const char *unit)
{
	static const char *const statistics[] = { "min", "median", "mean", "p99", "max" };
	char number[NUMBER_BYTES];
	json_t *frame;
	size_t i;

	print_heading(printer,
		      "%s frames, in %s:", text_number(number, count_in(timeline, "frames")), unit);
	for (i = 0; i < ARRAY_COUNT(statistics); i++)
		cell_titles(printer, CELL_RIGHT, statistics[i]);
	table_end_row(&printer->table);
	for (i = 0; i < ARRAY_COUNT(statistics); i++)
		cell_length(printer, timeline, json_object_get(timeline, statistics[i]));
	print_table(printer);
	json_array_foreach (json_object_get(timeline, "slowest"), i, frame) {
		print_heading(printer, "Frame %" PRId64 " took %s %s:", count_in(frame, "number"),
			      length_of(number, timeline, json_object_get(frame, "total")), unit);
		add_region_rows(printer, timeline, json_object_get(frame, "regions"));
		cell_blanks(printer, 1);
		cell_length(printer, timeline, json_object_get(frame, "outside_regions"));
		cell_blanks(printer, 2);
		table_printf(&printer->table, CELL_LOOSE, "(in no region)");
		print_table(printer);
	}
}

void print_timelines(struct printer *printer)
{
	json_t *timeline;
	size_t i;

	json_array_foreach (json_object_get(printer->document, "timelines"), i, timeline) {
		const char *axis = document_member(timeline, "axis");
		const char *unit = strcmp(axis, "time") != 0 ? axis : "ms";

		print_heading(printer,
			      "Regions of '%s', in %s (%s):", document_member(timeline, "file"),
			      unit, document_member(timeline, "quality"));
		add_region_rows(printer, timeline, json_object_get(timeline, "regions"));
		print_table(printer);
		if (count_in(timeline, "frames"))
			print_frames(printer, timeline, unit);
	}
}
