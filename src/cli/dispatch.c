/* The list of commands, and the choice of one from the words of main. */
#include "base/table.h"
#include "base/words.h"
#include "command_line.h"
#include "commands.h"

#ifdef _WIN32
#define EITHER(on_linux, on_windows) on_windows
#else
#define EITHER(on_linux, on_windows) on_linux
#endif

static const struct command {
	const char *name;
	int (*run)(char **words); /* NULL if it needs Linux */
	const char *summary;
} commands[] = {
	{ "stat", stat_command,
	  EITHER("run a program and count its events, whole or by named region",
		 "run a program and count the events of its named regions") },
	{ "bench", bench_command,
	  EITHER("time a function, a snippet of assembly or a program",
		 "time a function in a DLL, or a program") },
	{ "compare", compare_command, "tell whether code has become faster or slower" },
	{ "record", EITHER(record_command, NULL),
	  "run a program and record where its events happen" },
	{ "trace", EITHER(trace_command, NULL), "run a program and record every taken branch" },
	{ "report", EITHER(report_command, NULL),
	  "show a recording, or export it for another tool" },
	{ "explain", EITHER(explain_command, NULL),
	  "find the mistakes in code that programs the counters" },
	{ "run", EITHER(run_command, NULL), "run such code on a model of a CPU's counters" },
	{ "list", list_command, "show the events, and which can be counted here" },
	{ "doctor", doctor_command, "show what works on this machine, why not, and the remedy" },
#ifdef _WIN32
	{ "driver", driver_command,
	  "install, start, stop or remove the driver of the hardware counters" },
#endif
};

static const char help_opening[] =
	"tare counts what x86 code costs, with or without hardware counters.\n"
	"\n"
	"Usage: tare COMMAND [FLAGS]\n"
	"\n"
	"Commands:\n";

static const char help_flags[] =
	"\n"
	"Flags:\n"
	"  -h, --help     show this; 'tare COMMAND --help' shows a command's flags\n"
	"  -V, --version  show the version\n"
	"\n"
	"Examples:\n";

static const char help_examples[] =
	EITHER("  tare stat -- gzip -k big.txt\n"
	       "  tare stat --regions -e instructions,branches -- ./game\n"
	       "  tare list cache\n",
	       "  tare stat --regions -e instructions,branches -- game.exe\n"
	       "  tare bench hash.dll:hash_page\n"
	       "  tare doctor\n");

/* What other tools call a job that tare has. */
static const struct {
	const char *name, *ours;
} synonyms[] = {
	{ "annotate", "report --annotate" }, { "diff", "compare" },    { "profile", "record" },
	{ "script", "report --list" },	     { "benchmark", "bench" }, { "count", "stat" },
};

static void explain_unknown(const char *name)
{
	const char *kind = name[0] == '-' ? "flag" : "command";
	struct suggestion nearest = { .word = name };

	for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
		suggestion_offer(&nearest, commands[i].name);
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

static int run_named(const char *name, char **words)
{
	for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (commands[i].run)
			return commands[i].run(words);
		return output_error(
			fail(EXIT_USAGE,
			     "'tare %s' needs Linux; run it there or in WSL, or see 'tare --help'",
			     name));
	}
	explain_unknown(name);
	return output_error(EXIT_USAGE);
}

static int show_help(int fd, int status)
{
	struct table table = { .indent = 2 };
	struct text text = { 0 };

	text_add(&text, help_opening);
	for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
		if (commands[i].run)
			table_add_pair(&table, commands[i].name, commands[i].summary);
	table_finish(&table, &text);
	text_printf(&text, "%s%s%s",
		    EITHER("", "\nrecord, trace, report, explain and run need Linux.\n"),
		    help_flags, help_examples);
	return command_finish(&(struct output){ .fd = fd }, &text, 0, status);
}

/* Whether the word is that flag, its short form, or its name with no dashes. */
static bool asks_for(const char *word, const char *flag, const char *short_flag)
{
	return !strcmp(word, flag) || !strcmp(word, short_flag) || !strcmp(word, flag + 2);
}

int dispatch(char **words)
{
	output_start();
	/* This makes the room for an error while there is still memory for it. */
	(void)tare_last_error();
	if (!words[0] || !words[1])
		return show_help(STDERR_FILENO, EXIT_USAGE);

	char help_flag[] = "--help";
	bool wants_help = asks_for(words[1], help_flag, "-h");
	if (wants_help && words[2] && !asks_for(words[2], help_flag, "-h"))
		return run_named(words[2], (char *[]){ help_flag, NULL });
	if (wants_help)
		return show_help(STDOUT_FILENO, 0);
	if (asks_for(words[1], "--version", "-V"))
		return output_string(STDOUT_FILENO, "tare " TARE_VERSION "\n")
			       ? output_error(EXIT_USAGE)
			       : 0;
	return run_named(words[1], words + 2);
}
