#include "subject.h"

#include "results/read/read.h"

#include <errno.h>

static int read_result(struct profile *profile, const struct input *input, struct result *rank)
{
	FILE *file = fopen(input_path(input), "re");

	if (!file)
		return input_fail_to_read(input, errno);

	int error = result_read(rank, file, input->name);
	fclose(file);
	foreach (note, rank->notes.sentences)
		profile_note(profile, "%s", *note);
	return error;
}

static void note_unplaced_records(struct subject *subject)
{
	struct profile *profile = &subject->profile;
	bool has_binaries = profile->request->binaries.count;

	if (subject->inputs->kind == INPUT_BTS && !has_binaries)
		profile_note(profile, "Raw records name no code; give --binary FILE for symbols.");
	for (uint32_t i = 1; has_binaries && i <= profile->modules.count; i++) {
		const struct module *module = module_at(profile, i);

		if (module->is_program && !module->is_met)
			profile_note(profile,
				     "No branch is in %s; if it was not loaded at its own "
				     "addresses, give --binary FILE@BASE.",
				     module->path);
	}
}

int subject_load(struct subject *subject)
{
	bool are_results = subject_is_of_results(subject);
	int error = 0;

	for (size_t i = 0; !error && i < subject->input_count; i++) {
		if (!ARRAY_ADD(subject->ranks, EMPTY_RESULT))
			return fail_out_of_memory();
		error = (are_results ? read_result : profile_load)(
			&subject->profile, &subject->inputs[i], &subject->ranks.items[i]);
	}
	error = error || are_results ? error : profile_finish(&subject->profile);
	if (error || (error = subject_require_thread(subject)))
		return error;
	note_unplaced_records(subject);
	subject->sum = EMPTY_RESULT;
	return subject->ranks.count > 1
		       ? result_sum_ranks(&subject->sum, subject->ranks.items, subject->ranks.count)
		       : 0;
}

void subject_free(struct subject *subject)
{
	result_free(&subject->sum);
	foreach (rank, subject->ranks)
		result_free(rank);
	free(subject->ranks.items);
	profile_free(&subject->profile);
}

void subject_add_command(struct text *text, const struct subject *subject)
{
	const char *const *words = subject_result(subject)->command;

	for (size_t i = 0; words && words[i]; i++) {
		text_add(text, i ? " " : "");
		text_add_utf8(text, words[i]);
	}
}

int subject_require_totals(const struct subject *subject)
{
	if (!subject->request->sorts_by_total || subject->profile.has_call_paths)
		return 0;
	return fail(TARE_EINVAL, "totals need call paths, and '%s' has none; record it with -g",
		    subject->inputs->name);
}

int subject_require_thread(const struct subject *subject)
{
	int32_t wanted = subject->request->profile.thread_id;

	if (!wanted || subject->profile.has_wanted_thread)
		return 0;
	return fail(TARE_EINVAL, "'%s' has no thread %d; 'tare report' lists the threads",
		    subject->inputs->name, wanted);
}

static int require_module(const struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	struct text names = { 0 };

	for (uint32_t i = 1; i <= profile->modules.count; i++)
		if (subject_wants_module(subject, i))
			return 0;
	for (uint32_t i = 1; i <= profile->modules.count; i++)
		text_printf(&names, "%s%s", i > 1 ? ", " : "", module_at(profile, i)->name);
	error_set("'%s' has no module '%s'; give one of %s", subject->inputs->name,
		  subject->request->module, names.length ? names.data : "none");
	text_free(&names);
	return TARE_EINVAL;
}

int subject_require_costs(struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	const struct profile_event *event = &profile->events[profile->chosen_event];

	if (profile->mode == RECORDING_TIMELINE || !profile->event_count)
		return fail(TARE_EINVAL,
			    "'%s' has only regions and frames; for functions, use 'tare record' "
			    "without --timeline",
			    subject->inputs->name);
	if (profile->chosen_event && event->quality == TARE_INVALID)
		return fail(TARE_EINVAL,
			    "'%s' has no costs in %s, at most its total; record with that event "
			    "first in -e",
			    subject->inputs->name, event->name);
	subject_note_unnamed(subject);
	return subject->request->module ? require_module(subject) : 0;
}

bool subject_wants_module(const struct subject *subject, uint64_t number)
{
	struct module *module = module_at(&subject->profile, number);

	if (!subject->request->module)
		return true;
	if (!module->wantedness && number)
		module->wantedness =
			symbols_path_matches(subject->request->module, module->path) ? 1 : -1;
	return module->wantedness > 0;
}
