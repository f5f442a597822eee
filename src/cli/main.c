/* Picks the command. */
#include "commands.h"
#include "output.h"
#include "run.h"

#include <string.h>

static const struct command {
	const char *name;
	int (*run)(char **words);
} commands[] = {
	{ "stat", stat_command },	{ "bench", bench_command }, { "compare", compare_command },
	{ "record", record_command },	{ "trace", trace_command }, { "report", report_command },
	{ "explain", explain_command }, { "run", run_command },	    { "list", list_command },
	{ "doctor", doctor_command },
};

static const char help[] =
	"tare counts what x86 code costs, with or without hardware counters.\n"
	"\n"
	"Usage: tare COMMAND [FLAGS]\n"
	"\n"
	"Commands:\n"
	"  stat     run a program and count its events, whole or by named region\n"
	"  list     show the events, and which can be counted here\n"
	"  doctor   show what works on this machine, why not, and the remedy\n"
	"\n"
	"Flags:\n"
	"  -h, --help   show this; 'tare COMMAND --help' shows a command's flags\n"
	"  --version    show the version\n"
	"\n"
	"Examples:\n"
	"  tare stat -- gzip -k big.txt\n"
	"  tare stat --regions -e instructions,branches -- ./game\n"
	"  tare list cache\n";

static int dispatch(const char *name, char **words)
{
	struct suggestion nearest = { .word = name };

	for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
		if (!commands[i].run)
			continue;
		if (!strcmp(name, commands[i].name))
			return commands[i].run(words);
		suggestion_offer(&nearest, commands[i].name);
	}
	suggestion_offer(&nearest, "--help");
	suggestion_offer(&nearest, "--version");

	const char *kind = name[0] == '-' ? "flag" : "command";
	if (nearest.best)
		error_set("unknown %s '%s'; did you mean '%s'?", kind, name, nearest.best);
	else
		error_set("unknown %s '%s'; see 'tare --help'", kind, name);
	return output_error(EXIT_USAGE);
}

int main(int argc, char **argv)
{
	run_launch_if_asked(argv);
	output_start();
	if (argc < 2) {
		output_string(STDERR_FILENO, help);
		return EXIT_USAGE;
	}

	char help_flag[] = "--help";
	bool wants_help =
		!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argc > 2)
		return dispatch(argv[2], (char *[]){ help_flag, NULL });
	if (wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (!strcmp(argv[1], "--version"))
		return output_string(STDOUT_FILENO, "tare " TARE_VERSION "\n")
			       ? output_error(EXIT_USAGE)
			       : 0;
	return dispatch(argv[1], argv + 2);
}
