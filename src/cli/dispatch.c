#include "dispatch.h"

#include "commands.h"

#include <string.h>

/* What other tools call a job that tare has. */
static const struct {
	const char *name, *ours;
} synonyms[] = {
	{ "annotate", "report --annotate" }, { "diff", "compare" },    { "profile", "record" },
	{ "script", "report --list" },	     { "benchmark", "bench" }, { "count", "stat" },
};

static void explain_unknown(const struct command *commands, const char *name)
{
	const char *kind = name[0] == '-' ? "flag" : "command";
	struct suggestion nearest = { .word = name };

	for (const struct command *command = commands; command->name; command++)
		suggestion_offer(&nearest, command->name);
	suggestion_offer(&nearest, "--help");
	suggestion_offer(&nearest, "--version");
	for (size_t i = 0; i < ARRAY_COUNT(synonyms); i++)
		if (words_equal(name, synonyms[i].name))
			nearest.best = synonyms[i].ours;
	if (name[0] != '-' && strpbrk(name, "/\\"))
		error_set("'%s' is no command; to count that program, put 'stat --' before it",
			  name);
	else if (nearest.best)
		error_set("unknown %s '%s'; did you mean '%s'?", kind, name, nearest.best);
	else
		error_set("unknown %s '%s'; see 'tare --help'", kind, name);
}

static int run_named(const struct command *commands, const char *name, char **words)
{
	const struct command *command = commands;

	while (command->name && strcmp(name, command->name) != 0)
		command++;
	if (command->run)
		return command->run(words);
	if (command->name)
		error_set("'tare %s' needs Linux; run it there or in WSL, or see 'tare --help'",
			  name);
	else
		explain_unknown(commands, name);
	return output_error(EXIT_USAGE);
}

/* Whether the word is that flag, its short form, or its name with no dashes. */
static bool asks_for(const char *word, const char *flag, const char *short_flag)
{
	return !strcmp(word, flag) || !strcmp(word, short_flag) || !strcmp(word, flag + 2);
}

int dispatch(const struct command *commands, const char *help, char **words)
{
	output_start();
	/* This makes the room for an error while there is still memory for it. */
	(void)tare_last_error();
	if (!words[0] || !words[1]) {
		output_string(STDERR_FILENO, help);
		return EXIT_USAGE;
	}

	char help_flag[] = "--help";
	bool wants_help = asks_for(words[1], help_flag, "-h");
	if (wants_help && words[2] && !asks_for(words[2], help_flag, "-h"))
		return run_named(commands, words[2], (char *[]){ help_flag, NULL });
	if (wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (asks_for(words[1], "--version", "-V"))
		return output_string(STDOUT_FILENO, "tare " TARE_VERSION "\n")
			       ? output_error(EXIT_USAGE)
			       : 0;
	return run_named(commands, words[1], words + 2);
}

int command_finish(const struct output *output, struct text *report, int error, int status)
{
	if (!error)
		error = output_write(output, report);
	text_free(report);
	return error ? output_error(EXIT_USAGE) : status;
}
