/* From the flags of `tare record` and `tare trace` to a request. */
#include "base/flags.h"
#include "capture/request.h"
#include "commands.h"

#include <inttypes.h>

#define DEFAULT_OUTPUT "tare.rec"
#define MAX_PERIOD (UINT64_C(1) << 48)
#define MAX_FREQUENCY 100000u
#define MAX_SEED UINT64_MAX

#define HELP_ON_SOFT                                                                               \
	"On the soft backend, as in 'tare stat':\n"                                                \
	"  --reproducible[=LEVEL], --cpu-level LEVEL, --env NAME[=VALUE], --options TEXT\n"
#define HELP_ON_OUTPUT                                                                             \
	"The recording:\n"                                                                         \
	"  -o, --output FILE       " DEFAULT_OUTPUT " by default. %p is the process id, %h the "   \
	"host,\n"                                                                                  \
	"                          and %r the rank under Open MPI, MPICH or Slurm; - is standard " \
	"output\n"                                                                                 \
	"  -q, --quiet             no summary on standard error\n"                                 \
	"\n" EXIT_STATUS_HELP

const char record_help[] =
	"Usage: tare record [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a program and records where its events happen, for 'tare report'. With a PMU it\n"
	"samples. Without one it charges every event to its instruction, exactly.\n"
	"\n"
	"What to record:\n"
	"  -e, --event EVENTS      names or presets, with commas; 'time' samples on a timer\n"
	"  -g, --call-paths        also who called\n"
	"  --stack-bytes N         how much of the stack to copy for a sample's callers\n"
	"  -c, --period N          a sample at every Nth event (for 'time', in nanoseconds)\n"
	"  --jitter N              vary each period by up to N either way (soft)\n"
	"  --seed N                of the jitter; 0 by default\n"
	"  -F, --frequency HZ      about so many samples a second (not on soft)\n"
	"  -b, --branch-stacks     fail unless each sample comes with its last branches (LBR)\n"
	"  --timeline              only when the program's regions and frames begin and end\n"
	"  --backend NAME          auto, perf, soft or clock\n"
	"\n" HELP_ON_SOFT
	"  --sim-l1i, --sim-l1d, --sim-llc SIZE:WAYS:LINE, --sim-cache host|default\n"
	"\n" HELP_ON_OUTPUT "\n"
	"Examples:\n"
	"  tare record -g -o gzip.rec -- gzip -k big.txt\n"
	"  tare record -e sim.l1d-misses,sim.branch-misses -- ./matrix\n"
	"  tare record -e time -g -- ./server\n"
	"  tare record --timeline -- ./game\n"
	"  mpirun -n 8 tare record -o solver.%r.rec -- ./solver\n";

const char trace_help[] =
	"Usage: tare trace [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a program and records every branch that each thread takes, in order, for\n"
	"'tare report'. It loses none, unless --backend perf asks for Intel's trace store.\n"
	"\n"
	"What to record:\n"
	"  --last N                only each thread's last N branches; shows them after a crash\n"
	"  --module NAME           only branches from or to this file, such as libz; may be "
	"repeated\n"
	"  --function NAME         only branches from or to this function; may be repeated\n"
	"  --region NAME           only while the program has this region open (soft)\n"
	"  --backend NAME          auto, perf or soft\n"
	"\n" HELP_ON_SOFT "\n" HELP_ON_OUTPUT "\n"
	"Examples:\n"
	"  tare trace -o parser.rec -- ./parser in.txt\n"
	"  tare trace --last 1000 -- ./crashes\n"
	"  tare trace --module libz --function 'inflate*' -- ./viewer big.png\n";

/* Each command takes a run of these. */
enum record_flag {
	LAST,
	MODULE,
	FUNCTION,
	REGION,
	/* Both take these. Those from OUTPUT up to CALL_PATHS are read by `tare stat`. */
	HELP,
	QUIET,
	OUTPUT,
	BACKEND,
	OPTIONS,
	REPRODUCIBLE,
	CPU_LEVEL,
	ENV,
	/* Only `record` takes these. */
	EVENT,
	SIM_CACHE,
	SIM_L1I,
	SIM_L1D,
	SIM_LLC,
	CALL_PATHS,
	STACK_BYTES,
	PERIOD,
	JITTER,
	SEED,
	FREQUENCY,
	BRANCH_STACKS,
	TIMELINE,
	RECORD_FLAGS
};

static const struct flag flags[RECORD_FLAGS] = {
	[LAST] = { "--last", 0, FLAG_WITH_VALUE },
	[MODULE] = { "--module", 0, FLAG_WITH_VALUE },
	[FUNCTION] = { "--function", 0, FLAG_WITH_VALUE },
	[REGION] = { "--region", 0, FLAG_WITH_VALUE },
	[HELP] = { "--help", 'h', FLAG_PLAIN },
	[QUIET] = { "--quiet", 'q', FLAG_PLAIN },
	[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	[BACKEND] = { "--backend", 0, FLAG_WITH_VALUE },
	[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },
	[REPRODUCIBLE] = { "--reproducible", 0, FLAG_MAY_HAVE_VALUE },
	[CPU_LEVEL] = { "--cpu-level", 0, FLAG_WITH_VALUE },
	[ENV] = { "--env", 0, FLAG_WITH_VALUE },
	[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
	[SIM_CACHE] = { "--sim-cache", 0, FLAG_WITH_VALUE },
	[SIM_L1I] = { "--sim-l1i", 0, FLAG_WITH_VALUE },
	[SIM_L1D] = { "--sim-l1d", 0, FLAG_WITH_VALUE },
	[SIM_LLC] = { "--sim-llc", 0, FLAG_WITH_VALUE },
	[CALL_PATHS] = { "--call-paths", 'g', FLAG_PLAIN },
	[STACK_BYTES] = { "--stack-bytes", 0, FLAG_WITH_VALUE },
	[PERIOD] = { "--period", 'c', FLAG_WITH_VALUE },
	[JITTER] = { "--jitter", 0, FLAG_WITH_VALUE },
	[SEED] = { "--seed", 0, FLAG_WITH_VALUE },
	[FREQUENCY] = { "--frequency", 'F', FLAG_WITH_VALUE },
	[BRANCH_STACKS] = { "--branch-stacks", 'b', FLAG_PLAIN },
	[TIMELINE] = { "--timeline", 0, FLAG_PLAIN },
};

static const struct flag_pair {
	enum record_flag first, second;
} conflicts[] = {
	{ PERIOD, FREQUENCY },	  { TIMELINE, CALL_PATHS },    { TIMELINE, PERIOD },
	{ TIMELINE, FREQUENCY },  { TIMELINE, BRANCH_STACKS }, { TIMELINE, REPRODUCIBLE },
	{ TIMELINE, CPU_LEVEL },
}, needs[] = { { JITTER, PERIOD }, { SEED, JITTER }, { STACK_BYTES, CALL_PATHS } };

static int take_value(struct record_request *request, enum record_flag flag, const char *value)
{
	struct capture_request *capture = &request->capture;
	const char *name = flags[flag].name;
	uint64_t number;
	int error;

	switch (flag) {
	case LAST:
		return flags_number_in(name, value, 1, RECORDING_MAX_LAST, &capture->last);
	case PERIOD:
		return flags_number_in(name, value, 1, MAX_PERIOD, &capture->period);
	case JITTER:
		return flags_number_in(name, value, 0, MAX_PERIOD, &capture->jitter);
	case SEED:
		return flags_number_in(name, value, 0, MAX_SEED, &capture->seed);
	case FREQUENCY:
		error = flags_number_in(name, value, 1, MAX_FREQUENCY, &number);
		capture->frequency = (uint32_t)number;
		return error;
	case STACK_BYTES:
		error = flags_number_in(name, value, sizeof(uint64_t), CAPTURE_MAX_STACK_BYTES,
					&number);
		capture->stack_bytes = (uint32_t)(number - number % sizeof(uint64_t));
		return error;
	case MODULE:
		return ARRAY_ADD(request->modules, value) ? 0 : fail_out_of_memory();
	case FUNCTION:
		return ARRAY_ADD(request->functions, value) ? 0 : fail_out_of_memory();
	case REGION:
		if (capture->region)
			return fail(TARE_EINVAL, "--region is given twice; trace one at a time");
		capture->region = value;
		return 0;
	default:
		return 0;
	}
}

static int share_words(struct record_request *request, char **word, char **end)
{
	for (; word < end; word++)
		if (!ARRAY_ADD(request->shared_words, *word))
			return fail_out_of_memory();
	return 0;
}

static int check_together(const struct record_request *request, const bool given[RECORD_FLAGS])
{
	for (size_t i = 0; i < ARRAY_COUNT(conflicts); i++)
		if (given[conflicts[i].first] && given[conflicts[i].second])
			return fail(TARE_EINVAL, "%s and %s do not go together; leave one out",
				    flags[conflicts[i].first].name,
				    flags[conflicts[i].second].name);
	for (size_t i = 0; i < ARRAY_COUNT(needs); i++)
		if (given[needs[i].first] && !given[needs[i].second])
			return fail(TARE_EINVAL, "%s means nothing without %s; add that",
				    flags[needs[i].first].name, flags[needs[i].second].name);
	if (given[JITTER] && request->capture.jitter >= request->capture.period)
		return fail(TARE_EINVAL, "--jitter must be below the period; give at most %" PRIu64,
			    request->capture.period - 1);
	return 0;
}

static int settle(struct record_request *request, const bool given[RECORD_FLAGS], char **command)
{
	static char default_output[] = "--output=" DEFAULT_OUTPUT, end_of_flags[] = "--";
	char **end = command;
	int error = check_together(request, given);

	if (error)
		return error;
	if (!*command)
		return fail(TARE_EINVAL, "no program to run; name one, as in 'tare %s -- ls'",
			    request->is_trace ? "trace" : "record");
	while (*end++)
		continue;
	if ((!given[OUTPUT] && !ARRAY_ADD(request->shared_words, default_output)) ||
	    !ARRAY_ADD(request->shared_words, end_of_flags) || share_words(request, command, end))
		return fail_out_of_memory();
	error = stat_request_read(&request->shared, request->shared_words.items);
	if (error)
		return error;
	request->takes_standard_output = !strcmp(request->shared.output.path, "-");
	request->path =
		request->takes_standard_output ? "/dev/stdout" : request->shared.output.path;
	request->is_quiet = given[QUIET];
	request->wants_timeline = given[TIMELINE];
	request->capture.wants_call_paths = given[CALL_PATHS];
	request->capture.wants_branch_stacks = given[BRANCH_STACKS];
	request->capture.settings = request->shared.settings;
	request->soft_flag = request->shared.soft_flag;
	if (given[JITTER] || given[REGION])
		request->soft_flag = flags[given[JITTER] ? JITTER : REGION].name;
	if (given[STACK_BYTES])
		request->perf_flag = flags[STACK_BYTES].name;
	if (given[FREQUENCY] || given[BRANCH_STACKS])
		request->perf_flag = flags[given[FREQUENCY] ? FREQUENCY : BRANCH_STACKS].name;
	return 0;
}

int record_request_read(struct record_request *request, char **words)
{
	int first = request->is_trace ? LAST : HELP;
	int end = request->is_trace ? EVENT : RECORD_FLAGS;
	struct flag_reader reader = { request->is_trace ? "trace" : "record", flags + first,
				      end - first, words, NULL };
	bool given[RECORD_FLAGS] = { 0 };
	int position;

	for (; (position = flags_next(&reader)) != reader.flag_count; words = reader.words) {
		if (position < 0)
			return position;

		enum record_flag flag = (enum record_flag)(first + position);
		request->wants_help = flag == HELP;
		if (request->wants_help)
			return 0;
		given[flag] = true;
		if (reader.value && !*reader.value)
			return fail(TARE_EINVAL, "%s cannot be empty; see 'tare %s --help'",
				    flags[flag].name, reader.command);

		int error = reader.value ? take_value(request, flag, reader.value) : 0;
		if (!error && flag >= OUTPUT && flag < CALL_PATHS)
			error = share_words(request, words, reader.words);
		if (error)
			return error;
	}
	return settle(request, given, reader.words);
}

void record_request_free(struct record_request *request)
{
	stat_request_free(&request->shared);
	free(request->shared_words.items);
	free(request->modules.items);
	free(request->functions.items);
}
