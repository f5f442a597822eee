/* What changed from one recording to another. Functions are matched by name alone. */
#include "views.h"

#define USUAL_DIFFERENCES 25u

struct difference {
	uint64_t key[2];
	const char *name;
	uint64_t costs[2]; /* the old and the new */
};

/* An address says nothing of the same address in another build. */
static bool has_no_counterpart(const struct profile *profile, const struct function *function,
			       const struct profile *other)
{
	const struct module *module = module_at(profile, function->module);

	if (!function->symbol || !function_is_unnamed(function))
		return false;
	foreach_row (const struct module, each, other->modules)
		if (each->identity == module->identity)
			return false;
	return true;
}

/* False if some functions could not be given rows of their own. */
static bool gather(struct map *differences, const struct subject *subject,
		   const struct subject *other, int side)
{
	const struct profile *profile = &subject->profile;
	number_list functions = functions_in_order(subject);
	bool wants_totals = subject->request->sorts_by_total, are_apart = true;

	foreach (number, functions) {
		const struct function *function = function_at(profile, *number);
		const uint64_t *costs = wants_totals ? TOTALS(profile, function) : function->self;
		const char *name = function->name;

		if (has_no_counterpart(profile, function, &other->profile)) {
			are_apart = false;
			/* Totals overlap, and so have no sum. */
			if (wants_totals)
				continue;
			name = module_at(profile, function->module)->label;
		}

		struct difference *row = map_get(differences, map_hash(name, strlen(name)), 0);
		row->name = name;
		count_add(&row->costs[side], costs[profile->chosen_event]);
	}
	free(functions.items);
	return are_apart;
}

static int64_t change_of(const struct difference *row)
{
	return (int64_t)row->costs[1] - (int64_t)row->costs[0];
}

static int greatest_first(const void *a, const void *b, const void *context)
{
	(void)context;
	return ORDER(llabs(change_of(b)), llabs(change_of(a)));
}

static void write_differences(struct json *json, const struct map *rows, const number_list *order)
{
	json_open_array(json, "differences");
	foreach (number, *order) {
		const struct difference *row = map_at(rows, *number);

		json_open_row(json, NULL);
		json_put_string(json, "name", row->name);
		json_put_count(json, "old", (int64_t)row->costs[0]);
		json_put_count(json, "new", (int64_t)row->costs[1]);
		json_put_count(json, "change", change_of(row));
		json_close(json);
	}
	json_close(json);
}

static void add_row(struct printer *printer, int64_t before, int64_t after, const char *name)
{
	char number[NUMBER_BYTES];
	int64_t change;

	cell_count(printer, before);
	cell_count(printer, after);
	if (before != TARE_NO_VALUE && after != TARE_NO_VALUE &&
	    !__builtin_sub_overflow(after, before, &change)) {
		printer->table.colour = change > 0 ? COLOUR_RED
					: change   ? COLOUR_GREEN
						   : COLOUR_NONE;
		cell_printf(printer, CELL_RIGHT, "%s%s", change > 0 ? "+" : "",
			    text_number(number, change));
		if (before > 0 && change)
			cell_printf(printer, CELL_RIGHT, "%+.2f%%",
				    100 * (double)change / (double)before);
		else
			cell_printf(printer, CELL_RIGHT, "%s", change && !before ? "new" : "");
		printer->table.colour = COLOUR_NONE;
	} else {
		cell_blanks(printer, 2);
	}
	cell_printf(printer, CELL_LOOSE, "%s", name);
}

/* A change is no better than the worse of its ends. */
static const char *quality_of_change(uint32_t before, uint32_t after)
{
	return tare_quality_name(before > after ? before : after);
}

static void print_differences(struct printer *printer, const struct profile *older,
			      const struct map *rows, const number_list *order)
{
	const struct profile *newer = printer->profile;
	bool by_total = printer->request->sorts_by_total;
	const char *quality =
		by_total ? quality_of_change(total_quality(older, older->chosen_event),
					     total_quality(newer, newer->chosen_event))
			 : quality_of_change(older->events[older->chosen_event].quality,
					     newer->events[newer->chosen_event].quality);

	print_heading(printer,
		      order->count ? "Functions, by the change in %s %s (%s):"
				   : "No function's %s %s changed (%s).",
		      by_total ? "total" : "own", chosen_name(newer), quality);
	if (order->count)
		last_titles(printer, "old new change", "");
	foreach (number, *order) {
		const struct difference *row = map_at(rows, *number);

		add_row(printer, (int64_t)row->costs[0], (int64_t)row->costs[1], row->name);
	}
	print_table(printer);
}

static void put_functions(struct printer *printer, const struct subject *older)
{
	const struct subject *newer = printer->subject;
	struct map rows = { .row_bytes = sizeof(struct difference) };
	bool are_apart = gather(&rows, older, newer, 0);

	if (older->profile.mode == RECORDING_SAMPLED || newer->profile.mode == RECORDING_SAMPLED)
		profile_note(printer->profile,
			     "Costs from samples are estimates, so a small change may be chance.");
	if (!gather(&rows, newer, older, 1) || !are_apart)
		profile_note(printer->profile,
			     "Functions with no name cannot be matched between two builds, so %s.",
			     newer->request->sorts_by_total
				     ? "they are left out"
				     : "those of a file are summed as [file]");

	number_list order = rows_sorted(&rows, greatest_first, NULL);
	keep_first(&order, printer_rows(printer, USUAL_DIFFERENCES));
	while (order.count && !change_of(map_at(&rows, order.items[order.count - 1])))
		order.count--;
	if (printer->json)
		write_differences(printer->json, &rows, &order);
	else
		print_differences(printer, &older->profile, &rows, &order);
	free(order.items);
	map_clear(&rows);
}

/* `older` may be NULL. */
static void print_counts(struct printer *printer, const struct counts *older,
			 const struct counts *newer)
{
	last_titles(printer, "old new change", "");
	foreach (event, *newer) {
		const struct event_result *former = older ? counts_find(older, event->name) : NULL;
		char name[2 * EVENT_NAME_BYTES];

		snprintf(name, sizeof(name), "%s (%s)", event->name,
			 quality_of_change(former ? former->quality : event->quality,
					   event->quality));
		add_row(printer, former ? former->value : TARE_NO_VALUE, event->value, name);
	}
	print_table(printer);
}

static const struct counts *counts_of_region(const struct result *result, const char *name)
{
	foreach (region, result->regions)
		if (!strcmp(region->name, name))
			return &region->counts;
	return NULL;
}

static void print_summaries(struct printer *printer, const struct result *older,
			    const struct result *newer)
{
	print_heading(printer, "From '%s' to '%s':", older->file, newer->file);
	print_counts(printer, &older->totals, &newer->totals);
	foreach (region, newer->regions) {
		print_heading(printer, "Region '%s':", region->name);
		print_counts(printer, counts_of_region(older, region->name), &region->counts);
	}
}

static void write_summaries(struct printer *printer, struct subject *older)
{
	struct printer of_older = printer_new(older, printer->text, printer->json);

	view_summary(printer);
	json_open_object(printer->json, "old");
	view_summary(&of_older);
	json_close(printer->json);
}

static int require_comparable(struct subject *subject)
{
	int error = subject_require_costs(subject);

	if (!error && !is_column(&subject->profile, subject->profile.chosen_event))
		return fail(TARE_EINVAL, "'%s' has no costs to compare; record it again",
			    subject->inputs->name);
	return error ? error : subject_require_totals(subject);
}

static int load_both(struct subject *older, struct subject *newer)
{
	struct profile_request for_newer = newer->request->profile;
	int error = subject_load(older);

	/* The two may have their events in different orders. */
	for_newer.event = older->profile.event_count ? chosen_name(&older->profile) : NULL;
	newer->profile.request = &for_newer;
	error = error ? error : subject_load(newer);
	newer->profile.request = &newer->request->profile;
	if (error || subject_is_of_results(newer) || (error = require_comparable(older)))
		return error;
	return require_comparable(newer);
}

/* The printer's subject comes with both files, and is left with the newer. */
int view_differences(struct printer *printer)
{
	struct subject *newer = printer->subject;
	struct subject older = { newer->request, newer->inputs, .input_count = 1 };

	newer->inputs++;
	newer->input_count = 1;
	profile_start(&older.profile, &newer->request->profile);

	int error = load_both(&older, newer);
	foreach (note, older.profile.notes.sentences)
		profile_note(&newer->profile, "%s", *note);
	if (!error && printer->json)
		write_summaries(printer, &older);
	else if (!error)
		print_summaries(printer, subject_result(&older), subject_result(newer));
	if (!error && !subject_is_of_results(newer))
		put_functions(printer, &older);
	subject_free(&older);
	return error;
}
