/* The top functions, and the callers and callees of one. */
#include "views.h"

#include "base/words.h"

#define USUAL_FUNCTIONS 25u
#define USUAL_MATCHES 5u
#define USUAL_THREADS 8u

void set_costs(json_t *object, const struct profile *profile, const char *key,
	       const uint64_t *values)
{
	bool is_charged = profile->events[profile->chosen_event].quality != TARE_INVALID;
	json_t *list = values ? json_array() : json_null();
	char name[32];

	for (uint32_t i = 0; values && i < profile->event_count; i++)
		if (profile->events[i].quality != TARE_INVALID)
			json_array_append_new(list, json_integer((json_int_t)values[i]));
	json_object_set_new(object, key,
			    values && is_charged
				    ? json_integer((json_int_t)values[profile->chosen_event])
				    : json_null());
	snprintf(name, sizeof(name), "%s_values", key);
	json_object_set_new(object, name, list);
}

static json_t *name_function(const struct profile *profile, const struct function *function)
{
	json_t *object = json_object();

	set_string(object, "name", function->name);
	set_string(object, "module", module_at(profile, function->module)->name);
	if (function->is_inlined)
		json_object_set_new(object, "is_inlined", json_true());
	return object;
}

static void set_calls(json_t *object, const struct profile *profile, const struct function *callee,
		      uint64_t calls)
{
	bool is_known = profile->has_call_counts && callee->symbol;

	json_object_set_new(object, "calls",
			    is_known ? json_integer((json_int_t)calls) : json_null());
}

/* Unpacking a library's DWARF takes longer than all the rest of a short report. */
static bool shows_files(const struct report_request *request)
{
	return request->format != AS_TEXT || request->view == VIEW_SOURCE ||
	       request->view == VIEW_DISASSEMBLY;
}

json_t *describe_function(const struct subject *subject, uint32_t number)
{
	const struct profile *profile = &subject->profile;
	const struct function *function = function_at(profile, number);
	struct source_frame source = shows_files(subject->request)
					     ? function_source(profile, function)
					     : (struct source_frame){ 0 };
	json_t *object = name_function(profile, function);

	set_string(object, "file", source.file);
	json_object_set_new(object, "line", source.line ? json_integer(source.line) : json_null());
	set_costs(object, profile, "self", function->self);
	set_costs(object, profile, "total",
		  profile->has_call_paths ? TOTALS(profile, function) : NULL);
	set_calls(object, profile, function, function->calls);
	if (profile->file_count > 1)
		ranks_add_spread(object, &function->spread, profile->file_count);
	return object;
}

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

number_list subject_functions_in_order(const struct subject *subject)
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

int subject_functions_named(const struct subject *subject, number_list *found)
{
	const struct report_request *request = subject->request;
	struct suggestion nearest = { .word = request->function };
	const char *similar = NULL;
	int error = subject_require_costs(subject);
	size_t kept = 0;

	*found = error ? (number_list){ 0 } : subject_functions_in_order(subject);
	foreach (number, *found) {
		const struct function *function = function_at(&subject->profile, *number);

		suggestion_offer(&nearest, function->name);
		if (!similar && words_contain(function->name, request->function))
			similar = function->name;
		if (kept < report_rows(request, USUAL_MATCHES) &&
		    has_name(function, request->function))
			found->items[kept++] = *number;
	}
	found->count = kept;
	if (error || kept)
		return error;
	similar = nearest.best ? nearest.best : similar;
	if (similar)
		return fail(TARE_EINVAL, "no function '%s' has any cost; did you mean '%s'?",
			    request->function, similar);
	return fail(TARE_EINVAL,
		    "no function '%s' has any cost; 'tare report%s' lists those that do%s",
		    request->function, request->profile.wants_inlined ? "" : " --inline",
		    request->profile.wants_inlined ? "" : ", inlined ones too");
}

static int busiest_first(const void *a, const void *b, const void *context)
{
	(void)context;
	return ORDER(((const struct thread_cost *)b)->cost, ((const struct thread_cost *)a)->cost);
}

static void add_threads(const struct subject *subject)
{
	const struct map *threads = &subject->profile.threads;
	number_list order = rows_sorted(threads, busiest_first, NULL);
	json_t *array = json_array();

	for (size_t i = 0; i < order.count && i < report_rows(subject->request, USUAL_THREADS);
	     i++) {
		const struct thread_cost *thread = map_at(threads, order.items[i]);

		json_array_append_new(array,
				      json_pack("{s:i, s:i, s:o, s:I}", "pid", thread->process_id,
						"tid", (int)thread->thread_id, "name",
						document_string(thread->name), "self",
						(json_int_t)thread->cost));
	}
	json_object_set_new(subject->document, "threads", array);
	free(order.items);
}

int view_functions(struct subject *subject)
{
	int error = subject_require_costs(subject);

	if (error)
		return error;
	if (subject->request->sorts_by_total && !subject->profile.has_call_paths)
		return fail(TARE_EINVAL,
			    "totals need call paths, and '%s' has none; record it with -g",
			    subject->inputs->name);

	number_list order = subject_functions_in_order(subject);
	json_t *functions = json_array();
	for (size_t i = 0; i < order.count && i < report_rows(subject->request, USUAL_FUNCTIONS);
	     i++)
		json_array_append_new(functions, describe_function(subject, order.items[i]));
	set_count(subject->document, "function_count", order.count);
	json_object_set_new(subject->document, "functions", functions);
	free(order.items);
	add_threads(subject);
	return 0;
}

static int dearest_arc_first(const void *left, const void *right, const void *context)
{
	const struct arc *a = left, *b = right;
	uint32_t event = ((const struct profile *)context)->chosen_event;

	return a->total[event] != b->total[event] ? ORDER(b->total[event], a->total[event])
						  : ORDER(b->calls, a->calls);
}

static json_t *describe_arcs(const struct profile *profile, const number_list *arcs,
			     uint32_t number, bool wants_callers)
{
	json_t *array = json_array();

	foreach (row, *arcs) {
		const struct arc *arc = map_at(&profile->arcs, *row);

		if ((wants_callers ? arc->callee : arc->caller) != number)
			continue;

		json_t *object = name_function(
			profile, function_at(profile, wants_callers ? arc->caller : arc->callee));
		set_costs(object, profile, "total", profile->has_call_paths ? arc->total : NULL);
		set_calls(object, profile, function_at(profile, arc->callee), arc->calls);
		if (arc->caller == arc->callee)
			json_object_set_new(object, "is_recursive", json_true());
		json_array_append_new(array, object);
	}
	return array;
}

int view_callers(struct subject *subject)
{
	struct profile *profile = &subject->profile;
	number_list found;
	int error = subject_functions_named(subject, &found);

	if (!error && !profile->has_call_paths && !profile->has_call_counts)
		error = fail(TARE_EINVAL, "'%s' does not say who called whom; record it with -g",
			     subject->inputs->name);
	if (!error && !profile->has_call_paths)
		profile_note(profile, "Without call paths there are only the numbers of calls; "
				      "record with -g for their costs.");
	if (!error) {
		number_list arcs = rows_sorted(&profile->arcs, dearest_arc_first, profile);
		json_t *functions = json_array();

		foreach (number, found) {
			json_t *function = describe_function(subject, *number);

			json_object_set_new(function, "callers",
					    describe_arcs(profile, &arcs, *number, true));
			json_object_set_new(function, "callees",
					    describe_arcs(profile, &arcs, *number, false));
			json_array_append_new(functions, function);
		}
		json_object_set_new(subject->document, "functions", functions);
		free(arcs.items);
	}
	free(found.items);
	return error;
}
