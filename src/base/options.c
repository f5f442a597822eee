#include "options.h"

#include "error.h"
#include "words.h"

#include <string.h>

#define OPTION_BYTES 96u

static int read_option(const struct option_list *list, void *target, const char *option)
{
	char name[OPTION_BYTES] = "";
	size_t length = strcspn(option, "=");
	const char *value = option + length + (option[length] == '=');
	struct suggestion nearest = { .word = memcpy(name, option, length) };

	for (const struct known_option *known = list->known; known < list->known + list->count;
	     known++) {
		if (!words_equal(name, known->name))
			continue;
		if (known->set(target, value))
			return 0;
		return fail(TARE_EINVAL, "%s%s%s cannot be '%s'; give %s", list->quote, known->name,
			    list->quote, value, known->wants);
	}
	for (size_t i = 0; i < list->count; i++)
		suggestion_offer(&nearest, list->known[i].name);
	if (!nearest.best)
		return list->take_other(target, option);
	return fail(TARE_EINVAL, "unknown option '%s'; did you mean '%s'?", name, nearest.best);
}

int options_read(const struct option_list *list, void *target, const char *text)
{
	char option[OPTION_BYTES];
	int error = 0;

	for (size_t length; !error && (length = words_next(&text, option, sizeof(option)));)
		error = length < sizeof(option)
				? read_option(list, target, option)
				: fail(TARE_EINVAL,
				       "the option '%.32s...' is longer than %u bytes"
				       "; separate options with commas",
				       option, OPTION_BYTES - 1);
	return error;
}
