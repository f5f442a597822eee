/* The top functions. */
#include "views.h"

#include "base/words.h"

#define USUAL_FUNCTIONS 25u
#define USUAL_MATCHES 5u
#define USUAL_THREADS 8u

static int dearest_first(const void *left, const void *right, const void *context)
{
	const struct subject *subject = context;
	const struct profile *profile = &subject->profile;
	const struct function *a = left, *b = right;
	uint32_t event = profile->chosen_event;
	int by_self = ORDER(b->self[event], a->self[event]);
	int by_total = ORDER(TOTALS(profile, b)[event], TOTALS(profile, a)[event]);
	int order = (subject->request->sorts_by_total && by_total) || !by_self ? by_total : by_self;

	return order ? order : strcmp(a->name, b->name);
}

number_list functions_in_order(const struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	number_list list = rows_sorted(&profile->functions, dearest_first, subject);
	size_t kept = 0;

	foreach (number, list) {
		const struct function *function = function_at(profile, *number);

		if (!counts_are_zero(function->self, 2 * profile->event_count) &&
		    subject_wants_module(subject, function->module))
			list.items[kept++] = *number;
	}
	list.count = kept;
	return list;
}

static bool has_name(const struct function *function, const char *pattern)
{
	const char *raw = function->symbol ? function->symbol->raw_name : NULL;

	return symbols_name_matches(pattern, function->name) || (raw && !strcmp(raw, pattern));
}

int functions_show_named(struct printer *printer, void (*show)(struct printer *, uint32_t number))
{
	const struct report_request *request = printer->request;
	struct suggestion nearest = { .word = request->function };
	const char *similar = NULL;
	number_list all = functions_in_order(printer->subject);
	size_t shown = 0;

	open_array(printer, "functions");
	foreach (number, all) {
		const struct function *function = function_at(printer->profile, *number);

		suggestion_offer(&nearest, function->name);
		if (!similar && words_contain(function->name, request->function))
			similar = function->name;
		if (shown == printer_rows(printer, USUAL_MATCHES) ||
		    !has_name(function, request->function))
			continue;
		shown++;
		if (printer->json) {
			json_open_object(printer->json, NULL);
			function_write(printer, function);
		}
		show(printer, *number);
		close_json(printer);
	}
	close_json(printer);
	free(all.items);
	if (shown)
		return 0;
	similar = nearest.best ? nearest.best : similar;
	if (similar)
		return fail(TARE_EINVAL, "no function '%s' has any cost; did you mean '%s'?",
			    request->function, similar);
	return fail(TARE_EINVAL,
		    "no function '%s' has any cost; 'tare report%s' lists those that do%s",
		    request->function, request->profile.wants_inlined ? "" : " --inline",
		    request->profile.wants_inlined ? "" : ", inlined ones too");
}

void function_write_name(const struct printer *printer, const struct function *function)
{
	json_put_string(printer->json, "name", function->name);
	json_put_string(printer->json, "module",
			module_at(printer->profile, function->module)->name);
	if (function->is_inlined)
		json_put_truth(printer->json, "is_inlined", true);
}

static double mean_of_ranks(const struct profile *profile, const struct function *function)
{
	return (double)function->spread.sum / (double)profile->file_count;
}

void function_write(const struct printer *printer, const struct function *function)
{
	const struct profile *profile = printer->profile;
	struct source_frame source = function_source(profile, function);
	struct json *json = printer->json;

	function_write_name(printer, function);
	write_source(json, source.file, source.line);
	write_costs(printer, "self", function->self);
	write_costs(printer, "total", function_totals(profile, function));
	json_put_count(json, "calls", known_calls(profile, function, function->calls));
	if (profile->file_count == 1)
		return;
	json_put_count(json, "min", (int64_t)function->spread.min);
	json_put_real(json, "mean", mean_of_ranks(profile, function));
	json_put_count(json, "max", (int64_t)function->spread.max);
	json_put_count(json, "min_at", function->spread.min_rank);
	json_put_count(json, "max_at", function->spread.max_rank);
}

void cells_of_function(struct printer *printer, const struct function *function, const char *remark)
{
	cell_printf(printer, CELL_LEFT, "%s",
		    or_empty(module_at(printer->profile, function->module)->name));
	cell_printf(printer, CELL_LOOSE, "%s%s%s", or_empty(function->name),
		    function->is_inlined ? " (inlined)" : "", remark);
}

struct top {
	number_list functions, threads; /* those that are shown */
	size_t function_count;		/* of all that cost anything */
};

static void write_top(const struct printer *printer, const struct top *top)
{
	struct json *json = printer->json;

	json_put_count(json, "function_count", (int64_t)top->function_count);
	json_open_array(json, "functions");
	foreach (number, top->functions) {
		json_open_row(json, NULL);
		function_write(printer, function_at(printer->profile, *number));
		json_close(json);
	}
	json_close(json);
	json_open_array(json, "threads");
	foreach (number, top->threads) {
		const struct thread_cost *thread = map_at(&printer->profile->threads, *number);

		json_open_row(json, NULL);
		json_put_count(json, "pid", thread->process_id);
		json_put_count(json, "tid", (int)thread->thread_id);
		json_put_string(json, "name", thread->name);
		json_put_count(json, "self", (int64_t)thread->cost);
		json_close(json);
	}
	json_close(json);
}

static void print_threads(struct printer *printer, const number_list *threads)
{
	cell_titles(printer, CELL_RIGHT, "share");
	cell_titles(printer, CELL_RIGHT, chosen_name(printer->profile));
	last_titles(printer, "process thread", "");
	foreach (number, *threads) {
		const struct thread_cost *thread = map_at(&printer->profile->threads, *number);

		cell_share(printer, (int64_t)thread->cost);
		cell_count(printer, (int64_t)thread->cost);
		cell_printf(printer, CELL_RIGHT, "%d", thread->process_id);
		cell_printf(printer, CELL_RIGHT, "%d", (int)thread->thread_id);
		cell_printf(printer, CELL_LOOSE, "%s", or_empty(thread->name));
	}
	print_table(printer);
}

static void print_function_heading(struct printer *printer, const struct top *top)
{
	const struct profile *profile = printer->profile;
	uint32_t event = leading_column(profile);
	bool by_total = printer->request->sorts_by_total;
	char number[NUMBER_BYTES], how_many[3 * NUMBER_BYTES] = "Functions";

	if (top->functions.count < top->function_count)
		snprintf(how_many, sizeof(how_many), "The top %zu of %s functions",
			 top->functions.count, text_number(number, (int64_t)top->function_count));
	print_heading(printer, "%s, by %s %s (%s%s):", how_many, by_total ? "total" : "own",
		      profile->events[event].name,
		      tare_quality_name(by_total ? total_quality(profile, event)
						 : profile->events[event].quality),
		      !by_total && has_rough_totals(profile) ? "; totals estimated" : "");
}

/* It shows no files: unpacking a library's DWARF takes longer than all the rest of it. */
static void print_functions(struct printer *printer, const number_list *functions)
{
	const struct profile *profile = printer->profile;
	bool has_totals = profile->has_call_paths && is_column(profile, profile->chosen_event);
	bool has_ranks = profile->file_count > 1, has_calls = false;

	foreach (number, *functions)
		has_calls |=
			known_calls(profile, function_at(profile, *number), 0) != TARE_NO_VALUE;
	titles_of_costs(printer);
	cell_titles(printer, CELL_RIGHT, has_totals ? "share total" : "");
	cell_titles(printer, CELL_RIGHT, has_ranks ? "min mean max" : "");
	cell_blanks(printer, has_ranks);
	last_titles(printer, has_calls ? "calls" : "", "module function");
	foreach (number, *functions) {
		const struct function *function = function_at(profile, *number);
		int64_t total = chosen_cost(profile, function_totals(profile, function));

		cells_of_costs(printer, function->self);
		if (has_totals) {
			cell_share(printer, total);
			cell_count(printer, total);
		}
		if (has_ranks)
			cells_of_spread(printer, (int64_t)function->spread.min,
					mean_of_ranks(profile, function),
					(int64_t)function->spread.max, function->spread.max_rank);
		if (has_calls)
			cell_count(printer, known_calls(profile, function, function->calls));
		cells_of_function(printer, function, "");
	}
	print_table(printer);
}

static void print_top(struct printer *printer, const struct top *top)
{
	if (top->threads.count > 1 && printer->profile->file_count == 1)
		print_threads(printer, &top->threads);
	if (top->function_count) {
		print_function_heading(printer, top);
		print_functions(printer, &top->functions);
	} else if (is_column(printer->profile, leading_column(printer->profile))) {
		print_heading(printer, "No function has any cost.");
	} else {
		print_heading(printer, "No cost was recorded.");
	}
}

int view_functions(struct printer *printer)
{
	int error = subject_require_costs(printer->subject);

	if (error || (error = subject_require_totals(printer->subject)))
		return error;

	struct top top = { functions_in_order(printer->subject),
			   rows_greatest_first(&printer->profile->threads,
					       offsetof(struct thread_cost, cost)),
			   0 };
	top.function_count = top.functions.count;
	keep_first(&top.functions, printer_rows(printer, USUAL_FUNCTIONS));
	keep_first(&top.threads, printer_rows(printer, USUAL_THREADS));
	if (printer->json)
		write_top(printer, &top);
	else
		print_top(printer, &top);
	free(top.functions.items);
	free(top.threads.items);
	return 0;
}
