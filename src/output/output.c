#include "output.h"

#include "os/file.h"

#include <stdlib.h>
#include <string.h>

int output_set_format(struct output *output, const char *name, unsigned formats)
{
	output->has_chosen_format = true;
	return format_find(&output->format, name, formats, "--format");
}

int output_settle(struct output *output, unsigned formats)
{
	if (!output->has_chosen_format)
		output->format = format_of_path(output->path, formats);
	if (output->path && !strcmp(output->path, "-")) {
		output->path = NULL;
		output->fd = STDOUT_FILENO;
	}
	return output->path ? os_check_replaceable(output->path) : 0;
}

int output_write(const struct output *output, const struct text *text)
{
	if (text->has_failed)
		return fail_out_of_memory();
	if (output->path)
		return os_replace_file(output->path, text->data, text->length);
	return text->length ? output_string(output->fd, text->data) : 0;
}

int output_deliver(const struct output *output, struct text *report)
{
	int error = output_write(output, report);

	/* The run may have been long, so its results are not thrown away. */
	if (error && output->path && !report->has_failed && report->length)
		output_string(output->fd, report->data);
	text_free(report);
	return error;
}

int output_error(int status)
{
	const struct output output = { .fd = STDERR_FILENO };
	struct text text = { 0 };

	output_paint(&text, &output, COLOUR_RED, "tare:");
	text_add(&text, " ");
	text_add_visible(&text, tare_last_error());
	text_add(&text, "\n");
	output_string(STDERR_FILENO, text.has_failed ? "tare: out of memory\n" : text.data);
	text_free(&text);
	return status;
}

bool output_has_colour(const struct output *output)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return !output->path && !(refusal && *refusal) &&
	       !(terminal && !strcmp(terminal, "dumb")) && output_is_terminal(output->fd);
}

void output_paint(struct text *text, const struct output *output, enum colour colour,
		  const char *string)
{
	text_paint(text, colour && output_has_colour(output) ? colour : COLOUR_NONE, string);
}

void draft_open(struct draft *draft, struct text *report, const struct output *output,
		const char *format)
{
	*draft = (struct draft){ .output = output, .report = report };
	draft->text = output->format == FORMAT_JSON ? &draft->unwanted : report;
	draft->json.text = output->format == FORMAT_JSON ? report : &draft->unwanted;
	json_open_document(&draft->json, format);
}

void draft_close(struct draft *draft)
{
	json_close(&draft->json);
	draft->report->has_failed |= draft->unwanted.has_failed;
	text_free(&draft->unwanted);
}
