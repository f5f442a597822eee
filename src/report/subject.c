/* Reads the files, and says in the document what they are. */
#include "report/views/views.h"

#include <limits.h>
#include <sys/stat.h>

static const char *const mode_names[] = { [RECORDING_EXACT] = "exact",
					  [RECORDING_SAMPLED] = "sampled",
					  [RECORDING_TRACE] = "trace",
					  [RECORDING_TIMELINE] = "timeline" };

static json_t *describe_part(const struct input *input, const struct profile_part *part)
{
	const struct recording_run *run = &part->run;
	const struct recording_end *end = &part->end;
	json_t *rank = json_object(), *command = json_array();

	for (uint32_t i = 0; i < run->word_count; i++)
		json_array_append_new(command, document_string(run->command[i]));
	set_string(rank, "file", input->name);
	json_object_set_new(rank, "rank", run->rank < 0 ? json_null() : json_integer(run->rank));
	set_string(rank, "host", run->host[0] ? run->host : NULL);
	set_string(rank, "backend", run->backend);
	json_object_set_new(rank, "command", command);
	json_object_set_new(rank, "exit_status",
			    end->has_status && !end->signal ? json_integer(end->exit_status)
							    : json_null());
	json_object_set_new(rank, "signal", end->signal ? json_integer(end->signal) : json_null());
	json_object_set_new(rank, "is_whole", json_boolean(part->is_whole));
	ranks_add_events(rank, part->totals, run->event_count);
	return rank;
}

/* Else a user who had killed a recording would take the one before it for that one. */
static void note_later_attempt(struct profile *profile, const struct input *input)
{
	struct stat own, later;
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s" OS_PARTIAL_ENDING, input->name) < PATH_MAX &&
	    !stat(input->name, &own) && !stat(path, &later) && later.st_mtime >= own.st_mtime)
		profile_note(
			profile,
			"A later recording to '%s' has not finished; what there is of it is in "
			"'%s'.",
			input->name, path);
}

static int read_recording(struct subject *subject, const struct input *input, json_t **rank)
{
	struct profile *profile = &subject->profile;
	struct profile_part part;
	char number[NUMBER_BYTES];
	int error = profile_load(profile, input, &part);

	if (error)
		return error;
	note_later_attempt(profile, input);
	if (part.run.flags & RUN_IS_OF_REGION)
		profile_note(profile, "The program recorded only a region of itself.");
	else if (part.run.flags & RUN_IS_FILTERED)
		profile_note(profile, "The trace was filtered, and has only some of the branches.");
	if (profile->request->wants_inlined && profile->mode == RECORDING_EXACT &&
	    profile->has_call_paths)
		profile_note(profile, "In call paths a block of code counts as one, so the totals "
				      "of inlined functions are rough; their own costs are exact.");
	if (part.run.last)
		profile_note(profile, "The trace has only the last %s branches of each thread.",
			     text_number(number, (int64_t)part.run.last));
	*rank = describe_part(input, &part);
	return 0;
}

static int read_result(struct subject *subject, const struct input *input, json_t **rank)
{
	int error = ranks_read_result(input, rank);
	json_t *note;
	size_t i;

	if (error)
		return error;
	json_array_foreach (json_object_get(*rank, "notes"), i, note)
		if (json_is_string(note))
			profile_note(&subject->profile, "%s", json_string_value(note));
	json_object_del(*rank, "notes");
	return 0;
}

static void note_unplaced_records(struct subject *subject)
{
	struct profile *profile = &subject->profile;

	if (subject->inputs->kind == INPUT_BTS && !subject->request->binaries.count)
		profile_note(profile, "Raw records name no code; give --binary FILE for symbols.");
	for (uint32_t i = 1; subject->request->binaries.count && i <= profile->modules.count; i++) {
		const struct module *module = module_at(profile, i);

		if (module->is_program && !module->is_met)
			profile_note(profile,
				     "No branch is in %s; if it was not loaded at its own "
				     "addresses, give --binary FILE@BASE.",
				     module->path);
	}
}

static void describe_profile(const struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	json_t *document = subject->document, *columns = json_array();

	for (uint32_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *event = &profile->events[i];

		if (event->quality != TARE_INVALID)
			json_array_append_new(
				columns,
				json_pack("{s:o, s:I, s:s, s:s?}", "name",
					  document_string(event->name), "value",
					  (json_int_t)event->charged, "quality",
					  tare_quality_name(event->quality), "total_quality",
					  profile->has_call_paths
						  ? tare_quality_name(total_quality(profile, i))
						  : NULL));
	}
	set_string(document, "event",
		   profile->event_count ? profile->events[profile->chosen_event].name : NULL);
	json_object_set_new(document, "columns", columns);
	json_object_set_new(document, "has_call_paths", json_boolean(profile->has_call_paths));
	if (profile->mode == RECORDING_SAMPLED) {
		set_count(document, "samples", profile->samples);
		set_count(document, "lost_samples", profile->lost_samples);
	}
}

static bool shows_functions(const struct report_request *request)
{
	return request->format <= AS_FOLDED && request->view != VIEW_FRAMES;
}

int subject_load(struct subject *subject)
{
	bool are_results = subject->inputs->kind == INPUT_JSON;
	json_t *ranks = json_array();
	int error = 0;

	for (size_t i = 0; !error && i < subject->input_count; i++) {
		json_t *rank = NULL;

		error = (are_results ? read_result : read_recording)(subject, &subject->inputs[i],
								     &rank);
		json_array_append_new(ranks, rank);
	}
	error = error || are_results ? error : profile_finish(&subject->profile);
	error = error ? error : subject_require_thread(subject);
	if (!error) {
		set_string(subject->document, "mode",
			   are_results ? "stat" : mode_names[subject->profile.mode]);
		ranks_merge(subject->document, ranks);
	}
	if (!error && !are_results) {
		note_unplaced_records(subject);
		describe_profile(subject);
	}
	if (!error && !are_results && shows_functions(subject->request))
		subject_note_unnamed(subject);
	json_decref(ranks);
	return error;
}

void subject_add_notes(struct subject *subject)
{
	json_t *notes = json_array();

	for (uint32_t i = 1; i <= subject->profile.notes.count; i++)
		json_array_append_new(
			notes,
			document_string(((struct note *)map_at(&subject->profile.notes, i))->text));
	json_object_set_new(subject->document, "notes", notes);
}

bool is_document_sound(void)
{
	struct text probe = { 0 };

	document_finish(&probe, json_object());
	memory_note(!probe.has_failed);
	text_free(&probe);
	return !memory_has_run_out();
}

void subject_add_command(struct text *text, const json_t *document)
{
	const json_t *words = json_object_get(document, "command");

	for (size_t i = 0; i < json_array_size(words); i++) {
		const char *word = json_string_value(json_array_get(words, i));

		text_printf(text, "%s%s", i ? " " : "", word ? word : "");
	}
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

int subject_require_costs(const struct subject *subject)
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
