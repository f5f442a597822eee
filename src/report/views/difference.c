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
	for (uint32_t i = 1; i <= other->modules.count; i++)
		if (module_at(other, i)->identity == module->identity)
			return false;
	return true;
}

/* False if some functions could not be given rows of their own. */
static bool gather(struct map *differences, const struct subject *subject,
		   const struct subject *other, int side)
{
	const struct profile *profile = &subject->profile;
	number_list functions = subject_functions_in_order(subject);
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

static json_t *describe_differences(struct subject *newer, const struct subject *older)
{
	struct map differences = { .row_bytes = sizeof(struct difference) };
	json_t *array = json_array();
	bool are_apart = gather(&differences, older, newer, 0);

	if (!gather(&differences, newer, older, 1) || !are_apart)
		profile_note(&newer->profile,
			     "Functions with no name cannot be matched between two builds, so %s.",
			     newer->request->sorts_by_total
				     ? "they are left out"
				     : "those of a file are summed as [file]");

	number_list order = rows_sorted(&differences, greatest_first, NULL);
	for (size_t i = 0; i < order.count && i < report_rows(newer->request, USUAL_DIFFERENCES);
	     i++) {
		const struct difference *row = map_at(&differences, order.items[i]);

		if (change_of(row))
			json_array_append_new(array, json_pack("{s:o, s:I, s:I, s:I}", "name",
							       document_string(row->name), "old",
							       (json_int_t)row->costs[0], "new",
							       (json_int_t)row->costs[1], "change",
							       (json_int_t)change_of(row)));
	}
	free(order.items);
	map_clear(&differences);
	return array;
}

static int require_comparable(const struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	int error = subject_require_costs(subject);

	if (!error && profile->events[profile->chosen_event].quality == TARE_INVALID)
		return fail(TARE_EINVAL, "'%s' has no costs to compare; record it again",
			    subject->inputs->name);
	if (!error && subject->request->sorts_by_total && !profile->has_call_paths)
		return fail(TARE_EINVAL,
			    "totals need call paths, and '%s' has none; record it with -g",
			    subject->inputs->name);
	return error;
}

int view_differences(struct subject *newer, struct subject *older)
{
	json_object_set(newer->document, "old", older->document);
	for (uint32_t i = 1; i <= older->profile.notes.count; i++)
		profile_note(&newer->profile, "%s",
			     ((struct note *)map_at(&older->profile.notes, i))->text);
	if (newer->inputs->kind == INPUT_JSON)
		return 0;

	int error = require_comparable(older);
	if (error || (error = require_comparable(newer)))
		return error;
	if (older->profile.mode == RECORDING_SAMPLED || newer->profile.mode == RECORDING_SAMPLED)
		profile_note(&newer->profile,
			     "Costs from samples are estimates, so a small change may be chance.");
	json_object_set_new(newer->document, "differences", describe_differences(newer, older));
	return 0;
}
