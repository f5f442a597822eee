/* From the flags of `tare stat` to a plan. */
#include "base/flags.h"
#include "commands.h"
#include "stat/request.h"

#include "count/backends/perf/perf.h"
#include "recording/writer/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REPEATS 100000u
#define MAX_INTERVAL_MS 86400000u
#define DEFAULT_CPU_LEVEL 3u
#define EVENTS_WITHOUT_PMU "task-clock,context-switches,page-faults,time"

const char stat_help[] =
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

enum stat_flag {
	HELP,
	EVENT,
	OPTIONS,
	REGIONS,
	PER_THREAD,
	PER_PROCESS,
	CPUS,
	REPEAT,
	INTERVAL,
	REPRODUCIBLE,
	CPU_LEVEL,
	ENV,
	FORMAT,
	SEPARATOR,
	OUTPUT,
	/* The rest are the library's options of the same names. */
	BACKEND,
	SIM_CACHE,
	SIM_L1I,
	SIM_L1D,
	SIM_LLC,
	STAT_FLAGS
};

static const struct flag flags[STAT_FLAGS] = {
	[HELP] = { "--help", 'h', FLAG_PLAIN },
	[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
	[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },
	[REGIONS] = { "--regions", 0, FLAG_PLAIN },
	[PER_THREAD] = { "--per-thread", 0, FLAG_PLAIN },
	[PER_PROCESS] = { "--per-process", 0, FLAG_PLAIN },
	[CPUS] = { "--cpus", 'C', FLAG_WITH_VALUE },
	[REPEAT] = { "--repeat", 'r', FLAG_WITH_VALUE },
	[INTERVAL] = { "--interval", 'I', FLAG_WITH_VALUE },
	[REPRODUCIBLE] = { "--reproducible", 0, FLAG_MAY_HAVE_VALUE },
	[CPU_LEVEL] = { "--cpu-level", 0, FLAG_WITH_VALUE },
	[ENV] = { "--env", 0, FLAG_WITH_VALUE },
	[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
	[SEPARATOR] = { "--field-separator", 'x', FLAG_WITH_VALUE },
	[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	[BACKEND] = { "--backend", 0, FLAG_WITH_VALUE },
	[SIM_CACHE] = { "--sim-cache", 0, FLAG_WITH_VALUE },
	[SIM_L1I] = { "--sim-l1i", 0, FLAG_WITH_VALUE },
	[SIM_L1D] = { "--sim-l1d", 0, FLAG_WITH_VALUE },
	[SIM_LLC] = { "--sim-llc", 0, FLAG_WITH_VALUE },
};

static const struct conflict {
	enum stat_flag first, second;
} conflicts[] = {
	{ REGIONS, PER_THREAD }, { REGIONS, PER_PROCESS }, { REGIONS, REPEAT },
	{ REGIONS, INTERVAL },	 { REGIONS, CPU_LEVEL },   { REGIONS, SEPARATOR },
	{ REPEAT, INTERVAL },	 { REPEAT, PER_THREAD },   { REPEAT, PER_PROCESS },
	{ SEPARATOR, FORMAT },	 { REGIONS, CPUS },
};

/* The latest value of each flag: "" if it has none, and NULL if it was not given. */
typedef const char *given_flags[STAT_FLAGS];

static void add_to_list(struct text *list, const char *words)
{
	text_printf(list, "%s%s", list->length ? "," : "", words);
}

const char *const cpu_level_names[CPU_LEVELS] = { "host", "x86-64-v1", "x86-64-v2", "x86-64-v3",
						  "x86-64-v4" };

static int set_cpu_level(struct run_settings *settings, const char *name)
{
	for (uint32_t level = 0; level < CPU_LEVELS; level++) {
		if (!words_equal(name, cpu_level_names[level]))
			continue;
		settings->cpu_level = level;
		return 0;
	}
	return fail(TARE_EINVAL,
		    "the CPU level cannot be '%s'; give x86-64-v1 to x86-64-v4, or host", name);
}

static int add_variable(struct environment *added, const char *word)
{
	if (word[0] == '=')
		return fail(TARE_EINVAL, "--env cannot be '%s'; give NAME or NAME=VALUE", word);
	if (strchr(word, '='))
		return environment_put(added, word);

	const char *value = getenv(word);
	return value ? environment_set(added, word, value) : 0;
}

static int take_value(struct stat_request *request, const struct flag_reader *reader, int flag)
{
	if (!*reader->value)
		return fail(TARE_EINVAL, "%s cannot be empty; see 'tare stat --help'",
			    flags[flag].name);
	switch (flag) {
	case EVENT:
		add_to_list(&request->events, reader->value);
		return 0;
	case OPTIONS:
		add_to_list(&request->options, reader->value);
		return 0;
	case CPUS:
		return stat_read_cpus(&request->cpus, reader->value);
	case REPEAT:
		return flags_number(reader, flag, MAX_REPEATS, &request->repeats);
	case INTERVAL:
		return flags_number(reader, flag, MAX_INTERVAL_MS, &request->interval_ms);
	case REPRODUCIBLE:
	case CPU_LEVEL:
		return set_cpu_level(&request->settings, reader->value);
	case ENV:
		return add_variable(&request->added_variables, reader->value);
	case FORMAT:
		return output_set_format(&request->output, reader->value, FORMAT_CSV);
	default:
		return 0;
	}
}

/* Later options win, so the flags go after --options, or after the environment's options. */
static void append_options(struct text *options, const given_flags given)
{
	const char *inherited = getenv("TARE_OPTIONS");

	for (int flag = BACKEND; flag < STAT_FLAGS; flag++) {
		if (!given[flag])
			continue;
		if (!options->length && inherited)
			text_add(options, inherited);
		add_to_list(options, flags[flag].name + strlen("--"));
		text_printf(options, "=%s", given[flag]);
	}
}

static int set_output(struct stat_request *request, const char *pattern)
{
	int error = recording_expand_path(&request->output_name, pattern);

	request->output.path = request->output_name;
	return error;
}

static int settle(struct stat_request *request, const given_flags given)
{
	static const enum stat_flag soft_flags[] = { PER_THREAD, PER_PROCESS, CPU_LEVEL,
						     REPRODUCIBLE };

	for (size_t i = 0; i < ARRAY_COUNT(conflicts); i++)
		if (given[conflicts[i].first] && given[conflicts[i].second])
			return fail(TARE_EINVAL, "%s and %s do not go together; leave one out",
				    flags[conflicts[i].first].name,
				    flags[conflicts[i].second].name);
	if (given[REGIONS] && given[REPRODUCIBLE] && *given[REPRODUCIBLE])
		return fail(TARE_EINVAL, "--regions cannot fix the CPU level; leave out '=%s'",
			    given[REPRODUCIBLE]);
	if (!*request->command)
		return fail(TARE_EINVAL, "no program to run; name one, as in 'tare stat -- ls'");
	for (size_t i = 0; i < ARRAY_COUNT(soft_flags); i++)
		if (given[soft_flags[i]])
			request->soft_flag = flags[soft_flags[i]].name;
	request->wants_regions = given[REGIONS];
	request->wants_threads = given[PER_THREAD];
	request->wants_processes = given[PER_PROCESS];
	request->settings.is_reproducible = given[REPRODUCIBLE];
	if (given[REPRODUCIBLE] && !*given[REPRODUCIBLE] && !given[CPU_LEVEL] && !given[REGIONS])
		request->settings.cpu_level = DEFAULT_CPU_LEVEL;
	request->separator =
		given[SEPARATOR] && !strcmp(given[SEPARATOR], "\\t") ? "\t" : given[SEPARATOR];
	append_options(&request->options, given);
	return given[OUTPUT] ? set_output(request, given[OUTPUT]) : 0;
}

int stat_request_read(struct stat_request *request, char **words)
{
	struct flag_reader reader = { "stat", flags, STAT_FLAGS, words, NULL };
	given_flags given = { 0 };
	int flag;

	*request = (struct stat_request){ .output.fd = STDERR_FILENO };
	while ((flag = flags_next(&reader)) != STAT_FLAGS) {
		if (flag < 0)
			return flag;
		request->wants_help = flag == HELP;
		if (request->wants_help)
			return 0;
		given[flag] = reader.value ? reader.value : "";

		int error = reader.value ? take_value(request, &reader, flag) : 0;
		if (error)
			return error;
	}
	request->command = reader.words;
	return settle(request, given);
}

static int make_plan(const struct stat_request *request, struct plan *plan)
{
	if (request->events.has_failed || request->options.has_failed)
		return fail_out_of_memory();
	return plan_make(plan, request->events.data, request->options.data);
}

static int plan_on_soft(struct stat_request *request, struct plan *plan,
			const struct backend *chosen)
{
	char refusal[ERROR_BYTES];

	if (chosen && !chosen->traces)
		return fail(TARE_EINVAL,
			    "%s works only on the soft backend, not on %s; leave one out",
			    request->soft_flag, chosen->name);
	append_options(&request->options, (given_flags){ [BACKEND] = "soft" });

	int error = make_plan(request, plan);
	if (!error && !plan->backend->traces)
		error = fail(TARE_ENOTSUP, "that counts no clocks; ask for 'instructions'");
	if (error != TARE_ENOTSUP)
		return error;
	snprintf(refusal, sizeof(refusal), "%s", tare_last_error());
	return fail(error, "%s works only on the soft backend, and %s", request->soft_flag,
		    refusal);
}

int stat_request_plan(struct stat_request *request, struct plan *plan)
{
	const char *text = request->options.data ? request->options.data : getenv("TARE_OPTIONS");
	const char *inherited_events = getenv("TARE_EVENTS");
	struct options options;
	int error = options_parse(&options, text ? text : "");

	if (error)
		return error;
	if (CPU_COUNT(&request->cpus) && options.backend != &msr_backend)
		return fail(TARE_EINVAL,
			    "--cpus works only on the msr backend; add --backend msr, or "
			    "use --options pin=CPU");
	if (request->soft_flag)
		return plan_on_soft(request, plan, options.backend);
	if (!request->events.length && !(inherited_events && *inherited_events) &&
	    options.backend && !strcmp(options.backend->name, "perf") &&
	    perf_diagnose() == PERF_NO_PMU)
		text_add(&request->events, EVENTS_WITHOUT_PMU);
	return make_plan(request, plan);
}

void stat_request_free(struct stat_request *request)
{
	free(request->output_name);
	text_free(&request->events);
	text_free(&request->options);
	environment_free(&request->added_variables);
}
