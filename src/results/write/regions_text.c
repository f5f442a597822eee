/* The table of regions, for people. */
#include "results/results.h"

#include "base/table.h"

#include <stdio.h>
#include <string.h>

enum column {
	REGION,
	CALLS,
	EVENT,
	TOTAL,
	MIN,
	MEDIAN,
	P99,
	MAX,
	QUALITY,
	COLUMNS
};

#define MAX_NOTES 16u

struct layout {
	struct table table;
	const char *notes[MAX_NOTES];
	uint32_t note_count;
	bool has_interpolation;
	bool has_per_cpu_counts;
};

static void put_row(struct layout *layout, const char *const cells[COLUMNS])
{
	for (uint32_t column = 0; column < COLUMNS; column++)
		table_add(&layout->table, cells[column]);
}

/* Gives the note's number, or 0 if there are too many. */
static uint32_t add_note(struct layout *layout, const char *reason)
{
	uint32_t i = 0;

	while (i < layout->note_count && strcmp(layout->notes[i], reason) != 0)
		i++;
	if (i == layout->note_count && i < MAX_NOTES)
		layout->notes[layout->note_count++] = reason;
	return i < MAX_NOTES ? i + 1 : 0;
}

static const char *number_cell(struct layout *layout, char buffer[NUMBER_BYTES + 1], int64_t value,
			       bool is_interpolated)
{
	if (value == TARE_NO_VALUE)
		return "-";
	layout->has_interpolation |= is_interpolated;
	buffer[0] = '~';
	text_number(buffer + 1, value);
	return buffer + !is_interpolated;
}

static void put_event(struct layout *layout, const struct region_result *region, uint32_t index)
{
	const struct event_result *event = &region->events[index];
	char numbers[COLUMNS][NUMBER_BYTES + 1];
	uint32_t note = event->reason[0] ? add_note(layout, event->reason) : 0;

	if (note)
		snprintf(numbers[QUALITY], NUMBER_BYTES, "%s [%u]",
			 tare_quality_name(event->quality), note);

	const char *const cells[COLUMNS] = {
		index ? "" : region->name,
		index ? "" : text_number(numbers[CALLS], (int64_t)region->calls),
		event->name,
		number_cell(layout, numbers[TOTAL], event->value, false),
		number_cell(layout, numbers[MIN], event->min, false),
		number_cell(layout, numbers[MEDIAN], event->median,
			    event->median_quality != event->quality),
		number_cell(layout, numbers[P99], event->p99, event->p99_quality != event->quality),
		number_cell(layout, numbers[MAX], event->max, false),
		note ? numbers[QUALITY] : tare_quality_name(event->quality),
	};
	put_row(layout, cells);
}

static void put_rows(struct layout *layout, const struct report *report)
{
	static const char *const header[COLUMNS] = { "region", "calls", "event", "total",  "min",
						     "median", "p99",	"max",	 "quality" };
	struct ratio ratios[MAX_RATIOS];
	char number[NUMBER_BYTES];

	for (uint32_t column = 0; column < COLUMNS; column++)
		table_add_heading(&layout->table, header[column],
				  column != REGION && column != EVENT && column != QUALITY);
	for (const struct region_result *region = report->regions; region; region = region->next) {
		uint32_t ratio_count = ratios_find(region->events, region->event_count, ratios);

		layout->has_per_cpu_counts |= region_is_per_cpu(region);
		for (uint32_t i = 0; i < region->event_count; i++)
			put_event(layout, region, i);
		for (uint32_t i = 0; i < ratio_count; i++)
			put_row(layout,
				(const char *const[COLUMNS]){
					"", "", ratios[i].name, ratio_rounded(number, &ratios[i]),
					"", "", "", "", tare_quality_name(ratios[i].quality) });
	}
}

void report_write_text(struct text *text, const struct report *report)
{
	struct layout layout = { 0 };

	if (!report->regions) {
		text_add(text, "No region was entered.\n");
		return;
	}
	put_rows(&layout, report);
	table_finish(&layout.table, text);
	if (layout.has_interpolation || layout.note_count || layout.has_per_cpu_counts)
		text_add(text, "\n");
	if (layout.has_per_cpu_counts)
		text_add(text, PER_CPU_NOTE "\n");
	if (layout.has_interpolation)
		text_add(text, "~ estimated from a histogram, to within 1/64\n");
	for (uint32_t i = 0; i < layout.note_count; i++)
		text_printf(text, "[%u] %s\n", i + 1, layout.notes[i]);
}
