#include "flags.h"

#include "exit_status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail_unknown(const struct flag_reader *reader, const char *word)
{
	char name[64];
	struct suggestion nearest = { .word = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (int i = 0; i < reader->flag_count; i++)
		suggestion_offer(&nearest, reader->flags[i].name);
	if (nearest.best)
		return fail(TARE_EINVAL, "unknown flag '%s'; did you mean '%s'?", name,
			    nearest.best);
	return fail(TARE_EINVAL, "unknown flag '%s'; see 'tare %s --help'", name, reader->command);
}

/* Sets `*value` to what is joined to the flag, or to NULL. */
static bool matches(const struct flag *flag, const char *word, const char **value)
{
	size_t length = strlen(flag->name);

	if (flag->letter && word[1] == flag->letter) {
		*value = word[2] ? word + 2 : NULL;
		return !*value || flag->kind == FLAG_WITH_VALUE;
	}
	if (strncmp(word, flag->name, length) != 0)
		return false;
	*value = word[length] ? word + length + 1 : NULL;
	return !word[length] || word[length] == '=';
}

int flags_next(struct flag_reader *reader)
{
	const char *word = *reader->words;
	int index = 0;

	if (!word || word[0] != '-' || !word[1])
		return reader->flag_count;
	reader->words++;
	if (!strcmp(word, "--"))
		return reader->flag_count;
	while (index < reader->flag_count && !matches(&reader->flags[index], word, &reader->value))
		index++;
	if (index == reader->flag_count)
		return fail_unknown(reader, word);

	const struct flag *flag = &reader->flags[index];
	if (flag->kind == FLAG_PLAIN && reader->value)
		return fail(TARE_EINVAL, "%s takes no value; leave out '=%s'", flag->name,
			    reader->value);
	if (flag->kind != FLAG_WITH_VALUE || reader->value)
		return index;
	if (!*reader->words || !strcmp(*reader->words, "--"))
		return fail(TARE_EINVAL, "%s needs a value; see 'tare %s --help'", word,
			    reader->command);
	reader->value = *reader->words++;
	return index;
}

int flags_number_in(const char *name, const char *value, uint64_t least, uint64_t most,
		    uint64_t *number)
{
	size_t digits = strspn(value, "0123456789");

	errno = 0;
	*number = strtoull(value, NULL, 10);
	if (digits && !value[digits] && !errno && *number >= least && *number <= most)
		return 0;
	return fail(TARE_EINVAL,
		    "%s cannot be '%s'; give a whole number from %" PRIu64 " to %" PRIu64, name,
		    value, least, most);
}

int flags_number(const struct flag_reader *reader, int flag, uint32_t most, uint32_t *number)
{
	uint64_t value;
	int error = flags_number_in(reader->flags[flag].name, reader->value, 1, most, &value);

	if (!error)
		*number = (uint32_t)value;
	return error;
}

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
