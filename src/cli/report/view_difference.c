/* What changed from one recording to another. Functions are matched by name alone. */
#include "views.h"

#define USUAL_DIFFERENCES 25u

struct difference {
	uint64_t key[2];
	const char *name;
	uint64_t costs[2]; /* the old and the new */
};

static void gather(struct rows *differences, const struct subject *subject, int side)
{
	const struct profile *profile = &subject->profile;
	number_list functions = subject_functions_in_order(subject);

	foreach (number, functions) {
		const struct function *function = function_at(profile, *number);
		const uint64_t *costs = subject->request->sorts_by_total ? TOTALS(profile, function)
									 : function->self;
		struct difference *row =
			rows_get(differences, rows_hash(function->name, strlen(function->name)), 0);

		row->name = function->name;
		count_add(&row->costs[side], costs[profile->chosen_event]);
	}
	free(functions.items);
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

static json_t *describe_differences(const struct subject *newer, const struct subject *older)
{
	struct rows differences = { .row_bytes = sizeof(struct difference) };
	json_t *array = json_array();

	gather(&differences, older, 0);
	gather(&differences, newer, 1);

	number_list order = rows_sorted(&differences, greatest_first, NULL);
	for (size_t i = 0; i < order.count && i < report_rows(newer->request, USUAL_DIFFERENCES);
	     i++) {
		const struct difference *row = rows_at(&differences, order.items[i]);

		if (change_of(row))
			json_array_append_new(array, json_pack("{s:o, s:I, s:I, s:I}", "name",
							       document_string(row->name), "old",
							       (json_int_t)row->costs[0], "new",
							       (json_int_t)row->costs[1], "change",
							       (json_int_t)change_of(row)));
	}
	free(order.items);
	rows_clear(&differences);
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
			     ((struct note *)rows_at(&older->profile.notes, i))->text);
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
