/* mingw's getopt_long is linked statically, so the DLL's state is its own. */
#include "base/flag_word.h"

#include <getopt.h>
#include <stdio.h>

int flag_word_scan(struct flag_reader *reader, char *word)
{
	struct option names[MAX_FLAGS + 1] = { 0 };
	char letters[3 * MAX_FLAGS + 1] = "", *end = letters;

	for (int i = 0; i < reader->flag_count; i++) {
		const struct flag *flag = &reader->flags[i];

		names[i] = (struct option){ flag->name + 2, optional_argument, NULL,
					    FIRST_NAME_KEY + i };
		if (flag->letter)
			end += sprintf(end, "%c::", flag->letter);
	}
	optind = opterr = 0;

	int key = getopt_long(2, (char *[]){ word, word, NULL }, letters, names, NULL);
	reader->value = optarg;
	return key < 0 ? '?' : key;
}
