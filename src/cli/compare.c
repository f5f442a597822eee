/* tare compare: tells whether the new is faster or slower than the old, or that it cannot tell. */
#include "bench/compare/compare.h"
#include "commands.h"
#include "job_flags.h"

static const char help[] =
	"Usage: tare compare [FLAGS] OLD NEW\n"
	"\n"
	"Compares two functions, or two saved results, and gives a verdict on each benchmark:\n"
	"faster, slower, same or inconclusive. It exits with 1 if any is slower, and with 2\n"
	"for bad usage or input.\n"
	"\n"
	"A side is LIBRARY:FUNCTION, or JSON from 'tare bench', 'tare stat', Google Benchmark or\n"
	"hyperfine. Of two folders, the *.json files that have the same name are compared.\n"
	"\n"
	"Flags:\n"
	"  --threshold PERCENT  the largest change that does not matter: 2, or 0.1 for exact "
	"counts\n"
	"  -e, --event EVENTS   compare these: time, cpu-time, cycles, instructions and so on.\n"
	"                       The default is time, or every event of 'tare stat'\n"
	"  --higher-is-better NAMES\n"
	"                       which of Google Benchmark's counters are gains, not costs, or\n"
	"                       none. By default their values and names tell\n"
	"  --strict             exit with 1 also if any is inconclusive, or missing from NEW\n"
	"  --format NAME        text, json, csv or markdown\n"
	"  -o, --output FILE    its ending gives the format, unless --format does\n"
	"\n"
	"For functions:\n"
	"  --fixed-placement    run them only where they are, not also copies at other offsets\n"
	"  --budget, --warm-up, --timeout, --method, --pin, --backend, --options, --setup and\n"
	"  --show-output        as in 'tare bench'\n"
	"\n"
	"Examples:\n"
	"  tare compare --threshold 1 ./old.so:hash ./new.so:hash\n"
	"  tare compare -e instructions old.json new.json\n"
	"  tare compare -e instructions --format markdown base/ head/ >> summary.md\n";

enum {
	FLAG_THRESHOLD = JOB_FLAG_COUNT,
	FLAG_FIXED_PLACEMENT,
	FLAG_STRICT,
	FLAG_HIGHER_IS_BETTER,
	FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
	JOB_FLAGS,
	[FLAG_THRESHOLD] = { "--threshold", 0, FLAG_WITH_VALUE },
	[FLAG_FIXED_PLACEMENT] = { "--fixed-placement", 0, FLAG_PLAIN },
	[FLAG_STRICT] = { "--strict", 0, FLAG_PLAIN },
	[FLAG_HIGHER_IS_BETTER] = { "--higher-is-better", 0, FLAG_WITH_VALUE },
};

struct session {
	struct job_request request;
	struct findings findings;
	bool is_strict;
};

static int read_threshold(double *threshold, const char *text)
{
	const char *rest = numbers_read(text, threshold);

	if (!rest || (*rest && strcmp(rest, "%") != 0))
		return fail(TARE_EINVAL,
			    "--threshold cannot be '%s'; give a percentage such as 1 or 0.5", text);
	*threshold /= 100;
	return 0;
}

static int take_side(struct findings *findings, const char *word)
{
	if (findings->new_label)
		return fail(TARE_EINVAL, "'%s' is one word too many; give only OLD and NEW", word);
	*(findings->old_label ? &findings->new_label : &findings->old_label) = word;
	return 0;
}

static int read_words(struct session *session, char **words)
{
	struct flag_reader reader = { "compare", flags, FLAG_COUNT, words, NULL };
	bool is_past_flags = false;
	int error = 0;

	while (*reader.words && !error && !session->request.wants_help) {
		bool was_past_flags = is_past_flags;

		is_past_flags |= !strcmp(*reader.words, "--");

		int flag = was_past_flags ? FLAG_COUNT : flags_next(&reader);
		if (flag == FLAG_COUNT)
			error = *reader.words ? take_side(&session->findings, *reader.words++) : 0;
		else if (flag == FLAG_THRESHOLD)
			error = read_threshold(&session->findings.threshold, reader.value);
		else if (flag == FLAG_FIXED_PLACEMENT)
			session->request.job->has_fixed_placement = true;
		else if (flag == FLAG_STRICT)
			session->is_strict = true;
		else if (flag == FLAG_HIGHER_IS_BETTER)
			session->findings.metrics.gains = reader.value;
		else
			error = flag < 0 ? flag
					 : job_request_take(&session->request, &reader, flag);
	}
	return error;
}

/* Gives 0 or an exit status, with the error set. */
static int serve(struct session *session, char **words)
{
	struct job_request *request = &session->request;
	struct findings *findings = &session->findings;
	struct text report = { 0 };

	if (job_open(&request->job) || read_words(session, words))
		return EXIT_USAGE;
	if (request->wants_help)
		return output_string(STDOUT_FILENO, help) ? EXIT_USAGE : 0;
	if (!findings->new_label)
		return fail(EXIT_USAGE,
			    "there are not two things to compare; give OLD and NEW, or see "
			    "'tare compare --help'");

	int status = compare_sides(findings, request->job);
	/* Only an interruption leaves results that are worth having. */
	if (status && (status != EXIT_INTERRUPTED || !findings->judged))
		return status;
	findings_write(&report, findings, request->output.format);
	if (output_deliver(&request->output, &report))
		return EXIT_USAGE;
	/* A gate that compared nothing has not been passed. */
	if (!findings->judged)
		return fail(EXIT_USAGE, "nothing has a value on both sides; check -e, and that the "
					"names agree ('tare bench --name' sets one)");
	return status;
}

int compare_command(char **words)
{
	struct session session = { .request.output.fd = STDOUT_FILENO,
				   .findings.threshold = NO_NUMBER };
	int status = serve(&session, words);
	bool fails_gate = findings_fail_gate(&session.findings, session.is_strict);

	findings_free(&session.findings);
	if (status)
		return output_error(status);
	return fails_gate ? EXIT_FINDING : 0;
}
