#include "dispatch.h"

#include "commands.h"

#include <string.h>

static int run_named(const struct command *commands, const char *name, char **words)
{
	struct suggestion nearest = { .word = name };
	const struct command *command = commands;

	for (; command->name && strcmp(name, command->name) != 0; command++)
		suggestion_offer(&nearest, command->name);
	if (command->run)
		return command->run(words);
	suggestion_offer(&nearest, "--help");
	suggestion_offer(&nearest, "--version");

	const char *kind = name[0] == '-' ? "flag" : "command";
	if (command->name)
		error_set("'tare %s' needs Linux; run it there or in WSL, or see 'tare --help'",
			  name);
	else if (nearest.best)
		error_set("unknown %s '%s'; did you mean '%s'?", kind, name, nearest.best);
	else
		error_set("unknown %s '%s'; see 'tare --help'", kind, name);
	return output_error(EXIT_USAGE);
}

int dispatch(const struct command *commands, const char *help, char **words)
{
	output_start();
	if (!words[0] || !words[1]) {
		output_string(STDERR_FILENO, help);
		return EXIT_USAGE;
	}

	char help_flag[] = "--help";
	bool wants_help =
		!strcmp(words[1], "--help") || !strcmp(words[1], "-h") || !strcmp(words[1], "help");
	if (wants_help && words[2])
		return run_named(commands, words[2], (char *[]){ help_flag, NULL });
	if (wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (!strcmp(words[1], "--version"))
		return output_string(STDOUT_FILENO, "tare " TARE_VERSION "\n")
			       ? output_error(EXIT_USAGE)
			       : 0;
	return run_named(commands, words[1], words + 2);
}
