/* Checks that the flags and the files suit the format, and has it written. */
#include "formats.h"

#include "report/views/views.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

static int check_output(const struct report_request *request, unsigned traits)
{
	const char *path = request->output.path;
	struct stat output, input;

	if (!path && traits & IS_BINARY && isatty(STDOUT_FILENO))
		return fail(TARE_EINVAL, "raw records are not for a terminal; give -o FILE");
	if (!path || stat(path, &output) || !S_ISREG(output.st_mode))
		return 0;
	foreach (file, request->files)
		if (!stat(*file, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return fail(TARE_EINVAL,
				    "-o would replace '%s', which is being read; name another file",
				    *file);
	return 0;
}

static int check_flags(const struct report_request *request, const struct report_format *format,
		       unsigned traits)
{
	if (request->view && !(format->traits & TAKES_VIEWS))
		return fail(TARE_EINVAL, "%s comes only as text or json; leave it out for %s",
			    request->view_flag, format->name);
	if (request->view == VIEW_DIFFERENCE && request->files.count != 2)
		return fail(TARE_EINVAL,
			    "--diff needs two files; give the old one and then the new");
	if (request->module && !(traits & TAKES_MODULE))
		return fail(TARE_EINVAL, "--module does not narrow %s; leave it out",
			    request->view ? request->view_flag : format->name);
	return check_output(request, traits);
}

static int check_kinds(const struct report_request *request, const struct input *inputs,
		       unsigned traits)
{
	bool has_raw = false;

	for (size_t i = 0; i < request->files.count; i++) {
		bool is_result = inputs[i].kind == INPUT_JSON;

		has_raw |= inputs[i].kind == INPUT_BTS;
		if (is_result != (inputs->kind == INPUT_JSON))
			return fail(
				TARE_EINVAL,
				"of '%s' and '%s', only one is a recording; report on them apart",
				inputs->name, inputs[i].name);
		if (is_result && !(traits & TAKES_RESULTS))
			return fail(TARE_EINVAL,
				    "'%s' is JSON, which can only be summed or compared; for this, "
				    "give a file from 'tare record'",
				    inputs[i].name);
	}
	if (request->profile.binaries.count && !has_raw)
		return fail(TARE_EINVAL,
			    "--binary is for raw BTS records; for a recording, give --symbols");
	return 0;
}

static void print_notes(const struct notes *notes)
{
	struct text text = { 0 };

	notes_write_text(&text, notes, "tare: note: ");
	/* The report is written, so a reader that has left must not turn that into a failure. */
	signal(SIGPIPE, SIG_IGN);
	if (text.length)
		output_string(STDERR_FILENO, text.data);
	text_free(&text);
}

static int write_report(const struct report_request *request, const struct input *inputs,
			const struct report_format *format, unsigned traits)
{
	struct sink sink;
	struct subject subject = { request, inputs, request->files.count, .sink = &sink };

	profile_start(&subject.profile, &request->profile);

	int error = sink_open(&sink, request->output.path);
	if (!error && traits & (NEEDS_PROFILE | NEEDS_COSTS))
		error = subject_load(&subject);
	if (!error && traits & NEEDS_COSTS)
		error = subject_require_costs(&subject);
	error = error ? error : format->write(&subject);
	error = error ? error : subject_require_thread(&subject);
	error = sink_close(&sink, error);
	if (error && symbols_shortage() && symbols_shortage() != ENOMEM)
		error = fail(TARE_EIO, "cannot open all the program's files: %s; raise 'ulimit -n'",
			     strerror(symbols_shortage()));
	if (!error && !subject.has_shown_notes)
		print_notes(&subject.profile.notes);
	subject_free(&subject);
	return error;
}

int report_run(const struct report_request *request)
{
	const struct report_format *format = format_of_request(request);
	unsigned traits =
		format->traits & TAKES_VIEWS ? view_traits(request->view) : format->traits;
	int error = check_flags(request, format, traits);

	if (error)
		return error;

	struct input *inputs = calloc(request->files.count, sizeof(*inputs));
	if (!inputs)
		return fail_out_of_memory();
	symbols_raise_file_limit();
	for (size_t i = 0; !error && i < request->files.count; i++)
		error = input_open(&inputs[i], request->files.items[i], request->has_raw_records);
	error = error ? error : check_kinds(request, inputs, traits);
	error = error ? error : write_report(request, inputs, format, traits);
	for (size_t i = 0; i < request->files.count; i++)
		input_close(&inputs[i]);
	free(inputs);
	return error;
}
