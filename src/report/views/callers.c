/* The callers and the callees of a function. */
#include "views.h"

static int dearest_arc_first(const void *left, const void *right, const void *context)
{
	const struct arc *a = left, *b = right;
	uint32_t event = ((const struct profile *)context)->chosen_event;

	return a->total[event] != b->total[event] ? ORDER(b->total[event], a->total[event])
						  : ORDER(b->calls, a->calls);
}

/* The arcs into the function, or else those out of it; the dearest first. */
static number_list arcs_of(const struct profile *profile, uint32_t function, bool wants_callers)
{
	number_list list = { 0 };

	for (uint32_t number = 1; number <= profile->arcs.count; number++) {
		const struct arc *arc = map_at(&profile->arcs, number);

		if ((wants_callers ? arc->callee : arc->caller) == function)
			memory_note(ARRAY_ADD(list, number));
	}
	rows_sort(&list, &profile->arcs, dearest_arc_first, profile);
	return list;
}

static void add_row(struct printer *printer, const char *role, const struct function *function,
		    const uint64_t *costs, int64_t calls, bool is_recursive)
{
	cell_printf(printer, CELL_LEFT, "%s", role);
	if (costs)
		cells_of_costs(printer, costs);
	cell_count(printer, calls);
	cells_of_function(printer, function, is_recursive ? " (recursive)" : "");
}

static void put_arcs(struct printer *printer, uint32_t function, bool wants_callers)
{
	const struct profile *profile = printer->profile;
	number_list arcs = arcs_of(profile, function, wants_callers);

	open_array(printer, wants_callers ? "callers" : "callees");
	foreach (number, arcs) {
		const struct arc *arc = map_at(&profile->arcs, *number);
		const struct function *other =
			function_at(profile, wants_callers ? arc->caller : arc->callee);
		const uint64_t *totals = profile->has_call_paths ? arc->total : NULL;
		int64_t calls = known_calls(profile, function_at(profile, arc->callee), arc->calls);

		if (!printer->json) {
			add_row(printer, wants_callers ? "called by" : "calls", other, totals,
				calls, arc->caller == arc->callee);
			continue;
		}
		json_open_row(printer->json, NULL);
		function_write_name(printer, other);
		write_costs(printer, "total", totals);
		json_put_count(printer->json, "calls", calls);
		if (arc->caller == arc->callee)
			json_put_truth(printer->json, "is_recursive", true);
		json_close(printer->json);
	}
	close_json(printer);
	free(arcs.items);
}

static void write_callers(struct printer *printer, uint32_t number)
{
	put_arcs(printer, number, true);
	put_arcs(printer, number, false);
}

static void print_callers(struct printer *printer, uint32_t number)
{
	const struct profile *profile = printer->profile;
	const struct function *function = function_at(profile, number);

	print_heading(printer, "Callers and callees of %s%s:", function->name,
		      has_rough_totals(profile) ? " (totals estimated)" : "");
	cell_blanks(printer, 1);
	if (profile->has_call_paths)
		titles_of_costs(printer);
	last_titles(printer, "calls", "module function");
	put_arcs(printer, number, true);
	printer->table.colour = COLOUR_BOLD;
	add_row(printer, "total", function, function_totals(profile, function),
		known_calls(profile, function, function->calls), false);
	if (profile->has_call_paths) {
		cell_printf(printer, CELL_LEFT, "self");
		cells_of_costs(printer, function->self);
		cell_blanks(printer, 1);
		cells_of_function(printer, function, "");
	}
	put_arcs(printer, number, false);
	print_table(printer);
}

int view_callers(struct printer *printer)
{
	struct profile *profile = printer->profile;
	int error = functions_show_named(printer, printer->json ? write_callers : print_callers);

	if (error || profile->has_call_paths)
		return error;
	if (!profile->has_call_counts)
		return fail(TARE_EINVAL, "'%s' does not say who called whom; record it with -g",
			    printer->subject->inputs->name);
	profile_note(profile, "Without call paths there are only the numbers of calls; "
			      "record with -g for their costs.");
	return 0;
}
