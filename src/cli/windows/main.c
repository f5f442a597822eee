/* The commands on Windows. */
#include "bench/subjects/subjects.h"
#include "cli/commands.h"
#include "cli/dispatch.h"
#include "os/windows/windows_os.h"

#include <stdlib.h>

static const struct command commands[] = {
	{ "stat", stat_command },
	{ "bench", bench_command },
	{ "compare", compare_command },
	{ "list", list_command },
	{ "doctor", doctor_command },
	{ "driver", driver_command },
	{ "record", NULL },
	{ "trace", NULL },
	{ "report", NULL },
	{ "explain", NULL },
	{ "run", NULL },
	{ NULL, NULL },
};

static const char help[] = HELP_OPENING
	"  stat     run a program and count the events of its named regions\n"
	"  bench    time a function in a DLL, or a program\n"
	"  compare  tell whether code has become faster or slower\n"
	"  list     show the events, and which can be counted here\n"
	"  doctor   show what works on this machine, why not, and the remedy\n"
	"  driver   install, start, stop or remove the driver of the hardware counters\n"
	"\n"
	"record, trace, report, explain and run need Linux.\n" HELP_FLAGS
	"  tare stat --regions -e instructions,branches -- game.exe\n"
	"  tare bench hash.dll:hash_page\n"
	"  tare doctor\n";

int wmain(int count, wchar_t **wide_words);

int wmain(int count, wchar_t **wide_words)
{
	static char **words;

	words = calloc((size_t)count + 1, sizeof(char *));
	for (int i = 0; i < count; i++)
		if (!words || !(words[i] = windows_narrow(wide_words[i])))
			return output_error(fail(EXIT_USAGE, "out of memory; free some"));
	worker_serve_if_asked(words);
	return dispatch(commands, help, words);
}
