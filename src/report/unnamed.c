/* Code that has no name, and how the user can give it one. */
#include "subject.h"

#define MAX_NOTED_MODULES 3u

bool function_is_unnamed(const struct function *function)
{
	return !function->is_inlined && !(function->symbol && function->symbol->raw_name);
}

double subject_percent(const struct subject *subject, uint64_t cost)
{
	uint64_t sum = subject->profile.events[subject->profile.chosen_event].charged;

	return sum ? 100 * (double)cost / (double)sum : 0;
}

static void note_stripped(struct subject *subject, const struct map *costs)
{
	number_list order = rows_greatest_first(costs, offsetof(struct map_entry, count));
	const char *dearest = NULL;
	struct text list = { 0 };

	for (size_t i = 0; i < order.count && i < MAX_NOTED_MODULES; i++) {
		const struct map_entry *row = map_at(costs, order.items[i]);
		const struct module *module = module_at(&subject->profile, row->first);
		double percent = subject_percent(subject, row->count);

		if (percent < LEAST_NOTED_PERCENT)
			break;
		text_printf(&list, "%s%s (%.0f%% of the cost)", i ? ", " : "", module->name,
			    percent);
		dearest = i ? dearest : symbols_layout(module->symbols).path;
	}
	if (dearest && memory_note(!list.has_failed)) {
		profile_note(&subject->profile,
			     "Functions are shown by address where a file is stripped: %s.",
			     list.data);
		profile_note(
			&subject->profile,
			"For names, install the -dbgsym or -debuginfo package, or run "
			"'debuginfod-find debuginfo %s', or give --symbols with the unstripped "
			"file. Then report again; the recording is still good.",
			dearest);
	}
	text_free(&list);
	free(order.items);
}

void subject_note_unnamed(struct subject *subject)
{
	struct profile *profile = &subject->profile;
	struct map costs = { 0 }; /* by module */
	uint64_t jit_cost = 0;

	for (uint32_t i = 1; profile->event_count && i <= profile->functions.count; i++) {
		const struct function *function = function_at(profile, i);
		const struct module *module = module_at(profile, function->module);
		uint64_t cost = function->self[profile->chosen_event];

		if (!function_is_unnamed(function) ||
		    !subject_wants_module(subject, function->module))
			continue;
		if (module->kind == MODULE_JIT)
			count_add(&jit_cost, cost);
		else if (symbols_are_stripped(module->symbols))
			count_add(&map_entry(&costs, function->module, 0)->count, cost);
	}
	note_stripped(subject, &costs);
	map_clear(&costs);
	if (subject_percent(subject, jit_cost) >= LEAST_NOTED_PERCENT)
		profile_note(
			profile,
			"A JIT's code has no names (%.0f%% of the cost). Have it write "
			"/tmp/perf-PID.map, as 'node --perf-basic-prof' does, and record again.",
			subject_percent(subject, jit_cost));
}
