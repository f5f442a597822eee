/* Results for people, as plain text or Markdown. */
#include "report.h"

#include "base/table.h"

#define BAR_LEVELS 8u
#define BAR_BYTES 3u

struct view {
	const tare_bench *bench;
	bool has_bytes, has_items;
	struct table table;
};

static void add_histogram(struct table *table, const struct row *row)
{
	char bars[ROW_BINS * BAR_BYTES + 1] = "";
	size_t length = 0;
	uint32_t tallest = 1;

	for (uint32_t bin = 0; bin < ROW_BINS; bin++)
		tallest = row->histogram[bin] > tallest ? row->histogram[bin] : tallest;
	for (uint32_t bin = 0; bin < ROW_BINS && row->time.count; bin++) {
		uint32_t level = (row->histogram[bin] * BAR_LEVELS + tallest - 1) / tallest;

		/* U+2581 to U+2588 are blocks from one eighth to full height. */
		length += (size_t)snprintf(bars + length, sizeof(bars) - length,
					   level ? "\xe2\x96%c" : " ", 0x80 + level);
	}
	table_add(table, bars);
}

static void add_estimate(struct table *table, bool is_estimate, const char *number)
{
	table_printf(table, CELL_RIGHT, "%s%s", is_estimate ? "~" : "", number);
}

static void add_events(struct table *table, const struct row *row, uint32_t count)
{
	bool has_estimate = false;
	char number[NUMBER_BYTES];

	for (uint32_t i = 0; i < count; i++) {
		const struct benchmark_event *event = &row->events[i];

		has_estimate |= event->quality == TARE_ESTIMATED;
		add_estimate(table, event->quality == TARE_ESTIMATED,
			     i == ROW_CYCLES && event->value < 100
				     ? numbers_fixed(number, event->value, 2, "")
				     : numbers_count(number, event->value));
		if (i == ROW_INSTRUCTIONS)
			add_estimate(table, has_estimate && is_number(row_ipc(row)),
				     numbers_fixed(number, row_ipc(row), 2, ""));
	}
}

static void add_headings(struct view *view)
{
	const struct row *blank = &view->bench->blank;
	struct table *table = &view->table;

	table_add_heading(table, "benchmark", false);
	table_add_heading(table, "median", true);
	table_add_heading(table, "+-", true);
	table_add_heading(table, "min", true);
	for (uint32_t i = 0; i < blank->event_count; i++) {
		table_add_heading(table, blank->events[i].name, true);
		if (i == ROW_INSTRUCTIONS)
			table_add_heading(table, "IPC", true);
	}
	if (view->has_bytes)
		table_add_heading(table, "bytes", true);
	if (view->has_items)
		table_add_heading(table, "items", true);
	table_add_heading(table, "kept", true);
	table_add_heading(table, "histogram", false);
	table_add_heading(table, "status", false);
}

static void add_row(struct view *view, const struct row *row)
{
	const tare_statistics *time = &row->time;
	double median_ns = time->count ? time->median : NO_NUMBER;
	bool is_too_short = row->flags & TARE_BENCH_EMPTY || row_is_hidden(row);
	double reach = is_too_short ? NO_NUMBER : (time->high - time->low) / 2 / median_ns;
	struct table *table = &view->table;
	char cell[NUMBER_BYTES];

	table_add(table, row->name);
	table_add(table, numbers_time(cell, median_ns));
	table_add(table, numbers_fixed(cell, 100 * reach, 1, "%"));
	table_add(table, numbers_time(cell, time->count ? time->min : NO_NUMBER));
	add_events(table, row, view->bench->blank.event_count);
	if (view->has_bytes)
		table_add(table, numbers_rate(cell, row_per_second(row, row->bytes), "B/s"));
	if (view->has_items)
		table_add(table, numbers_rate(cell, row_per_second(row, row->items), "/s"));
	snprintf(cell, sizeof(cell), "%u/%u", time->count, time->count + row_set_aside(row));
	table_add(table, time->count ? cell : "-");
	add_histogram(table, row);
	table_add(table, row_status(row));
}

static void add_legend(struct text *text, const struct view *view, const struct row *first)
{
	const tare_bench *bench = view->bench;
	const char *backend = bench->blank.events[ROW_INSTRUCTIONS].backend;
	char line[256], rate[NUMBER_BYTES];

	snprintf(line, sizeof(line),
		 "Per call. Timed by %s%s%s. ~ is estimated, with the core at %s.",
		 bench->settings.uses_all_methods ? "each method" : method_names[first->method],
		 *backend ? "; counted by " : "", backend,
		 numbers_rate(rate, first->time.count ? first->core_hz : bench->clocks.core_hz,
			      "Hz"));
	table_add_note(text, view->table.is_markdown, NULL, line);
}

static void put_results(struct text *text, struct view *view, const struct row *first)
{
	const struct row *row;

	for (uint32_t i = 0; (row = bench_next_row(view->bench, &i));) {
		view->has_bytes |= row->bytes != 0;
		view->has_items |= row->items != 0;
	}
	add_headings(view);
	for (uint32_t i = 0; (row = bench_next_row(view->bench, &i));)
		add_row(view, row);
	table_finish(&view->table, text);
	text_add(text, "\n");
	add_legend(text, view, first);
	for (uint32_t i = 0; (row = bench_next_row(view->bench, &i));) {
		struct notes notes = { 0 };

		bench_note_row(&notes, view->bench, row);
		foreach (note, notes.sentences)
			table_add_note(text, view->table.is_markdown, row->name, *note);
		text->has_failed |= notes.has_failed;
		notes_free(&notes);
	}
}

static void put_methods(struct text *text, const struct clocks *clocks, bool is_markdown)
{
	struct table table = { .is_markdown = is_markdown };
	char cell[NUMBER_BYTES];

	table_add_heading(&table, "method", false);
	table_add_heading(&table, "overhead", true);
	table_add_heading(&table, "jitter", true);
	table_add_heading(&table, "status", false);
	for (enum method i = 0; i < METHODS; i++) {
		const tare_bench_method *method = &clocks->methods[i];

		table_add(&table, method->name);
		table_add(&table, numbers_time(cell, method->overhead_ns));
		table_add(&table, numbers_time(cell, method->jitter_ns));
		table_add(&table, !method->is_available ? "not on this machine"
				  : method->is_stable	? "stable"
							: "unstable");
	}
	table_finish(&table, text);
	text_printf(text,
		    clocks->methods[clocks->best].is_stable
			    ? "\nThe fastest stable method is %s.\n"
			    : "\nNo method is stable; %s is used.\n",
		    method_names[clocks->best]);
}

void bench_report_table(struct text *text, const tare_bench *bench, bool is_markdown)
{
	struct view view = { bench, .table.is_markdown = is_markdown };
	uint32_t index = 0;
	const struct row *first = bench_next_row(bench, &index);

	if (first)
		put_results(text, &view, first);
	if (bench->settings.uses_all_methods) {
		text_add(text, first ? "\n" : "");
		put_methods(text, &bench->clocks, is_markdown);
	} else if (!first) {
		text_add(text, "Nothing was measured.\n");
	}
}
