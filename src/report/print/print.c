/* The head of a text report: what was recorded, its totals, its ranks; and the notes. */
#include "printer.h"

#include <stdarg.h>

#define MAX_LISTED_RANKS 32u
#define MAX_SHOWN_COLUMNS 4u /* of more events, only the chosen one is shown */
#define MAX_COMMAND_BYTES 200

void print_heading(struct printer *printer, const char *format, ...)
{
	struct text visible = { 0 };
	char heading[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(heading, sizeof(heading), format, arguments);
	va_end(arguments);
	text_add_visible(&visible, heading);
	text_add(printer->text, printer->text->length ? "\n" : "");
	output_paint(printer->text, &printer->request->output, COLOUR_BOLD, 0,
		     visible.length ? visible.data : "");
	text_add(printer->text, "\n");
	text_free(&visible);
}

void print_table(struct printer *printer)
{
	text_add(printer->text, printer->table.cells.count ? "\n" : "");
	table_finish(&printer->table, printer->text);
}

void cell_count(struct printer *printer, const json_t *value)
{
	char number[NUMBER_BYTES];
	double real = json_real_value(value);

	if (json_is_real(value) && real > -100 && real < 100)
		table_printf(&printer->table, CELL_RIGHT, "%.1f", real);
	else if (json_is_real(value) && real > -0x1p62 && real < 0x1p62)
		table_printf(&printer->table, CELL_RIGHT, "%s",
			     text_number(number, (int64_t)(real + (real < 0 ? -0.5 : 0.5))));
	else if (json_is_integer(value))
		table_printf(&printer->table, CELL_RIGHT, "%s",
			     text_number(number, json_integer_value(value)));
	else
		table_printf(&printer->table, CELL_RIGHT, "%s", value ? "-" : "");
}

void cell_share(struct printer *printer, const json_t *value)
{
	double sum = (double)count_in(json_array_get(printer->columns, printer->chosen), "value");
	double percent = sum > 0 ? 100 * json_number_value(value) / sum : 0;
	enum colour colour = printer->table.colour;

	if (!colour)
		printer->table.colour = percent >= 10  ? COLOUR_RED
					: percent >= 1 ? COLOUR_YELLOW
						       : COLOUR_DIM;
	if (percent > 0)
		table_printf(&printer->table, CELL_RIGHT, "%.2f%%", percent);
	else
		cell_blanks(printer, 1);
	printer->table.colour = colour;
}

void cell_taken(struct printer *printer, const json_t *object)
{
	int64_t executed = count_in(object, "executed"), taken = count_in(object, "taken");
	double percent = executed ? 100 * (double)taken / (double)executed : 0;

	/* Only always and never are shown as such. */
	if (taken && taken < executed)
		percent = percent > 99.9 ? 99.9 : percent < 0.1 ? 0.1 : percent;
	if (executed)
		table_printf(&printer->table, CELL_RIGHT, "%.1f%%", percent);
	else
		cell_count(printer, json_object_get(object, "executed") ? json_null() : NULL);
}

void cell_blanks(struct printer *printer, size_t count)
{
	while (count--)
		cell_count(printer, NULL);
}

void cell_titles(struct printer *printer, enum cell_kind kind, const char *titles)
{
	printer->table.colour = COLOUR_DIM;
	for (int length; *titles; titles += length + (titles[length] == ' ')) {
		length = (int)strcspn(titles, " ");
		table_printf(&printer->table, kind, "%.*s", length, titles);
	}
}

void cells_of_costs(struct printer *printer, const json_t *object, const char *key)
{
	const json_t *values = json_object_get(object, key);

	cell_share(printer, json_array_get(values, printer->chosen));
	for (size_t i = 0; i < printer->shown_count; i++)
		cell_count(printer, json_array_get(values, printer->first_shown + i));
}

void titles_of_costs(struct printer *printer)
{
	cell_titles(printer, CELL_RIGHT, "share");
	for (size_t i = 0; i < printer->shown_count; i++)
		table_printf(
			&printer->table, CELL_RIGHT, "%s",
			document_member(json_array_get(printer->columns, printer->first_shown + i),
					"name"));
}

static void cell_rank(struct printer *printer, const json_t *rank)
{
	if (json_is_integer(json_object_get(rank, "rank")))
		table_printf(&printer->table, CELL_LEFT, "rank %lld",
			     (long long)count_in(rank, "rank"));
	else
		table_printf(&printer->table, CELL_LEFT, "%s",
			     basename(document_member(rank, "file")));
}

void cells_of_spread(struct printer *printer, const json_t *object)
{
	const json_t *ranks = json_object_get(printer->document, "ranks");

	cell_count(printer, json_object_get(object, "min"));
	cell_count(printer, json_object_get(object, "mean"));
	cell_count(printer, json_object_get(object, "max"));
	if (count_in(object, "min") == count_in(object, "max"))
		cell_blanks(printer, 1);
	else
		cell_rank(printer, json_array_get(ranks, (size_t)count_in(object, "max_at")));
}

static bool has_estimate(const json_t *columns)
{
	json_t *column;
	size_t i;

	json_array_foreach (columns, i, column)
		if (ranks_quality_of(column) == TARE_ESTIMATED)
			return true;
	return false;
}

static void print_title(struct printer *printer)
{
	const json_t *document = printer->document;
	const char *mode = document_member(document, "mode"),
		   *backend = document_member(document, "backend");
	size_t rank_count = json_array_size(json_object_get(document, "ranks"));
	struct text title = { 0 }, command = { 0 };
	char number[NUMBER_BYTES];

	subject_add_command(&command, document);
	if (!strcmp(mode, "sampled"))
		text_printf(&title, "%s samples",
			    text_number(number, count_in(document, "samples")));
	else if (!strcmp(mode, "exact") && has_estimate(printer->columns))
		text_add(&title, "Profile");
	else
		text_add(&title, !strcmp(mode, "exact")	  ? "Exact profile"
				 : !strcmp(mode, "trace") ? "Trace"
				 : !strcmp(mode, "stat")  ? "Counts"
							  : "Timeline");
	if (command.length)
		text_printf(&title, " of '%.*s%s'", MAX_COMMAND_BYTES, command.data,
			    command.length > MAX_COMMAND_BYTES ? "..." : "");
	if (!strcmp(backend, "bts"))
		text_add(&title, " of raw BTS records");
	else if (backend[0])
		text_printf(&title, " on the %s backend", backend);
	if (rank_count)
		text_printf(&title, ", summed over %zu files", rank_count);
	if (count_in(document, "signal"))
		text_printf(&title, ", killed by signal %lld",
			    (long long)count_in(document, "signal"));
	print_heading(printer, "%s:", title.length ? title.data : "");
	text_free(&title);
	text_free(&command);
}

static void add_event_rows(struct printer *printer, const json_t *events)
{
	bool has_ranks = json_object_get(printer->document, "ranks");
	json_t *event;
	size_t i;

	if (has_ranks && json_array_size(events)) {
		cell_titles(printer, CELL_RIGHT, "sum");
		cell_blanks(printer, 2);
		cell_titles(printer, CELL_RIGHT, "min mean max");
		table_end_row(&printer->table);
	}
	json_array_foreach (events, i, event) {
		if (json_is_null(json_object_get(event, "value")))
			table_printf(&printer->table, CELL_RIGHT, "not counted");
		else
			cell_count(printer, json_object_get(event, "value"));
		table_printf(&printer->table, CELL_LEFT, "%s", document_member(event, "name"));
		table_printf(&printer->table, CELL_LEFT, "%s", document_member(event, "quality"));
		if (has_ranks)
			cells_of_spread(printer, event);
		if (document_member(event, "reason")[0])
			table_printf(&printer->table, CELL_LOOSE, "(%s)",
				     document_member(event, "reason"));
		table_end_row(&printer->table);
	}
}

static void print_ranks(struct printer *printer)
{
	const json_t *ranks = json_object_get(printer->document, "ranks");
	const json_t *events = json_object_get(printer->document, "events");
	json_t *rank, *event;
	size_t i, k;

	if (!ranks ||
	    (json_array_size(ranks) > MAX_LISTED_RANKS && printer->request->top != UINT32_MAX))
		return;
	json_array_foreach (events, k, event)
		cell_titles(printer, CELL_RIGHT, document_member(event, "name"));
	cell_titles(printer, CELL_RIGHT, "rank");
	cell_titles(printer, CELL_LEFT, "host file");
	table_end_row(&printer->table);
	json_array_foreach (ranks, i, rank) {
		json_array_foreach (events, k, event) {
			const json_t *own = find_named(json_object_get(rank, "events"),
						       document_member(event, "name"));

			cell_count(printer, own ? json_object_get(own, "value") : json_null());
		}
		cell_count(printer, json_object_get(rank, "rank"));
		table_printf(&printer->table, CELL_LEFT, "%s", document_member(rank, "host"));
		table_printf(&printer->table, CELL_LEFT, "%s", document_member(rank, "file"));
		table_end_row(&printer->table);
	}
	print_table(printer);
}

static void print_regions(struct printer *printer)
{
	char number[NUMBER_BYTES];
	json_t *region;
	size_t i;

	json_array_foreach (json_object_get(printer->document, "regions"), i, region) {
		print_heading(printer, "Region '%s', %s call%s:", document_member(region, "name"),
			      text_number(number, count_in(region, "calls")),
			      count_in(region, "calls") == 1 ? "" : "s");
		add_event_rows(printer, json_object_get(region, "events"));
		print_table(printer);
	}
}

static void print_view(struct printer *printer)
{
	static void (*const views[])(struct printer *) = {
		[VIEW_FUNCTIONS] = print_functions,	[VIEW_LINES] = print_lines,
		[VIEW_CALLERS] = print_callers,		[VIEW_SOURCE] = print_annotations,
		[VIEW_DISASSEMBLY] = print_annotations, [VIEW_BRANCHES] = print_branches,
		[VIEW_FRAMES] = print_timelines,
	};
	const json_t *document = printer->document;

	print_title(printer);
	/* A timeline has only what lies inside regions, and so no totals. */
	if (strcmp(document_member(document, "mode"), "timeline") != 0)
		add_event_rows(printer, json_object_get(document, "events"));
	print_table(printer);
	print_ranks(printer);
	print_regions(printer);
	if (json_object_get(document, "timelines"))
		print_timelines(printer);
	else if (printer->columns)
		views[printer->request->view](printer);
}

void print_document(struct text *text, const json_t *document, const struct report_request *request)
{
	struct printer printer = {
		text, request, document, .columns = json_object_get(document, "columns"),
		.table = { .has_colour = output_has_colour(&request->output), .indent = 2 }
	};
	json_t *item;
	size_t i;

	json_array_foreach (printer.columns, i, item)
		if (!strcmp(document_member(item, "name"), document_member(document, "event")))
			printer.chosen = i;
	printer.shown_count = json_array_size(printer.columns);
	if (printer.shown_count > MAX_SHOWN_COLUMNS) {
		printer.first_shown = printer.chosen;
		printer.shown_count = 1;
	}
	if (request->view == VIEW_DIFFERENCE)
		print_differences(&printer);
	else
		print_view(&printer);
	json_array_foreach (json_object_get(document, "notes"), i, item) {
		text_add(text, i ? "" : "\n");
		output_paint(text, &request->output, COLOUR_YELLOW, 0, "Note: ");
		text_add_visible(text, json_is_string(item) ? json_string_value(item) : "");
		text_add(text, "\n");
	}
}
