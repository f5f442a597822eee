/* tare bench: times functions in libraries, snippets of assembly, or a program. */
#include "base/wording.h"
#include "base/words.h"
#include "bench/report/report.h"
#include "commands.h"
#include "job_flags.h"

#define MAX_AMOUNT UINT64_C(1000000000000000)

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

struct request {
	struct job_request common;
	struct series series;
};

static int read_amount(const struct flag_reader *reader, int flag, uint64_t *amount)
{
	if (flags_number_in(flags[flag].name, reader->value, 1, MAX_AMOUNT, amount))
		return fail(TARE_EINVAL, "%s cannot be '%s'; give a whole number from 1",
			    flags[flag].name, reader->value);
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

static int add_target(struct series *series, enum job_kind kind, const char *text)
{
	return ARRAY_ADD(series->targets, (struct target){ kind, text }) ? 0 : fail_out_of_memory();
}

static int take_flag(struct request *request, const struct flag_reader *reader, int flag)
{
	struct job *job = request->common.job;

	switch (flag) {
	case FLAG_ASM:
		return add_target(&request->series, JOB_SNIPPET, reader->value);
	case FLAG_INIT:
		return add_init(job, reader->value);
	case FLAG_SYNTAX:
		return read_syntax(&job->syntax, reader->value);
	case FLAG_NAME:
		request->series.name = reader->value;
		return 0;
	case FLAG_BYTES:
		return read_amount(reader, flag, &job->bytes);
	case FLAG_ITEMS:
		return read_amount(reader, flag, &job->items);
	case FLAG_ESTIMATE:
		request->series.wants_estimate = true;
		return 0;
	case FLAG_IGNORE_FAILURE:
		job->ignores_failure = true;
		return 0;
	default:
		return job_request_take(&request->common, reader, flag);
	}
}

/* It is checked at once: the flags after a program with no -- before it are not tare's. */
static int take_function(struct request *request, const char *word)
{
	int error = job_read_function(&request->common.job->functions[0], word);

	return error ? error : add_target(&request->series, JOB_FUNCTION, word);
}

static int read_words(struct request *request, char **words)
{
	struct flag_reader reader = { "bench", flags, FLAG_COUNT, words, NULL };
	int error = 0;

	while (*reader.words && !error && !request->common.wants_help) {
		if (!strcmp(*reader.words, "--")) {
			request->series.program = reader.words + 1;
			return *request->series.program
				       ? add_target(&request->series, JOB_PROGRAM, NULL)
				       : fail(TARE_EINVAL, "no program follows --; name one");
		}

		int flag = flags_next(&reader);
		if (flag == FLAG_COUNT)
			error = take_function(request, *reader.words++);
		else
			error = flag < 0 ? flag : take_flag(request, &reader, flag);
	}
	return error;
}

static bool has_kind(const struct series *series, enum job_kind kind)
{
	foreach (target, series->targets)
		if (target->kind == kind)
			return true;
	return false;
}

static int check_request(const struct job *job, const struct series *series)
{
	if (series->program && series->targets.count > 1)
		return fail(TARE_EINVAL,
			    "a program cannot be mixed with functions or --asm; run it apart");
	if (series->name && series->targets.count > 1)
		return fail(TARE_EINVAL, "--name is for one benchmark; run each apart");
	if (job->init[0] && !has_kind(series, JOB_SNIPPET))
		return fail(TARE_EINVAL, "--init is for --asm; for a function, use --setup");
	if (job->setup[0] && !has_kind(series, JOB_FUNCTION))
		return fail(TARE_EINVAL, "--setup is for functions; for --asm, use --init");
	return 0;
}

/* Gives 0 or an exit status, with the error set. */
static int serve(struct request *request, char **words)
{
	struct job_request *common = &request->common;
	struct series *series = &request->series;
	struct text report = { 0 };

	if (job_open(&common->job) || read_words(request, words))
		return EXIT_USAGE;
	if (common->wants_help)
		return output_string(STDOUT_FILENO, help) ? EXIT_USAGE : 0;
	if (check_request(common->job, series))
		return EXIT_USAGE;
	if (series->program && (common->output.path || !common->has_output))
		common->output.fd = STDERR_FILENO;

	int status = subjects_run_series(common->job, series);
	if (status || (series->wants_estimate && series->status))
		return status;
	if (series->wants_estimate)
		bench_report_estimate(&report, series->estimate_s, common->output.format);
	else
		bench_report(&report, series->results, common->output.format);
	return output_deliver(&common->output, &report) ? EXIT_USAGE : 0;
}

int bench_command(char **words)
{
	struct request request = { .common.output.fd = STDOUT_FILENO };
	int status = serve(&request, words);

	tare_bench_close(request.series.results);
	free(request.series.targets.items);
	return status ? output_error(status) : request.series.status;
}
