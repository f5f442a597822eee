/* tare record and tare trace: run a program, and write a recording of it. */
#include "capture/capture.h"
#include "cli/commands.h"
#include "cli/launch_flags.h"
#include "os/host.h"
#include "output/output.h"

#include <inttypes.h>

#define DEFAULT_OUTPUT "tare.rec"
#define MAX_PERIOD (UINT64_C(1) << 48)
#define MAX_FREQUENCY 100000u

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

static const char record_help[] =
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

static const char trace_help[] =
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

/* `trace` takes them up to QUIET, and `record` from there on. */
enum record_flag {
	LAST = SHARED_FLAGS,
	MODULE,
	FUNCTION,
	REGION,
	QUIET,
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

static const struct flag own_flags[RECORD_FLAGS] = {
	[LAST] = { "--last", 0, FLAG_WITH_VALUE },
	[MODULE] = { "--module", 0, FLAG_WITH_VALUE },
	[FUNCTION] = { "--function", 0, FLAG_WITH_VALUE },
	[REGION] = { "--region", 0, FLAG_WITH_VALUE },
	[QUIET] = { "--quiet", 'q', FLAG_PLAIN },
	[CALL_PATHS] = { "--call-paths", 'g', FLAG_PLAIN },
	[STACK_BYTES] = { "--stack-bytes", 0, FLAG_WITH_VALUE },
	[PERIOD] = { "--period", 'c', FLAG_WITH_VALUE },
	[JITTER] = { "--jitter", 0, FLAG_WITH_VALUE },
	[SEED] = { "--seed", 0, FLAG_WITH_VALUE },
	[FREQUENCY] = { "--frequency", 'F', FLAG_WITH_VALUE },
	[BRANCH_STACKS] = { "--branch-stacks", 'b', FLAG_PLAIN },
	[TIMELINE] = { "--timeline", 0, FLAG_PLAIN },
};

static const struct flag_pair conflicts[] = {
	{ PERIOD, FREQUENCY },	 { TIMELINE, CALL_PATHS },    { TIMELINE, PERIOD },
	{ TIMELINE, FREQUENCY }, { TIMELINE, BRANCH_STACKS }, { TIMELINE, REPRODUCIBLE },
	{ TIMELINE, CPU_LEVEL },
};
static const struct flag_pair needs[] = { { JITTER, PERIOD },
					  { SEED, JITTER },
					  { STACK_BYTES, CALL_PATHS } };

static int take_value(void *context, int flag, const char *value)
{
	struct capture_request *request = context;
	const char *name = own_flags[flag].name;

	switch (flag) {
	case LAST:
		return flags_number_in(name, value, 1, RECORDING_MAX_LAST, &request->last);
	case PERIOD:
		return flags_number_in(name, value, 1, MAX_PERIOD, &request->period);
	case JITTER:
		return flags_number_in(name, value, 0, MAX_PERIOD, &request->jitter);
	case SEED:
		return flags_number_in(name, value, 0, UINT64_MAX, &request->seed);
	case FREQUENCY:
		return flags_number_in(name, value, 1, MAX_FREQUENCY, &request->frequency);
	case STACK_BYTES:
		return flags_number_in(name, value, sizeof(uint64_t), CAPTURE_MAX_STACK_BYTES,
				       &request->stack_bytes);
	case MODULE:
		return ARRAY_ADD(request->modules, value) ? 0 : fail_out_of_memory();
	case FUNCTION:
		return ARRAY_ADD(request->functions, value) ? 0 : fail_out_of_memory();
	default:
		if (request->region)
			return fail(TARE_EINVAL, "--region is given twice; trace one at a time");
		request->region = value;
		return 0;
	}
}

static int settle(struct capture_request *request, struct launch_flags *flags)
{
	const char *const *given = flags->given;
	int error = launch_flags_check_conflicts(flags, conflicts, ARRAY_COUNT(conflicts));

	for (size_t i = 0; !error && i < ARRAY_COUNT(needs); i++)
		if (given[needs[i].first] && !given[needs[i].second])
			return fail(TARE_EINVAL, "%s means nothing without %s; add that",
				    own_flags[needs[i].first].name,
				    own_flags[needs[i].second].name);
	if (!error && given[JITTER] && request->jitter >= request->period)
		return fail(TARE_EINVAL, "--jitter must be below the period; give at most %" PRIu64,
			    request->period - 1);
	if (error || (error = launch_flags_settle(flags)))
		return error;
	request->stack_bytes -= request->stack_bytes % sizeof(uint64_t);
	request->is_quiet = given[QUIET];
	request->wants_timeline = given[TIMELINE];
	request->wants_call_paths = given[CALL_PATHS];
	request->wants_branch_stacks = given[BRANCH_STACKS];
	if (given[JITTER] || given[REGION])
		request->launch.soft_flag = own_flags[given[JITTER] ? JITTER : REGION].name;
	if (given[STACK_BYTES])
		request->perf_flag = own_flags[STACK_BYTES].name;
	if (given[FREQUENCY] || given[BRANCH_STACKS])
		request->perf_flag = own_flags[given[FREQUENCY] ? FREQUENCY : BRANCH_STACKS].name;
	return host_expand_path(&request->path, given[OUTPUT] ? given[OUTPUT] : DEFAULT_OUTPUT);
}

static int run_command_line(bool is_trace, char **words)
{
	struct capture_request request = { .is_trace = is_trace };
	struct launch_flags flags = {
		.command = is_trace ? "trace" : "record",
		.help = is_trace ? trace_help : record_help,
		.example = "-- ls",
		.takes_events = !is_trace,
		.own = own_flags,
		.first = is_trace ? LAST : QUIET,
		.end = is_trace ? QUIET + 1 : RECORD_FLAGS,
		.take = take_value,
		.context = &request,
		.request = &request.launch,
	};
	struct program_end end = { 0 };
	struct text messages = { 0 };
	int status = 0;

	if (launch_flags_read(&flags, words) || (!flags.given[HELP] && settle(&request, &flags)))
		status = output_error(EXIT_OWN_FAILURE);
	else if (!flags.given[HELP])
		status = capture_run(&request, &end, &messages);
	if (messages.length)
		output_string(STDERR_FILENO, messages.data);
	text_free(&messages);
	free(request.path);
	free(request.modules.items);
	free(request.functions.items);
	launch_request_free(&request.launch);
	return status ? status : launch_imitate_end(&end);
}

int record_command(char **words)
{
	return run_command_line(false, words);
}

int trace_command(char **words)
{
	return run_command_line(true, words);
}
