#include "command_line.h"

#include "base/exit_status.h"

#include <ctype.h>

enum {
	HELP,
	FORMAT,
	OUTPUT,
	COMMON_FLAGS
};

static int take_word(struct command_line *line, struct flag_reader *reader)
{
	if (line->runs_program)
		line->program = reader->words;
	else if (*reader->words && line->word_count == line->most_words)
		return fail(TARE_EINVAL, "'%s' is one word too many; see 'tare %s --help'",
			    *reader->words, line->name);
	else if (*reader->words)
		line->words[line->word_count++] = *reader->words++;
	return 0;
}

static int take_next(struct command_line *line, struct flag_reader *reader, bool *wants_help)
{
	const char *word = *reader->words;
	bool is_number = line->most_words && word[0] == '-' && isdigit((unsigned char)word[1]);
	int flag = is_number ? reader->flag_count : flags_next(reader);

	if (flag == HELP)
		*wants_help = true;
	else if (flag == FORMAT)
		return output_set_format(&line->output, reader->value, FORMAT_JSON);
	else if (flag == OUTPUT)
		line->output.path = reader->value;
	else if (flag == reader->flag_count)
		return take_word(line, reader);
	else
		return flag < 0 ? flag
				: line->take_flag(line->context, reader, flag - COMMON_FLAGS);
	return 0;
}

bool command_line_read(struct command_line *line, char **words, int *status)
{
	struct flag flags[COMMON_FLAGS + MAX_OWN_FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { line->name, flags, COMMON_FLAGS, words, NULL };
	bool wants_help = false;
	int error = 0;

	for (int i = 0; i < MAX_OWN_FLAGS && line->flags[i].name; i++)
		flags[reader.flag_count++] = line->flags[i];
	line->output.fd = line->runs_program ? STDERR_FILENO : STDOUT_FILENO;
	while (*reader.words && !error && !wants_help && !line->program)
		error = take_next(line, &reader, &wants_help);
	if (!error)
		error = wants_help ? output_string(STDOUT_FILENO, line->help)
				   : output_settle(&line->output, FORMAT_JSON);
	*status = error ? output_error(line->runs_program ? EXIT_OWN_FAILURE : EXIT_USAGE) : 0;
	return !error && !wants_help;
}

int command_finish(const struct output *output, struct text *report, int error, int status)
{
	if (!error)
		error = output_write(output, report);
	text_free(report);
	return error ? output_error(EXIT_USAGE) : status;
}
