/* Picks the command from the words of main. */
#ifndef CLI_DISPATCH_H
#define CLI_DISPATCH_H

#include "os/output.h"

/* A platform's help is the first, its commands, the second, and its examples. */
#define HELP_OPENING                                                                               \
	"tare counts what x86 code costs, with or without hardware counters.\n"                    \
	"\n"                                                                                       \
	"Usage: tare COMMAND [FLAGS]\n"                                                            \
	"\n"                                                                                       \
	"Commands:\n"
#define HELP_FLAGS                                                                                 \
	"\n"                                                                                       \
	"Flags:\n"                                                                                 \
	"  -h, --help     show this; 'tare COMMAND --help' shows a command's flags\n"              \
	"  -V, --version  show the version\n"                                                      \
	"\n"                                                                                       \
	"Examples:\n"

struct command {
	const char *name;
	int (*run)(char **words); /* NULL if it is only on Linux */
};

/* `commands` ends with a null name, and `words` with NULL. Gives the exit status. */
int dispatch(const struct command *commands, const char *help, char **words);

#endif
