#include "output.h"

#include "base/words.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

/* A name is also the ending of such a file. */
static const struct {
	enum format format;
	const char *name;
} known_formats[] = { { FORMAT_TEXT, "text" }, { FORMAT_JSON, "json" }, { FORMAT_CSV, "csv" } };

static bool find_format(const char *name, unsigned formats, enum format *found)
{
	formats |= FORMAT_JSON; /* until stat names it */
	for (size_t i = 0; i < ARRAY_COUNT(known_formats); i++) {
		if (known_formats[i].format & ~formats || !words_equal(name, known_formats[i].name))
			continue;
		*found = known_formats[i].format;
		return true;
	}
	return false;
}

int output_set_format(struct output *output, const char *name, unsigned formats)
{
	output->has_chosen_format = true;
	if (find_format(name, formats, &output->format))
		return 0;
	formats |= FORMAT_JSON; /* until stat names it */
	error_set("--format cannot be '%s'; give text", name);
	for (size_t i = 0; i < ARRAY_COUNT(known_formats); i++) {
		if (!(formats & known_formats[i].format))
			continue;
		formats &= ~(unsigned)known_formats[i].format;
		error_set("%s%s%s", tare_last_error(), formats ? ", " : " or ",
			  known_formats[i].name);
	}
	return TARE_EINVAL;
}

int output_check(const struct output *output)
{
	return output->path ? os_check_replaceable(output->path) : 0;
}

int output_settle(struct output *output, unsigned formats)
{
	const char *ending = output->path ? strrchr(output->path, '.') : NULL;

	if (ending && !output->has_chosen_format)
		find_format(ending + 1, formats, &output->format);
	if (output->path && !strcmp(output->path, "-")) {
		output->path = NULL;
		output->fd = STDOUT_FILENO;
	}
	return output_check(output);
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

	output_paint(&text, &output, COLOUR_RED, 0, "tare:");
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

void output_paint(struct text *text, const struct output *output, enum colour colour, int width,
		  const char *string)
{
	if (colour && output_has_colour(output))
		text_printf(text, "\033[%dm%*s\033[0m", (int)colour, width, string);
	else
		text_printf(text, "%*s", width, string);
}
