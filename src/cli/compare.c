/* tare compare: tells whether the new is faster or slower than the old, or that it cannot tell. */
#include "base/numbers.h"
#include "commands.h"
#include "job_flags.h"
#include "os/folder.h"
#include "results/judge/findings.h"
#include "results/judge/folders.h"
#include "results/read/json_file.h"

#include <errno.h>
#include <string.h>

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

struct side {
	const char *word;
	json_t *document; /* NULL for a function that has not run */
	struct function_name function;
	struct saved saved;
};

struct session {
	struct job_request request;
	struct job *job;
	struct side sides[2];
	uint32_t side_count;
	struct metrics metrics;
	double threshold;
	bool is_strict;
	bool has_folders;
	struct findings findings;
};

static int read_threshold(struct session *session, const char *text)
{
	const char *rest = numbers_read(text, &session->threshold);

	if (!rest || (*rest && strcmp(rest, "%") != 0))
		return fail(TARE_EINVAL,
			    "--threshold cannot be '%s'; give a percentage such as 1 or 0.5", text);
	session->threshold /= 100;
	return 0;
}

static int take_side(struct session *session, const char *word)
{
	if (session->side_count == ARRAY_COUNT(session->sides))
		return fail(TARE_EINVAL, "'%s' is one word too many; give only OLD and NEW", word);
	session->sides[session->side_count++].word = word;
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
			error = *reader.words ? take_side(session, *reader.words++) : 0;
		else if (flag == FLAG_THRESHOLD)
			error = read_threshold(session, reader.value);
		else if (flag == FLAG_FIXED_PLACEMENT)
			session->job->varies_placement = false;
		else if (flag == FLAG_STRICT)
			session->is_strict = true;
		else if (flag == FLAG_HIGHER_IS_BETTER)
			session->metrics.gains = reader.value;
		else
			error = flag < 0 ? flag
					 : job_request_take(&session->request, &reader, flag);
	}
	return error;
}

static const char *usual_spelling(const char *metric)
{
	static const char *const spellings[][2] = {
		{ "time", "time" },	    { "real_time", "time" }, { "cpu-time", "cpu-time" },
		{ "cpu_time", "cpu-time" }, { "cycles", "cycles" },  { "ipc", "ipc" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
		if (words_equal(metric, spellings[i][0]))
			return spellings[i][1];
	return metric;
}

/* Leaves in the job only the events that a harness must count. */
static int read_metrics(struct session *session)
{
	struct metrics *metrics = &session->metrics;
	char word[METRIC_BYTES], counted[JOB_LIST_BYTES] = "";
	const char *rest = session->job->events;

	while (words_next(&rest, word, sizeof(word))) {
		const char *name = usual_spelling(word);

		if (metrics->count == TARE_MAX_EVENTS)
			return fail(TARE_ETOOMANY, "too many events; give at most %u",
				    TARE_MAX_EVENTS);
		if (*name == '@')
			return fail(TARE_EINVAL, "'%s' is a preset; name each event to compare",
				    name);
		snprintf(metrics->names[metrics->count++], METRIC_BYTES, "%s", name);
		if (strcmp(name, "time") != 0 && strcmp(name, "cpu-time") != 0 &&
		    strcmp(name, "ipc") != 0)
			job_list_add(counted, name);
	}
	memcpy(session->job->events, counted, sizeof(counted));
	return 0;
}

static int open_side(struct side *side)
{
	FILE *file = fopen(side->word, "rb");
	int cause = errno;

	if (file) {
		int error = json_file_read(&side->document, file, side->word, &saved_reader);

		fclose(file);
		return error;
	}
	if (!job_read_function(&side->function, side->word))
		return 0;
	return fail(TARE_EIO, "cannot open '%s': %s; give a saved result, or LIBRARY:FUNCTION",
		    side->word, strerror(cause));
}

static int open_sides(struct session *session)
{
	struct side *old = &session->sides[0], *new = &session->sides[1];
	bool is_old_folder = folder_exists(old->word);

	session->has_folders = folder_exists(new->word);
	if (is_old_folder != session->has_folders)
		return fail(TARE_EINVAL,
			    "cannot read both: '%s' is a folder, and '%s' is not; give two folders "
			    "or two files",
			    (is_old_folder ? old : new)->word, (is_old_folder ? new : old)->word);
	if (session->has_folders)
		return 0;

	int error = open_side(old);
	return error ? error : open_side(new);
}

/* From here on, functions give 0 or an exit status, with the error set. */
static void name_pair(const struct session *session)
{
	const char *old = session->sides[0].function.symbol,
		   *new = session->sides[1].function.symbol;
	char name[2 * JOB_SYMBOL_BYTES + sizeof(" vs ")];

	snprintf(name, sizeof(name), "%s vs %s", old, new);
	job_set_name(session->job, strcmp(old, new) ? name : old);
}

static int run_duel(struct session *session)
{
	struct job *job = session->job;
	struct duel_result duel;

	job->functions[0] = session->sides[0].function;
	job->functions[1] = session->sides[1].function;
	job->threshold = is_number(session->threshold) ? session->threshold : DEFAULT_THRESHOLD;
	name_pair(session);

	int status = subjects_run_duel(job, &duel);
	if (duel.has_comparison)
		findings_add(&session->findings,
			     &(struct finding){ job->name, job->name, "time", duel.note,
						duel.comparison, job->threshold, TARE_MEASURED,
						TARE_MEASURED, false });
	return status;
}

/* Leaves the side as if its result had been saved. */
static int run_alone(struct session *session, struct side *side)
{
	struct job *job = session->job;
	struct text text = { 0 };
	tare_bench *results;

	job->functions[0] = side->function;
	if (session->sides[0].function.symbol[0] && session->sides[1].function.symbol[0])
		name_pair(session);
	else
		job_set_name(job, side->function.symbol);

	int status = subjects_run_function(job, &results);
	if (!status)
		bench_report_json(&text, results);
	if (!status && (text.has_failed ? fail_out_of_memory()
					: json_file_parse(&side->document, text.data, text.length,
							  side->word, &saved_reader)))
		status = EXIT_USAGE;
	text_free(&text);
	tare_bench_close(results);
	return status;
}

static int compare_saved(struct session *session)
{
	struct side *old = &session->sides[0], *new = &session->sides[1];

	for (struct side *side = old; side <= new; side++) {
		int status = side->document ? 0 : run_alone(session, side);
		json_t *document = side->document;

		if (status)
			return status;
		side->document = NULL;
		if (saved_load(&side->saved, document, side->word, &session->metrics))
			return EXIT_USAGE;
	}
	return findings_judge_saved(&session->findings, &old->saved, &new->saved, &session->metrics,
				    session->threshold)
		       ? EXIT_USAGE
		       : 0;
}

static int compare(struct session *session)
{
	const struct side *sides = session->sides;
	const struct metrics *metrics = &session->metrics;
	bool is_of_time =
		!metrics->count || (metrics->count == 1 && !strcmp(metrics->names[0], "time"));

	if (session->has_folders)
		return folders_judge(&session->findings, sides[0].word, sides[1].word, metrics,
				     session->threshold)
			       ? EXIT_USAGE
			       : 0;
	return is_of_time && !sides[0].document && !sides[1].document ? run_duel(session)
								      : compare_saved(session);
}

static int compare_and_report(struct session *session)
{
	struct findings *findings = &session->findings;
	struct text report = { 0 };

	findings_start(findings, session->sides[0].word, session->sides[1].word);

	int status = compare(session);
	findings_write(&report, findings, session->request.format);
	/* Only an interruption leaves results that are worth having. */
	if (status && (status != EXIT_INTERRUPTED || !findings->judged)) {
		text_free(&report);
		return status;
	}
	if (output_deliver(&session->request.output, &report))
		return EXIT_USAGE;
	/* A gate that compared nothing has not been passed. */
	if (!findings->judged)
		return fail(EXIT_USAGE, "nothing has a value on both sides; check -e, and that the "
					"names agree ('tare bench --name' sets one)");
	return status;
}

static int run_session(struct session *session, char **words)
{
	if (job_request_start(&session->request))
		return EXIT_USAGE;
	session->job = session->request.job;
	session->job->varies_placement = true;
	if (read_words(session, words))
		return EXIT_USAGE;
	if (session->request.wants_help)
		return output_string(STDOUT_FILENO, help) ? EXIT_USAGE : 0;
	if (session->side_count < 2)
		return fail(EXIT_USAGE,
			    "there are not two things to compare; give OLD and NEW, or see "
			    "'tare compare --help'");
	if (read_metrics(session) || open_sides(session))
		return EXIT_USAGE;
	return compare_and_report(session);
}

static bool fails_gate(const struct session *session)
{
	const struct findings *findings = &session->findings;

	return findings->verdicts[TARE_SLOWER] ||
	       (session->is_strict &&
		(findings->verdicts[TARE_INCONCLUSIVE] || findings->missing_from_new));
}

int compare_command(char **words)
{
	struct session session = { .threshold = NO_NUMBER };
	int status = run_session(&session, words);

	for (size_t i = 0; i < ARRAY_COUNT(session.sides); i++) {
		json_decref(session.sides[i].document);
		saved_free(&session.sides[i].saved);
	}
	job_close(session.request.job);
	if (status)
		return output_error(status);
	return fails_gate(&session) ? EXIT_FINDING : 0;
}
