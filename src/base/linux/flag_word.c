/* Through argp, which is glibc's only way to call getopt_long with a state of one's own. */
#include "base/flag_word.h"

#include "base/error.h"

#include <argp.h>

struct found {
	int key;
	char *value;
};

static error_t take(int key, char *value, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG || key >= FIRST_NAME_KEY + MAX_FLAGS)
		return ARGP_ERR_UNKNOWN;
	*(struct found *)state->input = (struct found){ key, value };
	return 0;
}

int flag_word_scan(struct flag_reader *reader, char *word)
{
	struct argp_option options[2 * MAX_FLAGS + 1] = { 0 }, *next = options;
	struct found found = { '?', NULL };

	for (int i = 0; i < reader->flag_count; i++) {
		const struct flag *flag = &reader->flags[i];

		*next++ = (struct argp_option){ flag->name + 2, FIRST_NAME_KEY + i, "",
						.flags = OPTION_ARG_OPTIONAL };
		if (flag->letter)
			*next++ =
				(struct argp_option){ .key = flag->letter, .flags = OPTION_ALIAS };
	}
	if (argp_parse(&(struct argp){ options, .parser = take }, 2, (char *[]){ word, word, NULL },
		       ARGP_SILENT, NULL, &found) == ENOMEM)
		return fail_out_of_memory();
	reader->value = found.value;
	return found.key;
}
