/* A result for people. */
#include "write.h"

#include "base/table.h"

#include <inttypes.h>
#include <stdio.h>

/* Fixed, so that intervals line up though each is written by itself. */
#define VALUE_WIDTH 19

/* " [N]" if the event has a reason, which is then given once below. Gives `mark`. */
static const char *footnote_mark(char mark[NUMBER_BYTES], struct notes *reasons,
				 const struct event_result *event)
{
	mark[0] = '\0';
	notes_add(reasons, "%s", event->reason);
	for (size_t i = 0; i < reasons->sentences.count; i++)
		if (!strcmp(reasons->sentences.items[i], event->reason))
			snprintf(mark, NUMBER_BYTES, " [%u]", (unsigned)i + 1);
	return mark;
}

/* Frees them. */
static void put_footnotes(struct text *text, struct notes *reasons)
{
	text->has_failed |= reasons->has_failed;
	for (size_t i = 0; i < reasons->sentences.count; i++) {
		text_printf(text, "[%u] ", (unsigned)i + 1);
		table_add_note(text, false, NULL, reasons->sentences.items[i]);
	}
	notes_free(reasons);
}

struct region_table {
	struct table table;
	struct notes reasons;
	bool has_interpolation;
	bool has_per_cpu_counts;
};

static void add_number(struct region_table *rows, int64_t value, bool is_interpolated)
{
	char number[1 + NUMBER_BYTES] = "~";

	text_number(number + 1, value);
	table_add(&rows->table, value == TARE_NO_VALUE ? "-" : number + !is_interpolated);
	rows->has_interpolation |= is_interpolated && value != TARE_NO_VALUE;
}

static void add_region(struct region_table *rows, const struct region_result *region)
{
	struct ratios ratios = ratios_of(&region->counts);
	struct table *table = &rows->table;
	char number[NUMBER_BYTES];

	rows->has_per_cpu_counts |= region->is_per_cpu;
	foreach (event, region->counts) {
		bool is_first = event == region->counts.items;

		table_add(table, is_first ? region->name : "");
		table_add(table, is_first ? text_number(number, (int64_t)region->calls) : "");
		table_add(table, event->name);
		add_number(rows, event->value, false);
		add_number(rows, event->min, false);
		add_number(rows, event->calls.median,
			   event->calls.median_quality != event->quality);
		add_number(rows, event->calls.p99, event->calls.p99_quality != event->quality);
		add_number(rows, event->max, false);
		table_printf(table, CELL_LEFT, "%s%s", tare_quality_name(event->quality),
			     footnote_mark(number, &rows->reasons, event));
	}
	foreach (ratio, ratios) {
		const char *cells[] = { "", "", ratio->name, ratio_rounded(number, ratio),     "",
					"", "", "",	     tare_quality_name(ratio->quality) };

		for (size_t column = 0; column < ARRAY_COUNT(cells); column++)
			table_add(table, cells[column]);
	}
}

static void put_regions(struct text *text, const struct result *result)
{
	static const char *const statistics[] = { "total", "min", "median", "p99", "max" };
	struct region_table rows = { 0 };

	table_add_heading(&rows.table, "region", false);
	table_add_heading(&rows.table, "calls", true);
	table_add_heading(&rows.table, "event", false);
	for (size_t i = 0; i < ARRAY_COUNT(statistics); i++)
		table_add_heading(&rows.table, statistics[i], true);
	table_add_heading(&rows.table, "quality", false);
	foreach (region, result->regions)
		add_region(&rows, region);
	table_finish(&rows.table, text);
	if (rows.has_interpolation || rows.reasons.sentences.count || rows.has_per_cpu_counts)
		text_add(text, "\n");
	if (rows.has_per_cpu_counts)
		text_add(text, PER_CPU_NOTE "\n");
	if (rows.has_interpolation)
		text_add(text, "~ estimated from a histogram, to within 1/64\n");
	put_footnotes(text, &rows.reasons);
}

static void paint(const struct result_writer *writer, enum colour colour, int width,
		  const char *string)
{
	int slack = width - (int)strlen(string);

	text_printf(writer->text, "%*s", slack > 0 ? slack : 0, "");
	text_paint(writer->text, writer->has_colour ? colour : COLOUR_NONE, string);
}

/* Without the end of the line. */
static void put_event(const struct result_writer *writer, const struct counts *counts,
		      const struct event_result *event)
{
	char number[NUMBER_BYTES];
	size_t name_width = 0;

	foreach (other, *counts)
		name_width = strlen(other->name) > name_width ? strlen(other->name) : name_width;
	if (event->quality == TARE_INVALID)
		paint(writer, COLOUR_RED, VALUE_WIDTH, "not counted");
	else
		paint(writer, COLOUR_BOLD, VALUE_WIDTH, text_number(number, event->value));
	text_printf(writer->text, "  %-*s  ", (int)name_width, event->name);
	paint(writer, event->quality >= TARE_ESTIMATED ? COLOUR_YELLOW : COLOUR_DIM, 0,
	      tare_quality_name(event->quality));
}

static void put_interval(const struct result_writer *writer, const struct part *interval,
			 bool is_first)
{
	(void)is_first;
	foreach (event, interval->counts) {
		text_printf(writer->text, "%10.3f s", (double)interval->end_ns / 1e9);
		put_event(writer, &interval->counts, event);
		text_add(writer->text, "\n");
	}
}

static void put_part(const struct result_writer *writer, enum part_kind kind,
		     const struct part *part)
{
	struct text *text = writer->text;

	if (kind == PART_CPU) {
		text_printf(text, "CPU %u\n", part->cpu);
	} else {
		if (kind == PART_THREAD)
			text_printf(text, "Thread %d of process %d (", part->thread_id,
				    part->process_id);
		else
			text_printf(text, "Process %d (", part->process_id);
		text_add_visible(text, part->name);
		text_add(text, ")\n");
	}
	foreach (event, part->counts) {
		put_event(writer, &part->counts, event);
		text_add(text, "\n");
	}
	text_add(text, "\n");
}

static void put_parts(const struct result_writer *writer, const struct result *result)
{
	size_t length = writer->text->length;

	for (enum part_kind kind = PART_THREAD; kind < PART_KINDS; kind++) {
		/* The heading names an only CPU. */
		if (kind == PART_CPU && result->parts[kind].count == 1)
			continue;
		foreach (part, result->parts[kind])
			put_part(writer, kind, part);
	}
	if (writer->text->length > length)
		text_add(writer->text, "Total\n");
}

static void put_spread(struct text *text, const struct event_result *event)
{
	char min[NUMBER_BYTES], max[NUMBER_BYTES];

	if (event->min == event->max)
		text_add(text, "  (the same in every run)");
	else
		text_printf(text, "  (%s to %s, stddev %.1f)", text_number(min, event->min),
			    text_number(max, event->max), event->runs.stddev);
}

static void put_totals(const struct result_writer *writer, const struct result *result)
{
	struct ratios ratios = ratios_of(&result->totals);
	struct text *text = writer->text;
	struct notes reasons = { 0 };
	char number[NUMBER_BYTES];

	put_parts(writer, result);
	foreach (event, result->totals) {
		put_event(writer, &result->totals, event);
		text_add(text, footnote_mark(number, &reasons, event));
		if (result->run_count > 1 && event->quality != TARE_INVALID)
			put_spread(text, event);
		text_add(text, "\n");
	}
	text_add(text, ratios.count ? "\n" : "");
	foreach (ratio, ratios)
		text_printf(text, "%*s  %s (%s)%s\n", VALUE_WIDTH, ratio_rounded(number, ratio),
			    ratio->label, ratio->name,
			    ratio->quality == TARE_ESTIMATED ? "  estimated" : "");
	text_add(text, "\n");
	put_footnotes(text, &reasons);
}

static void put_heading(struct text *text, const struct result *result)
{
	text_printf(text, "\n%s '", result->is_of_regions ? "Regions of" : "Counts for");
	for (const char *const *word = result->command; *word; word++) {
		text_add_visible(text, *word);
		text_add(text, word[1] ? " " : "'");
	}
	if (!result->is_of_regions)
		text_printf(text, " on the %s backend", result->backend);
	if (result->parts[PART_CPU].count == 1)
		text_printf(text, ", on CPU %u", result->parts[PART_CPU].items->cpu);
	if (result->run_count > 1)
		text_printf(text, ", the mean of %u runs", result->run_count);
	text_add(text, ":\n\n");
}

static void put_result(const struct result_writer *writer, const struct result *result)
{
	struct text *text = writer->text;

	if (result->command)
		put_heading(text, result);
	if (!result->is_of_regions)
		put_totals(writer, result);
	else if (result->regions.count)
		put_regions(text, result);
	else if (!result->command)
		text_add(text, "No region was entered.\n");
	notes_write_text(text, &result->notes, "");
	if (result->ending && *result->ending)
		text_printf(text, "The program %s %s.\n",
			    result->signal > 0 ? "was ended by" : "crashed with", result->ending);
	else if (result->exit_status > 0)
		text_printf(text, "The program exited with status %" PRId64 ".\n",
			    result->exit_status);
}

const struct result_format result_as_text = { put_result, put_interval };
