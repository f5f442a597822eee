/* tare stat: runs a program, and reports what it cost. */
#include "stat/stat.h"

#include "commands.h"
#include "launch_flags.h"
#include "os/host.h"

#define MAX_REPEATS 100000u
#define MAX_INTERVAL_MS 86400000u

#ifdef _WIN32
static const char help[] =
	"Usage: tare stat --regions [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a program that uses tare.dll, and reports its named regions on standard error, with\n"
	"those of its threads and children. Counting a whole program needs Linux.\n"
	"\n"
	"Flags:\n"
	"  -e, --event EVENTS   names or presets, with commas; may be repeated (see 'tare list')\n"
	"  --backend NAME       auto, driver, step or clock\n"
	"  --options TEXT       the library's options, such as pin=2\n"
	"  --env NAME=VALUE     set a variable; may be repeated\n"
	"  --format text|json|csv\n"
	"  -o, --output FILE\n"
	"\n" EXIT_STATUS_HELP "\n"
	"Examples:\n"
	"  tare stat --regions -e time -- game.exe\n"
	"  tare stat --regions -e instructions,branches --format json -o cost.json -- test.exe\n";
#else
static const char help[] =
	"Usage: tare stat [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a program and counts its events, with its threads and children. The report goes to\n"
	"standard error.\n"
	"\n"
	"What to count:\n"
	"  -e, --event EVENTS      names or presets, with commas; may be repeated (see 'tare "
	"list')\n"
	"  --backend NAME          auto, perf, soft, msr or clock\n"
	"  --options TEXT          the library's options, such as pin=2\n"
	"  --regions               the program's named regions, in place of the whole program\n"
	"  --per-thread            also each thread (soft)\n"
	"  --per-process           also each process (soft)\n"
	"  -C, --cpus LIST         keep it on these CPUs, such as 0,2-3 or all; count each (msr)\n"
	"  -r, --repeat N          run N times; show the mean and the spread\n"
	"  -I, --interval MS       also what happened in each MS milliseconds\n"
	"\n"
	"The same counts on every run and host (soft):\n"
	"  --reproducible[=LEVEL]  fix addresses, randomness, the environment and the CPU level\n"
	"  --cpu-level LEVEL       x86-64-v1 to x86-64-v4, or host (x86-64-v3 if reproducible)\n"
	"  --env NAME[=VALUE]      keep or set a variable; may be repeated\n"
	"\n"
	"The caches behind the sim.* events:\n"
	"  --sim-l1i, --sim-l1d, --sim-llc SIZE:WAYS:LINE    such as 32K:8:64\n"
	"  --sim-cache host|default\n"
	"\n"
	"The report:\n"
	"  --format text|json|csv  by default text, or what the file's name ends in\n"
	"  -x, --field-separator SEP  the columns of 'perf stat -x'\n"
	"  -o, --output FILE       %p is the process id, %h the host, %r the MPI or Slurm rank\n"
	"\n" EXIT_STATUS_HELP "\n"
	"Examples:\n"
	"  tare stat -- gzip -k big.txt\n"
	"  tare stat -e instructions --reproducible --format json -o cost.json -- ./parser in.txt\n"
	"  tare stat -e @cache --sim-l1d 48K:12:64 -- ./matrix\n"
	"  tare stat -e time,page-faults -r 10 -- make -n\n"
	"  tare stat --regions -e instructions,branches -- ./game\n";
#endif

enum stat_flag {
	REGIONS = SHARED_FLAGS,
	FORMAT,
	PER_THREAD,
	PER_PROCESS,
	CPUS,
	REPEAT,
	INTERVAL,
	SEPARATOR,
	STAT_FLAGS
};

static const struct flag own_flags[STAT_FLAGS] = {
	[REGIONS] = { "--regions", 0, FLAG_PLAIN },
	[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
	[PER_THREAD] = { "--per-thread", 0, FLAG_PLAIN },
	[PER_PROCESS] = { "--per-process", 0, FLAG_PLAIN },
	[CPUS] = { "--cpus", 'C', FLAG_WITH_VALUE },
	[REPEAT] = { "--repeat", 'r', FLAG_WITH_VALUE },
	[INTERVAL] = { "--interval", 'I', FLAG_WITH_VALUE },
	[SEPARATOR] = { "--field-separator", 'x', FLAG_WITH_VALUE },
};

static const struct flag_pair conflicts[] = {
	{ REGIONS, PER_THREAD }, { REGIONS, PER_PROCESS }, { REGIONS, REPEAT },
	{ REGIONS, INTERVAL },	 { REGIONS, CPU_LEVEL },   { REGIONS, SEPARATOR },
	{ REPEAT, INTERVAL },	 { REPEAT, PER_THREAD },   { REPEAT, PER_PROCESS },
	{ SEPARATOR, FORMAT },	 { REGIONS, CPUS },
};

static int take_value(void *context, int flag, const char *value)
{
	struct stat_request *request = context;

	switch (flag) {
	case CPUS:
		return launch_request_add_cpus(&request->launch, value);
	case REPEAT:
		return flags_number_in(own_flags[flag].name, value, 1, MAX_REPEATS,
				       &request->repeats);
	case INTERVAL:
		return flags_number_in(own_flags[flag].name, value, 1, MAX_INTERVAL_MS,
				       &request->interval_ms);
	case FORMAT:
		return output_set_format(&request->output, value, FORMAT_JSON | FORMAT_CSV);
	default:
		request->separator = strcmp(value, "\\t") ? value : "\t";
		return 0;
	}
}

/* Where a program has to count its own regions. */
static int check_for_windows(const struct launch_flags *flags)
{
	const uint32_t taken = 1u << OUTPUT | 1u << OPTIONS | 1u << ENV | 1u << BACKEND |
			       1u << EVENT | 1u << REGIONS | 1u << FORMAT;

	for (int flag = 0; flag < STAT_FLAGS; flag++)
		if (flags->given[flag] && !(taken >> flag & 1))
			return fail(TARE_ENOTSUP, "%s needs Linux; see 'tare stat --help'",
				    launch_flag_name(flags, flag));
	if (flags->given[REGIONS])
		return 0;
	return fail(TARE_ENOTSUP,
		    "counting a whole program needs Linux; add --regions for the regions that "
		    "it marks, or time it with 'tare bench -- COMMAND'");
}

static int settle(struct stat_request *request, struct launch_flags *flags, char **output_name)
{
	const char *const *given = flags->given;
	int error = launch_counts_programs ? 0 : check_for_windows(flags);

	if (error ||
	    (error = launch_flags_check_conflicts(flags, conflicts, ARRAY_COUNT(conflicts))))
		return error;
	if (given[REGIONS] && given[REPRODUCIBLE] && *given[REPRODUCIBLE])
		return fail(TARE_EINVAL, "--regions cannot fix the CPU level; leave out '=%s'",
			    given[REPRODUCIBLE]);
	if (given[PER_THREAD] || given[PER_PROCESS])
		request->launch.soft_flag =
			own_flags[given[PER_PROCESS] ? PER_PROCESS : PER_THREAD].name;
	error = launch_flags_settle(flags);
	if (given[REGIONS])
		request->launch.settings.cpu_level = 0;
	request->wants_regions = given[REGIONS];
	request->wants_parts[PART_INTERVAL] = given[INTERVAL];
	request->wants_parts[PART_THREAD] = given[PER_THREAD];
	request->wants_parts[PART_PROCESS] = given[PER_PROCESS];
	request->wants_parts[PART_CPU] = given[CPUS];
	/* On Windows a % is the shell's. */
	if (!error && given[OUTPUT] && launch_counts_programs)
		error = host_expand_path(output_name, given[OUTPUT]);
	request->output.path = *output_name ? *output_name : given[OUTPUT];
	return error;
}

int stat_command(char **words)
{
	struct stat_request request = { .output.fd = STDERR_FILENO };
	struct launch_flags flags = {
		.command = "stat",
		.help = help,
		.example = launch_counts_programs ? "-- ls" : "--regions -- game.exe",
		.takes_events = true,
		.own = own_flags,
		.first = REGIONS,
		.end = STAT_FLAGS,
		.take = take_value,
		.context = &request,
		.request = &request.launch,
	};
	struct program_end end = { 0 };
	char *output_name = NULL;
	int status = launch_flags_read(&flags, words) ? EXIT_OWN_FAILURE : 0;

	if (!status && !flags.given[HELP])
		status = settle(&request, &flags, &output_name) ? EXIT_OWN_FAILURE
								: stat_run(&request, &end);
	free(output_name);
	launch_request_free(&request.launch);
	return status ? output_error(status) : launch_imitate_end(&end);
}
