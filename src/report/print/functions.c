/* Functions as text: the top ones, callers and callees, and differences. */
#include "printer.h"

#include <inttypes.h>

static void cell_function(struct printer *printer, const json_t *function)
{
	table_printf(&printer->table, CELL_LEFT, "%s", document_member(function, "module"));
	table_printf(&printer->table, CELL_LOOSE, "%s%s%s", document_member(function, "name"),
		     json_object_get(function, "is_inlined") ? " (inlined)" : "",
		     json_object_get(function, "is_recursive") ? " (recursive)" : "");
}

bool any_has(const json_t *rows, const char *key)
{
	json_t *row;
	size_t i;

	json_array_foreach (rows, i, row)
		if (json_is_integer(json_object_get(row, key)))
			return true;
	return false;
}

static bool column_has_rough_totals(const json_t *column)
{
	const char *quality = document_member(column, "total_quality");

	return quality[0] && strcmp(quality, document_member(column, "quality")) != 0;
}

bool has_rough_totals(const struct printer *printer)
{
	return column_has_rough_totals(json_array_get(printer->columns, printer->chosen));
}

static void print_threads(struct printer *printer)
{
	const json_t *threads = json_object_get(printer->document, "threads");
	json_t *thread;
	size_t i;

	if (json_array_size(threads) < 2 || json_object_get(printer->document, "ranks"))
		return;
	cell_titles(printer, CELL_RIGHT, "share");
	cell_titles(printer, CELL_RIGHT, document_member(printer->document, "event"));
	cell_titles(printer, CELL_RIGHT, "process thread");
	table_end_row(&printer->table);
	json_array_foreach (threads, i, thread) {
		cell_share(printer, json_object_get(thread, "self"));
		cell_count(printer, json_object_get(thread, "self"));
		table_printf(&printer->table, CELL_RIGHT, "%" PRId64, count_in(thread, "pid"));
		table_printf(&printer->table, CELL_RIGHT, "%" PRId64, count_in(thread, "tid"));
		table_printf(&printer->table, CELL_LOOSE, "%s", document_member(thread, "name"));
		table_end_row(&printer->table);
	}
	print_table(printer);
}

static void print_function_heading(struct printer *printer, size_t shown)
{
	const json_t *column = json_array_get(printer->columns, printer->chosen);
	int64_t count = count_in(printer->document, "function_count");
	bool by_total = printer->request->sorts_by_total;
	char number[NUMBER_BYTES], how_many[2 * NUMBER_BYTES] = "Functions";

	if ((int64_t)shown < count)
		snprintf(how_many, sizeof(how_many), "The top %zu of %s functions", shown,
			 text_number(number, count));
	if (!count)
		print_heading(printer,
			      column ? "No function has any cost." : "No cost was recorded.");
	else
		print_heading(printer, "%s, by %s %s (%s%s):", how_many, by_total ? "total" : "own",
			      document_member(column, "name"),
			      document_member(column, by_total ? "total_quality" : "quality"),
			      !by_total && has_rough_totals(printer) ? "; totals estimated" : "");
}

void print_functions(struct printer *printer)
{
	const json_t *functions = json_object_get(printer->document, "functions");
	bool has_totals = any_has(functions, "total"), has_calls = any_has(functions, "calls");
	bool has_ranks = json_object_get(printer->document, "ranks");
	json_t *function;
	size_t i;

	print_threads(printer);
	print_function_heading(printer, json_array_size(functions));
	if (!json_array_size(functions))
		return;
	titles_of_costs(printer);
	cell_titles(printer, CELL_RIGHT, has_totals ? "share total" : "");
	cell_titles(printer, CELL_RIGHT, has_ranks ? "min mean max" : "");
	cell_blanks(printer, has_ranks);
	cell_titles(printer, CELL_RIGHT, has_calls ? "calls" : "");
	cell_titles(printer, CELL_LEFT, "module function");
	table_end_row(&printer->table);
	json_array_foreach (functions, i, function) {
		cells_of_costs(printer, function, "self_values");
		if (has_totals) {
			cell_share(printer, json_object_get(function, "total"));
			cell_count(printer, json_object_get(function, "total"));
		}
		if (has_ranks)
			cells_of_spread(printer, function);
		if (has_calls)
			cell_count(printer, json_object_get(function, "calls"));
		cell_function(printer, function);
		table_end_row(&printer->table);
	}
	print_table(printer);
}

static void add_arc_row(struct printer *printer, const char *role, const json_t *arc,
			const char *key)
{
	table_printf(&printer->table, CELL_LEFT, "%s", role);
	if (json_is_true(json_object_get(printer->document, "has_call_paths")))
		cells_of_costs(printer, arc, key);
	cell_count(printer, strcmp(key, "self_values") != 0 ? json_object_get(arc, "calls") : NULL);
	cell_function(printer, arc);
	table_end_row(&printer->table);
}

void print_callers(struct printer *printer)
{
	bool has_paths = json_is_true(json_object_get(printer->document, "has_call_paths"));
	json_t *function, *arc;
	size_t i, k;

	json_array_foreach (json_object_get(printer->document, "functions"), i, function) {
		print_heading(printer,
			      "Callers and callees of %s%s:", document_member(function, "name"),
			      has_rough_totals(printer) ? " (totals estimated)" : "");
		cell_blanks(printer, 1);
		if (has_paths)
			titles_of_costs(printer);
		cell_titles(printer, CELL_RIGHT, "calls");
		cell_titles(printer, CELL_LEFT, "module function");
		table_end_row(&printer->table);
		json_array_foreach (json_object_get(function, "callers"), k, arc)
			add_arc_row(printer, "called by", arc, "total_values");
		printer->table.colour = COLOUR_BOLD;
		add_arc_row(printer, "total", function, "total_values");
		if (has_paths)
			add_arc_row(printer, "self", function, "self_values");
		json_array_foreach (json_object_get(function, "callees"), k, arc)
			add_arc_row(printer, "calls", arc, "total_values");
		print_table(printer);
	}
}

static void add_change_row(struct printer *printer, const json_t *before, const json_t *after,
			   const char *name)
{
	int64_t old_value = json_integer_value(before), change;
	char number[NUMBER_BYTES];

	cell_count(printer, before ? before : json_null());
	cell_count(printer, after ? after : json_null());
	if (json_is_integer(before) && json_is_integer(after) &&
	    !__builtin_sub_overflow((int64_t)json_integer_value(after), old_value, &change)) {
		printer->table.colour = change > 0 ? COLOUR_RED
					: change   ? COLOUR_GREEN
						   : COLOUR_NONE;
		table_printf(&printer->table, CELL_RIGHT, "%s%s", change > 0 ? "+" : "",
			     text_number(number, change));
		if (old_value > 0 && change)
			table_printf(&printer->table, CELL_RIGHT, "%+.2f%%",
				     100 * (double)change / (double)old_value);
		else
			table_printf(&printer->table, CELL_RIGHT, "%s",
				     change && !old_value ? "new" : "");
		printer->table.colour = COLOUR_NONE;
	} else {
		cell_blanks(printer, 2);
	}
	table_printf(&printer->table, CELL_LOOSE, "%s", name);
	table_end_row(&printer->table);
}

static void add_change_titles(struct printer *printer)
{
	cell_titles(printer, CELL_RIGHT, "old new change");
	table_end_row(&printer->table);
}

/* A change is no better than the worse of its ends. */
static const char *quality_of_change(const json_t *before, const json_t *after)
{
	uint32_t old_quality = ranks_quality_of(before), new_quality = ranks_quality_of(after);

	return tare_quality_name(before && old_quality > new_quality ? old_quality : new_quality);
}

static void print_event_changes(struct printer *printer, const json_t *older, const json_t *newer)
{
	json_t *event;
	size_t i;

	add_change_titles(printer);
	json_array_foreach (json_object_get(newer, "events"), i, event) {
		const json_t *former = find_named(json_object_get(older, "events"),
						  document_member(event, "name"));
		char name[2 * EVENT_NAME_BYTES];

		snprintf(name, sizeof(name), "%s (%s)", document_member(event, "name"),
			 quality_of_change(former, event));
		add_change_row(printer, json_object_get(former, "value"),
			       json_object_get(event, "value"), name);
	}
	print_table(printer);
}

void print_differences(struct printer *printer)
{
	const json_t *newer = printer->document, *older = json_object_get(newer, "old");
	const json_t *differences = json_object_get(newer, "differences");
	json_t *row;
	size_t i;

	print_heading(printer, "From '%s' to '%s':", document_member(older, "file"),
		      document_member(newer, "file"));
	print_event_changes(printer, older, newer);
	json_array_foreach (json_object_get(newer, "regions"), i, row) {
		print_heading(printer, "Region '%s':", document_member(row, "name"));
		print_event_changes(
			printer,
			find_named(json_object_get(older, "regions"), document_member(row, "name")),
			row);
	}
	if (!differences)
		return;

	const char *event = document_member(newer, "event");
	const json_t *before = find_named(json_object_get(older, "columns"), event);
	const json_t *after = find_named(json_object_get(newer, "columns"), event);
	bool is_rough = printer->request->sorts_by_total &&
			(column_has_rough_totals(before) || column_has_rough_totals(after));

	print_heading(printer,
		      json_array_size(differences) ? "Functions, by the change in %s %s (%s):"
						   : "No function's %s %s changed (%s).",
		      printer->request->sorts_by_total ? "total" : "own", event,
		      is_rough ? tare_quality_name(TARE_ESTIMATED)
			       : quality_of_change(before, after));
	if (json_array_size(differences))
		add_change_titles(printer);
	json_array_foreach (differences, i, row)
		add_change_row(printer, json_object_get(row, "old"), json_object_get(row, "new"),
			       document_member(row, "name"));
	print_table(printer);
}
