/* tare report: views and exports of recordings. */
#include "commands.h"
#include "report/exports/exports.h"
#include "report/views/views.h"

#include <errno.h>
#include <signal.h>

static int add_view(struct subject *subject)
{
	switch (subject->request->view) {
	case VIEW_LINES:
		return view_lines(subject);
	case VIEW_CALLERS:
		return view_callers(subject);
	case VIEW_SOURCE:
	case VIEW_DISASSEMBLY:
		return view_annotations(subject);
	case VIEW_BRANCHES:
		return view_branches(subject);
	case VIEW_FRAMES:
		return view_frames(subject);
	default:
		if (subject->inputs->kind == INPUT_JSON)
			return 0;
		return subject->profile.mode == RECORDING_TIMELINE ? view_frames(subject)
								   : view_functions(subject);
	}
}

static int load_difference(struct subject *newer)
{
	struct profile_request for_newer = newer->request->profile;
	struct subject older = { newer->request, newer->inputs, 1, .document = json_object() };

	newer->inputs++;
	newer->input_count = 1;
	profile_start(&older.profile, &newer->request->profile);

	int error = subject_load(&older);
	/* The two may have their events in different orders. */
	for_newer.event = older.profile.event_count
				  ? older.profile.events[older.profile.chosen_event].name
				  : NULL;
	newer->profile.request = &for_newer;
	error = error ? error : subject_load(newer);
	newer->profile.request = &newer->request->profile;
	error = error ? error : view_differences(newer, &older);
	json_decref(older.document);
	profile_free(&older.profile);
	return error;
}

static int put_document(struct sink *sink, struct subject *subject)
{
	struct text text = { 0 };

	subject_add_notes(subject);
	if (!is_document_sound())
		return fail_out_of_memory();
	if (subject->request->format == AS_TEXT)
		print_document(&text, subject->document, subject->request);
	else
		document_finish(&text, json_incref(subject->document));
	if (memory_note(!text.has_failed))
		fwrite(text.data, 1, text.length, sink->stream);
	text_free(&text);
	return 0;
}

static int put_export(struct sink *sink, struct subject *subject)
{
	static int (*const exports[REPORT_FORMATS])(const struct export *) = {
		[AS_TEXT] = export_listing_text,
		[AS_JSON] = export_listing_json,
		[AS_CALLGRIND] = export_callgrind,
		[AS_FOLDED] = export_folded,
		[AS_BRSTACK] = export_brstack,
		[AS_BOLT] = export_bolt,
		[AS_BTS] = export_bts,
		[AS_TIMELINE] = export_timeline,
	};
	const struct report_request *request = subject->request;
	struct text command = { 0 };
	int error = 0;

	if (request->format >= AS_CALLGRIND && request->format <= AS_BOLT) {
		error = subject_load(subject);
		error = error || request->format > AS_FOLDED ? error
							     : subject_require_costs(subject);
	}
	subject_add_command(&command, subject->document);

	struct export export = { &subject->profile,
				 sink,
				 subject->inputs,
				 subject->input_count,
				 request->module,
				 command.length ? command.data : "",
				 request->top == UINT32_MAX ? 0 : request->top };
	error = error ? error : exports[request->format](&export);
	text_free(&command);
	return error;
}

static int put_report(struct sink *sink, struct subject *subject)
{
	const struct report_request *request = subject->request;
	int error;

	if (request->view == VIEW_LIST || request->format > AS_HTML)
		return put_export(sink, subject);
	if (request->view == VIEW_DIFFERENCE)
		error = load_difference(subject);
	else if (!(error = subject_load(subject)) && request->format == AS_HTML)
		return page_put(sink, subject);
	else if (!error)
		error = add_view(subject);
	return error ? error : put_document(sink, subject);
}

static int check_kinds(const struct report_request *request, const struct input *inputs)
{
	bool takes_results = request->format <= AS_JSON &&
			     (request->view == VIEW_FUNCTIONS || request->view == VIEW_DIFFERENCE);
	bool has_raw = false;

	for (size_t i = 0; i < request->files.count; i++) {
		bool is_result = inputs[i].kind == INPUT_JSON;

		has_raw |= inputs[i].kind == INPUT_BTS;
		if (is_result != (inputs->kind == INPUT_JSON))
			return fail(
				TARE_EINVAL,
				"of '%s' and '%s', only one is a recording; report on them apart",
				inputs->name, inputs[i].name);
		if (is_result && !takes_results)
			return fail(TARE_EINVAL,
				    "'%s' is JSON, which can only be summed or compared; for this, "
				    "give a file from 'tare record'",
				    inputs[i].name);
	}
	if (request->binaries.count && !has_raw)
		return fail(TARE_EINVAL,
			    "--binary is for raw BTS records; for a recording, give --symbols");
	return 0;
}

/* Text that goes to the terminal has them already. */
static void print_notes(const struct subject *subject)
{
	const struct report_request *request = subject->request;
	struct text text = { 0 };

	if (request->format == AS_TEXT && request->view != VIEW_LIST && !request->output.path)
		return;
	for (uint32_t i = 1; i <= subject->profile.notes.count; i++) {
		text_add(&text, "tare: note: ");
		text_add_visible(&text,
				 ((const struct note *)map_at(&subject->profile.notes, i))->text);
		text_add(&text, "\n");
	}
	/* The report is written, so a reader that has left must not turn that into a failure. */
	signal(SIGPIPE, SIG_IGN);
	if (text.length)
		output_string(STDERR_FILENO, text.data);
	text_free(&text);
}

static int report(const struct report_request *request, const struct input *inputs)
{
	struct subject subject = { request, inputs, request->files.count,
				   .document = document_new("tare-report") };
	struct sink sink;

	profile_start(&subject.profile, &request->profile);

	int error = sink_open(&sink, request->output.path);
	error = error ? error : put_report(&sink, &subject);
	error = error ? error : subject_require_thread(&subject);
	error = sink_close(&sink, error);
	if (error && symbols_shortage() && symbols_shortage() != ENOMEM)
		error = fail(TARE_EIO, "cannot open all the program's files: %s; raise 'ulimit -n'",
			     strerror(symbols_shortage()));
	if (!error)
		print_notes(&subject);
	json_decref(subject.document);
	profile_free(&subject.profile);
	return error;
}

static int open_and_report(const struct report_request *request)
{
	struct input *inputs = calloc(request->files.count, sizeof(*inputs));
	int error = 0;

	if (!inputs)
		return fail_out_of_memory();
	symbols_raise_file_limit();
	for (size_t i = 0; !error && i < request->files.count; i++)
		error = input_open(&inputs[i], request->files.items[i], request->has_raw_records);
	error = error ? error : check_kinds(request, inputs);
	error = error ? error : report(request, inputs);
	for (size_t i = 0; i < request->files.count; i++)
		input_close(&inputs[i]);
	free(inputs);
	return error;
}

int report_command(char **words)
{
	struct report_request request;

	int error = report_request_read(&request, words);
	if (!error)
		error = request.wants_help ? output_string(STDOUT_FILENO, report_help)
					   : open_and_report(&request);
	report_request_free(&request);
	return error ? output_error(EXIT_USAGE) : 0;
}
