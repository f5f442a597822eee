/* The callers and the callees of a function. */
#include "functions.h"
#include "views.h"

static int dearest_arc_first(const void *left, const void *right, const void *context)
{
	const struct arc *a = left, *b = right;
	uint32_t event = ((const struct profile *)context)->chosen_event;

	return a->total[event] != b->total[event] ? ORDER(b->total[event], a->total[event])
						  : ORDER(b->calls, a->calls);
}

/* An arc, as the function at one end sees it. */
struct neighbour {
	const struct function *function;
	const uint64_t *totals;
	int64_t calls;
	bool is_recursive;
};

typedef ARRAY(struct neighbour) neighbour_list;

struct neighbours {
	neighbour_list callers, callees;
};

static struct neighbours gather(const struct profile *profile, const number_list *arcs,
				uint32_t number)
{
	struct neighbours all = { 0 };

	foreach (row, *arcs) {
		const struct arc *arc = map_at(&profile->arcs, *row);
		struct neighbour other = {
			function_at(profile, arc->callee == number ? arc->caller : arc->callee),
			profile->has_call_paths ? arc->total : NULL,
			known_calls(profile, function_at(profile, arc->callee), arc->calls),
			arc->caller == arc->callee
		};

		if (arc->callee == number)
			memory_note(ARRAY_ADD(all.callers, other));
		if (arc->caller == number)
			memory_note(ARRAY_ADD(all.callees, other));
	}
	return all;
}

static void write_neighbours(const struct printer *printer, const char *key,
			     const neighbour_list *list)
{
	json_open_array(printer->json, key);
	foreach (other, *list) {
		json_open_row(printer->json, NULL);
		function_write_name(printer, other->function);
		write_costs(printer, "total", other->totals);
		json_put_count(printer->json, "calls", other->calls);
		if (other->is_recursive)
			json_put_truth(printer->json, "is_recursive", true);
		json_close(printer->json);
	}
	json_close(printer->json);
}

static void write_callers(struct printer *printer, const struct function *function,
			  const struct neighbours *all)
{
	json_open_object(printer->json, NULL);
	function_write(printer, function);
	write_neighbours(printer, "callers", &all->callers);
	write_neighbours(printer, "callees", &all->callees);
	json_close(printer->json);
}

static void add_row(struct printer *printer, const char *role, const struct neighbour *other)
{
	cell_printf(printer, CELL_LEFT, "%s", role);
	if (other->totals)
		cells_of_costs(printer, other->totals);
	cell_count(printer, other->calls);
	cells_of_function(printer, other->function, other->is_recursive ? " (recursive)" : "");
	table_end_row(&printer->table);
}

static void print_callers(struct printer *printer, const struct function *function,
			  const struct neighbours *all)
{
	const struct profile *profile = printer->profile;
	struct neighbour itself = { function, function_totals(profile, function),
				    known_calls(profile, function, function->calls), false };

	print_heading(printer, "Callers and callees of %s%s:", function->name,
		      has_rough_totals(profile) ? " (totals estimated)" : "");
	cell_blanks(printer, 1);
	if (profile->has_call_paths)
		titles_of_costs(printer);
	cell_titles(printer, CELL_RIGHT, "calls");
	cell_titles(printer, CELL_LEFT, "module function");
	table_end_row(&printer->table);
	foreach (caller, all->callers)
		add_row(printer, "called by", caller);
	printer->table.colour = COLOUR_BOLD;
	add_row(printer, "total", &itself);
	if (profile->has_call_paths) {
		cell_printf(printer, CELL_LEFT, "self");
		cells_of_costs(printer, function->self);
		cell_blanks(printer, 1);
		cells_of_function(printer, function, "");
		table_end_row(&printer->table);
	}
	foreach (callee, all->callees)
		add_row(printer, "calls", callee);
	print_table(printer);
}

static void put_callers(struct printer *printer, const number_list *functions)
{
	const struct profile *profile = printer->profile;
	number_list arcs = rows_sorted(&profile->arcs, dearest_arc_first, profile);

	if (printer->json)
		json_open_array(printer->json, "functions");
	foreach (number, *functions) {
		struct neighbours all = gather(profile, &arcs, *number);

		(printer->json ? write_callers
			       : print_callers)(printer, function_at(profile, *number), &all);
		free(all.callers.items);
		free(all.callees.items);
	}
	if (printer->json)
		json_close(printer->json);
	free(arcs.items);
}

int view_callers(struct printer *printer)
{
	struct profile *profile = printer->profile;
	number_list found;
	int error = functions_named(printer, &found);

	if (!error && !profile->has_call_paths && !profile->has_call_counts)
		error = fail(TARE_EINVAL, "'%s' does not say who called whom; record it with -g",
			     printer->subject->inputs->name);
	if (!error && !profile->has_call_paths)
		profile_note(profile, "Without call paths there are only the numbers of calls; "
				      "record with -g for their costs.");
	if (!error)
		put_callers(printer, &found);
	free(found.items);
	return error;
}
