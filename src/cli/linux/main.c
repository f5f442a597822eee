/* The commands on Linux. */
#include "cli/commands.h"
#include "cli/dispatch.h"
#include "launch/launch.h"

static const struct command commands[] = {
	{ "stat", stat_command },
	{ "bench", bench_command },
	{ "compare", compare_command },
	{ "record", record_command },
	{ "trace", trace_command },
	{ "report", report_command },
	{ "explain", explain_command },
	{ "run", run_command },
	{ "list", list_command },
	{ "doctor", doctor_command },
	{ NULL, NULL },
};

static const char help[] = HELP_OPENING
	"  stat     run a program and count its events, whole or by named region\n"
	"  bench    time a function, a snippet of assembly or a program\n"
	"  compare  tell whether code has become faster or slower\n"
	"  record   run a program and record where its events happen\n"
	"  trace    run a program and record every taken branch\n"
	"  report   show a recording, or export it for another tool\n"
	"  explain  find the mistakes in code that programs the counters\n"
	"  run      run such code on a model of a CPU's counters\n"
	"  list     show the events, and which can be counted here\n"
	"  doctor   show what works on this machine, why not, and the remedy\n" HELP_FLAGS
	"  tare stat -- gzip -k big.txt\n"
	"  tare stat --regions -e instructions,branches -- ./game\n"
	"  tare list cache\n";

int main(int argc, char **argv)
{
	(void)argc;
	run_launch_if_asked(argv);
	return dispatch(commands, help, argv);
}
