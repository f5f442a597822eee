/* tare bench: times functions in libraries, snippets of assembly, or a program. */
#include "base/numbers.h"
#include "base/wording.h"
#include "bench/subjects/platform.h"
#include "commands.h"
#include "job_flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM_TIMEOUT_S 600
/* A program may well use every CPU, and its start varies more than a call does. */
#define PROGRAM_OPTIONS "pin=off,budget=1s"

static const char help[] =
	"Usage: tare bench [FLAGS] LIBRARY:FUNCTION...     each is a void f(void)\n"
	"       tare bench [FLAGS] --asm TEXT [--init TEXT]\n"
	"       tare bench [FLAGS] -- PROGRAM [ARGUMENTS]\n"
	"\n"
	"Times a function, a snippet of assembly or a program, and counts its events.\n"
	"\n"
	"Flags:\n"
	"  -e, --event EVENTS   what to count beside cycles and instructions, or 'none'\n"
	"  --budget TIME        how long to time each: 200ms, or 1s for a program\n"
	"  --warm-up TIME       the default is a twentieth of the budget\n"
	"  --timeout TIME       when a call counts as hung: 10s, or 600s for a program\n"
	"  --estimate           show how long the run would take\n"
	"  --method NAME        auto, all, cpuid, lfence, mfence, rdtscp, serialize, os or cycles\n"
	"  --pin auto|on|off|CPU  auto, which may move to a quieter CPU; off for a program\n"
	"  --backend NAME       what counts: auto, " HARDWARE_NAME " or " TRACER_NAME "\n"
	"  --options TEXT       the library's options\n"
	"  --setup FUNCTION     from the same library; runs unmeasured before every call\n"
	"  --bytes N, --items N what one call handles, for a rate\n"
	"  --asm TEXT           instructions, with ';' or newlines between; may be repeated\n"
	"  --init TEXT          unmeasured instructions before them. rdi, rsi, rbp, r14 and rsp\n"
	"                       point at scratch memory, and the other registers are 0\n"
	"  --syntax intel|att   the default is to tell from the text\n"
	"  --name NAME          in place of the function's name, the text or the command\n"
	"  --ignore-failure     go on if the program's exit status is not 0\n"
	"  --show-output        send what the code prints to standard error, not nowhere\n"
	"  --format NAME        text, json, csv or markdown\n"
	"  -o, --output FILE    its ending gives the format, unless --format does\n"
	"\n"
	"tare exits with 1 if a function or snippet fails, as the program did if that fails, and\n"
	"with 2 for bad usage.\n"
	"\n"
	"Examples:\n"
	"  tare bench ./libhash.so:hash_page -o old.json\n"
	"  tare bench --asm 'imul rax, rax'\n"
	"  tare bench -- gzip -kf big.txt\n";

enum {
	FLAG_ASM = JOB_FLAG_COUNT,
	FLAG_INIT,
	FLAG_SYNTAX,
	FLAG_NAME,
	FLAG_BYTES,
	FLAG_ITEMS,
	FLAG_ESTIMATE,
	FLAG_IGNORE_FAILURE,
	FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
	JOB_FLAGS,
	[FLAG_ASM] = { "--asm", 0, FLAG_WITH_VALUE },
	[FLAG_INIT] = { "--init", 0, FLAG_WITH_VALUE },
	[FLAG_SYNTAX] = { "--syntax", 0, FLAG_WITH_VALUE },
	[FLAG_NAME] = { "--name", 0, FLAG_WITH_VALUE },
	[FLAG_BYTES] = { "--bytes", 0, FLAG_WITH_VALUE },
	[FLAG_ITEMS] = { "--items", 0, FLAG_WITH_VALUE },
	[FLAG_ESTIMATE] = { "--estimate", 0, FLAG_PLAIN },
	[FLAG_IGNORE_FAILURE] = { "--ignore-failure", 0, FLAG_PLAIN },
};

struct target {
	enum job_kind kind;
	const char *text; /* NULL for the program */
};

struct session {
	struct job_request request;
	struct job *job;
	struct target *targets;
	uint32_t target_count;
	char **program;
	const char *name;
	bool wants_estimate;
	tare_bench *results;
	double estimate_s;
	int status;
};

static int read_amount(const struct flag_reader *reader, int flag, uint64_t *amount)
{
	double value;
	const char *rest = numbers_read(reader->value, &value);

	if (!rest || *rest || strchr(reader->value, '.') || value < 1 || value > 1e15)
		return fail(TARE_EINVAL, "%s cannot be '%s'; give a whole number from 1",
			    flags[flag].name, reader->value);
	*amount = (uint64_t)value;
	return 0;
}

static int read_syntax(enum syntax *syntax, const char *name)
{
	if (words_equal(name, "intel"))
		*syntax = SYNTAX_INTEL;
	else if (words_equal(name, "att") || words_equal(name, "at&t"))
		*syntax = SYNTAX_ATT;
	else
		return fail(TARE_EINVAL, "--syntax cannot be '%s'; give intel or att", name);
	return 0;
}

static int add_init(struct job *job, const char *text)
{
	size_t length = strlen(job->init);

	if (length + strlen(text) + 2 > sizeof(job->init))
		return fail(TARE_EINVAL, "--init is too long; give at most %u bytes",
			    JOB_TEXT_BYTES - 2);
	snprintf(job->init + length, sizeof(job->init) - length, "%s\n", text);
	return 0;
}

static int take_flag(struct session *session, const struct flag_reader *reader, int flag)
{
	struct job *job = session->job;

	switch (flag) {
	case FLAG_ASM:
		session->targets[session->target_count++] =
			(struct target){ JOB_SNIPPET, reader->value };
		return 0;
	case FLAG_INIT:
		return add_init(job, reader->value);
	case FLAG_SYNTAX:
		return read_syntax(&job->syntax, reader->value);
	case FLAG_NAME:
		session->name = reader->value;
		return 0;
	case FLAG_BYTES:
		return read_amount(reader, flag, &job->bytes);
	case FLAG_ITEMS:
		return read_amount(reader, flag, &job->items);
	case FLAG_ESTIMATE:
		session->wants_estimate = true;
		return 0;
	case FLAG_IGNORE_FAILURE:
		job->ignores_failure = true;
		return 0;
	default:
		return job_request_take(&session->request, reader, flag);
	}
}

/* It is checked at once: the flags after a program with no -- before it are not tare's. */
static int take_function(struct session *session, const char *word)
{
	session->targets[session->target_count++] = (struct target){ JOB_FUNCTION, word };
	return job_read_function(&session->job->functions[0], word);
}

static int read_words(struct session *session, char **words)
{
	struct flag_reader reader = { "bench", flags, FLAG_COUNT, words, NULL };
	size_t count = 0;
	int error = 0;

	while (words[count])
		count++;
	session->targets = calloc(count + 1, sizeof(*session->targets));
	if (!session->targets)
		return fail_out_of_memory();
	while (*reader.words && !error && !session->request.wants_help) {
		if (!strcmp(*reader.words, "--")) {
			session->program = reader.words + 1;
			session->targets[session->target_count++].kind = JOB_PROGRAM;
			return *session->program
				       ? 0
				       : fail(TARE_EINVAL, "no program follows --; name one");
		}

		int flag = flags_next(&reader);
		if (flag == FLAG_COUNT)
			error = take_function(session, *reader.words++);
		else
			error = flag < 0 ? flag : take_flag(session, &reader, flag);
	}
	return error;
}

static uint32_t count_kind(const struct session *session, enum job_kind kind)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < session->target_count; i++)
		count += session->targets[i].kind == kind;
	return count;
}

static int settle_request(struct session *session)
{
	struct job *job = session->job;
	char options[JOB_LIST_BYTES] = PROGRAM_OPTIONS;

	if (session->program && session->target_count > 1)
		return fail(TARE_EINVAL,
			    "a program cannot be mixed with functions or --asm; run it apart");
	if (session->name && session->target_count > 1)
		return fail(TARE_EINVAL, "--name is for one benchmark; run each apart");
	if (job->init[0] && !count_kind(session, JOB_SNIPPET))
		return fail(TARE_EINVAL, "--init is for --asm; for a function, use --setup");
	if (job->setup[0] && !count_kind(session, JOB_FUNCTION))
		return fail(TARE_EINVAL, "--setup is for functions; for --asm, use --init");
	if (job->timeout_s == 0)
		job->timeout_s = session->program ? PROGRAM_TIMEOUT_S : DEFAULT_TIMEOUT_S;
	if (!session->program)
		return 0;
	if (session->request.output.path || !session->request.has_output)
		session->request.output.fd = STDERR_FILENO;

	int error = job_list_add(options, job->options);
	memcpy(job->options, options, sizeof(options));
	return error;
}

static int describe_program(struct job *job, char **words)
{
	struct text name = { 0 };
	size_t length = 0;
	int error = 0;

	for (job->word_count = 0; *words && !error; words++, job->word_count++) {
		if (length + strlen(*words) >= sizeof(job->text))
			error = fail(TARE_EINVAL, "the command is too long; give at most %u bytes",
				     JOB_TEXT_BYTES - 1);
		else
			length += (size_t)sprintf(job->text + length, "%s", *words) + 1;
		text_printf(&name, "%s%s", job->word_count ? " " : "", *words);
	}
	job_set_name(job, name.has_failed ? "program" : name.data);
	text_free(&name);
	return error;
}

/* A function goes by its own name, so that two builds of a library can be compared. */
static bool shares_symbol(const struct session *session, const struct target *target)
{
	struct function_name other;

	for (uint32_t i = 0; i < session->target_count; i++)
		if (&session->targets[i] != target && session->targets[i].kind == JOB_FUNCTION &&
		    !job_read_function(&other, session->targets[i].text) &&
		    !strcmp(other.symbol, session->job->functions[0].symbol))
			return true;
	return false;
}

static int describe_target(const struct session *session, const struct target *target)
{
	struct job *job = session->job;
	int error;

	job->kind = target->kind;
	if (target->kind == JOB_PROGRAM) {
		error = describe_program(job, session->program);
	} else if (target->kind == JOB_SNIPPET) {
		error = job_copy_text(job->text, sizeof(job->text), target->text, "--asm");
		job_set_name(job, target->text);
		for (char *newline; (newline = strchr(job->name, '\n'));)
			*newline = ';';
	} else if (!(error = job_read_function(&job->functions[0], target->text))) {
		job_set_name(job, shares_symbol(session, target) ? target->text
								 : job->functions[0].symbol);
	}
	if (session->name)
		job_set_name(job, session->name);
	return error;
}

/* A worker that died has left a row unfinished, or none at all. */
static void mark_failure(const struct session *session, struct board *board)
{
	struct row *row = &board->rows[board->row_count ? board->row_count - 1 : 0];

	if (board->stage == STAGE_COUNTING && board->row_count) {
		row_remark(row, 0, "The time stands, but %s.", tare_last_error());
		return;
	}
	if (!board->row_count || (is_number(row->elapsed_s) && board->row_count < METHODS)) {
		row = &board->rows[board->row_count++];
		*row = session->results->blank;
		snprintf(row->name, sizeof(row->name), "%s", board->job.name);
	}
	row_fail(row, tare_last_error());
}

static int keep_rows(struct session *session, enum ending ending)
{
	struct board *board = session->request.board;
	int error = 0;

	if (ending == ENDED_FAILED) {
		if (board->stage != STAGE_DONE)
			mark_failure(session, board);
		error_set("'%s' failed: %s", board->job.name, tare_last_error());
		session->status =
			output_error(board->exit_status ? board->exit_status : EXIT_FINDING);
	}
	for (uint32_t i = 0; i < board->row_count && !error; i++) {
		struct row *row = &board->rows[i];

		row->family = session->results->family_count;
		if (ending == ENDED_INTERRUPTED && !is_number(row->elapsed_s))
			row->flags |= TARE_BENCH_PARTIAL;
		error = bench_add_row(session->results, row);
	}
	session->results->family_count++;
	return error;
}

/* Gives 0, or the exit status if there is nothing to report. */
static int run_targets(struct session *session, enum job_depth depth)
{
	const struct settings *settings = &session->results->settings;
	struct board *board = session->request.board;
	struct job_place place = { .start_ns = os_time_ns() };

	for (uint32_t i = 0; i < session->target_count && session->status != EXIT_INTERRUPTED;
	     i++) {
		session->job->depth = depth;
		place.later_s = (session->target_count - 1 - i) *
				(settings->budget_ns + settings->warm_up_ns) / 1e9;
		if (describe_target(session, &session->targets[i]))
			return EXIT_USAGE;

		enum ending ending = job_run(board, &place);
		if (ending == ENDED_REFUSED)
			return board->exit_status ? board->exit_status : EXIT_USAGE;
		if (ending == ENDED_INTERRUPTED)
			session->status = output_error(EXIT_INTERRUPTED);
		if (depth != JOB_CHECK && keep_rows(session, ending))
			return EXIT_USAGE;
		session->estimate_s += board->estimate_s;
	}
	return 0;
}

/* Each worker would make its own choice, and close rivals would then take turns. */
static int fix_method(const struct session *session)
{
	char option[32];

	snprintf(option, sizeof(option), "method=%s",
		 method_names[session->results->settings.method]);
	return session->results->settings.uses_all_methods
		       ? 0
		       : job_list_add(session->job->options, option);
}

static int run_session(struct session *session, char **words)
{
	struct text report = { 0 };
	int status;

	if (job_request_start(&session->request))
		return EXIT_USAGE;
	session->job = &session->request.board->job;
	if (read_words(session, words))
		return EXIT_USAGE;
	if (session->request.wants_help)
		return output_string(STDOUT_FILENO, help) ? EXIT_USAGE : 0;
	if (settle_request(session) ||
	    tare_bench_open(&session->results, session->job->events, session->job->options) ||
	    fix_method(session))
		return EXIT_USAGE;
	if (!session->target_count && !session->results->settings.uses_all_methods)
		return fail(EXIT_USAGE,
			    "there is nothing to time; give LIBRARY:FUNCTION, --asm TEXT "
			    "or -- PROGRAM, or see 'tare bench --help'");
	/* A mistake in the last should not show only after the others have run. */
	if (session->target_count > 1 && (status = run_targets(session, JOB_CHECK)))
		return status;
	if ((status = run_targets(session, session->wants_estimate ? JOB_ESTIMATE : JOB_RUN)))
		return status;
	if (!session->wants_estimate)
		bench_report(&report, session->results, session->request.format);
	else if (!session->status)
		bench_report_estimate(&report, session->estimate_s, session->request.format);
	else
		return 0;
	return output_deliver(&session->request.output, &report) ? EXIT_USAGE : 0;
}

int bench_command(char **words)
{
	struct session session = { 0 };
	int status = run_session(&session, words);

	tare_bench_close(session.results);
	free(session.targets);
	platform_unmap_board(session.request.board);
	return status ? output_error(status) : session.status;
}
