/* The flags of a command that only reports. */
#include "output.h"

#include "base/exit_status.h"
#include "base/flags.h"

enum report_flag {
	HELP,
	FORMAT,
	OUTPUT,
	REPORT_FLAGS
};

static int take_word(struct flag_reader *reader, const char **word)
{
	if (!*reader->words)
		return 0;
	if (!word || *word)
		return fail(TARE_EINVAL, "'%s' is one word too many; see 'tare %s --help'",
			    *reader->words, reader->command);
	*word = *reader->words++;
	return 0;
}

bool flags_read_for_report(const char *command, char **words, const char *help,
			   struct output *output, const char **word, int *status)
{
	static const struct flag flags[REPORT_FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { command, flags, REPORT_FLAGS, words, NULL };
	bool wants_help = false;
	int error = 0;

	*output = (struct output){ .fd = STDOUT_FILENO };
	while (*reader.words && !error && !wants_help) {
		int flag = flags_next(&reader);

		if (flag == HELP)
			wants_help = true;
		else if (flag == FORMAT)
			error = output_set_format(output, reader.value, FORMAT_JSON);
		else if (flag == OUTPUT)
			output->path = reader.value;
		else
			error = flag < 0 ? flag : take_word(&reader, word);
	}
	if (!error)
		error = wants_help ? output_string(STDOUT_FILENO, help)
				   : output_settle(output, FORMAT_JSON);
	*status = error ? output_error(EXIT_USAGE) : 0;
	return !error && !wants_help;
}
