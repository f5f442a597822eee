#include "flags.h"

#include "error.h"
#include "flag_word.h"
#include "words.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int point_to_help(const struct flag_reader *reader)
{
	if (reader->command)
		return fail(TARE_EINVAL, "%s; see 'tare %s --help'", tare_last_error(),
			    reader->command);
	return fail(TARE_EINVAL, "%s; see --help", tare_last_error());
}

int flags_fail_unknown(const struct flag_reader *reader, const char *word)
{
	char name[64];
	struct suggestion nearest = { .word = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (int i = 0; i < reader->flag_count; i++)
		suggestion_offer(&nearest, reader->flags[i].name);
	if (nearest.best)
		return fail(TARE_EINVAL, "unknown flag '%s'; did you mean '%s'?", name,
			    nearest.best);
	error_set("unknown flag '%s'", name);
	return point_to_help(reader);
}

/* getopt_long takes the start of a name for all of it, which a new flag would break. */
static bool is_meant(const struct flag_reader *reader, int index, int key, const char *word)
{
	const struct flag *flag = &reader->flags[index];

	if (key == flag->letter)
		return !reader->value || flag->kind == FLAG_WITH_VALUE;
	return key == FIRST_NAME_KEY + index && strcspn(word, "=") == strlen(flag->name);
}

int flags_next(struct flag_reader *reader)
{
	char *word = *reader->words;
	int index = 0;

	if (!word || word[0] != '-' || !word[1])
		return reader->flag_count;
	reader->words++;
	if (!strcmp(word, "--"))
		return reader->flag_count;

	assert(reader->flag_count <= MAX_FLAGS);

	int key = flag_word_scan(reader, word);
	if (key < 0)
		return key;
	while (index < reader->flag_count && !is_meant(reader, index, key, word))
		index++;
	if (index == reader->flag_count)
		return flags_fail_unknown(reader, word);

	const struct flag *flag = &reader->flags[index];
	if (flag->kind == FLAG_PLAIN && reader->value)
		return fail(TARE_EINVAL, "%s takes no value; leave out '=%s'", flag->name,
			    reader->value);
	if (flag->kind != FLAG_WITH_VALUE || reader->value)
		return index;
	if (!*reader->words || !strcmp(*reader->words, "--")) {
		error_set("%s needs a value", word);
		return point_to_help(reader);
	}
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
