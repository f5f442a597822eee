#include "views.h"

#include "report/formats.h"

static int view_default(struct printer *printer)
{
	if (subject_is_of_results(printer->subject))
		return 0;
	return printer->profile->mode == RECORDING_TIMELINE ? view_frames(printer)
							    : view_functions(printer);
}

static const struct {
	unsigned traits;
	int (*show)(struct printer *printer);
} views[VIEW_COUNT] = {
	[VIEW_FUNCTIONS] = { NEEDS_PROFILE | TAKES_MODULE | TAKES_RESULTS, view_default },
	[VIEW_LINES] = { NEEDS_COSTS | TAKES_MODULE, view_lines },
	[VIEW_CALLERS] = { NEEDS_COSTS | TAKES_MODULE, view_callers },
	[VIEW_SOURCE] = { NEEDS_COSTS | TAKES_MODULE, view_annotations },
	[VIEW_DISASSEMBLY] = { NEEDS_COSTS | TAKES_MODULE, view_annotations },
	[VIEW_BRANCHES] = { NEEDS_COSTS | TAKES_MODULE, view_branches },
	[VIEW_DIFFERENCE] = { TAKES_MODULE | TAKES_RESULTS, view_differences },
	[VIEW_FRAMES] = { NEEDS_PROFILE, view_frames },
};

unsigned view_traits(enum view view)
{
	return views[view].traits;
}

static void print_notes(struct printer *printer)
{
	const struct notes *notes = &printer->profile->notes;

	text_add(printer->text, notes->sentences.count ? "\n" : "");
	foreach (sentence, notes->sentences) {
		text_paint(printer->text, printer->table.has_colour ? COLOUR_YELLOW : COLOUR_NONE,
			   "Note: ");
		print_line(printer, COLOUR_NONE, *sentence);
	}
	printer->subject->has_shown_notes = !printer->request->output.path;
}

int views_put(struct subject *subject)
{
	bool is_json = format_of_request(subject->request)->traits & IS_JSON;
	enum view view = subject->request->view;
	struct text text = { 0 };
	struct json json = { .text = &text };
	struct printer printer = printer_new(subject, &text, is_json ? &json : NULL);

	/* It is as long as the run, so it is written as it is read. */
	if (view == VIEW_LIST)
		return export_listing(subject, is_json);
	if (is_json)
		json_open_document(&json, REPORT_FORMAT_NAME);
	if (view != VIEW_DIFFERENCE)
		view_summary(&printer);

	int error = views[view].show(&printer);
	if (is_json) {
		notes_write_json(&json, &subject->profile.notes);
		json_close(&json);
	} else {
		print_notes(&printer);
	}
	if (!error && (text.has_failed || memory_has_run_out()))
		error = fail_out_of_memory();
	if (!error)
		fputs(text_string(&text), subject->sink->stream);
	text_free(&text);
	return error;
}
