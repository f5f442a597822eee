/* The main of a program made of TARE_BENCH. It is the one part of the library that prints. */
#include "bench/report/report.h"

#include "base/array.h"
#include "base/wording.h"
#include "base/words.h"
#include "bench/harness/system.h"
#include "bench/report/progress_bar.h"
#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_FAILED 1
#define EXIT_USAGE 2
#define EXIT_INTERRUPTED 130

static const char help[] =
	"Usage: PROGRAM [FLAGS]\n"
	"\n"
	"Runs this program's benchmarks.\n"
	"\n"
	"Flags:\n"
	"  --filter TEXT        only those with that in their name\n"
	"  --list               show their names, and run nothing\n"
	"  --estimate           show how long the run would take\n"
	"  -e, --event EVENTS   what to count beside cycles and instructions, or 'none'\n"
	"  --budget TIME        how long to time each; the default is 200ms\n"
	"  --warm-up TIME       the default is a twentieth of the budget\n"
	"  --method NAME        auto, all, cpuid, lfence, mfence, rdtscp, serialize, os or cycles\n"
	"  --pin auto|on|off|CPU  auto may move to a quieter CPU\n"
	"  --backend NAME       auto, " HARDWARE_NAME " or " TRACER_NAME "\n"
	"  --options TEXT       the library's options\n"
	"  --format NAME        text, json, csv or markdown\n"
	"  -o, --output FILE    its ending gives the format, unless --format does\n";

enum flag {
	HELP,
	LIST,
	ESTIMATE,
	FILTER, /* from here on they take a value */
	FORMAT,
	OUTPUT,
	GOOGLE_OUTPUT,
	EVENT,
	OPTIONS,
	BUDGET, /* from here on they are the harness's options */
	WARM_UP,
	METHOD,
	PIN,
	BACKEND,
	FLAGS
};

/* --benchmark_out is how Google's compare.py asks a program for JSON. */
static const char *const flag_names[FLAGS][2] = {
	{ "--help", "-h" }, { "--list" },	  { "--estimate" },	 { "--filter" },
	{ "--format" },	    { "--output", "-o" }, { "--benchmark_out" }, { "--event", "-e" },
	{ "--options" },    { "--budget" },	  { "--warm-up" },	 { "--method" },
	{ "--pin" },	    { "--backend" },
};

struct request {
	const char *values[FLAGS]; /* NULL if the flag was not given */
	struct text events, options;
	enum bench_format format;
};

static struct {
	ARRAY(const tare_bench_case *) cases;
	bool has_lost_one;
} registry;

static tare_bench *running;

BENCH_ENTRY int32_t tare_bench_register(const tare_bench_case *registered)
{
	if (!registered)
		return fail(TARE_EINVAL, "the case is null; pass the address of one that lasts");
	if (ARRAY_ADD(registry.cases, registered))
		return 0;
	registry.has_lost_one = true;
	return fail_out_of_memory();
}

/* Sets `*joined` to the value in --name=VALUE or -nVALUE, or to NULL. Gives FLAGS if it is unknown.
 */
static enum flag find_flag(const char *word, const char **joined)
{
	size_t length = word[0] == '-' && word[1] && word[1] != '-' ? 2 : strcspn(word, "=");
	enum flag flag = 0;

	*joined = word[length] ? word + length + (word[length] == '=') : NULL;
	for (; flag < FLAGS; flag++)
		for (int i = 0; i < 2 && flag_names[flag][i]; i++)
			if (!strncmp(word, flag_names[flag][i], length) &&
			    !flag_names[flag][i][length])
				return flag;
	return flag;
}

static int fail_unknown(const char *word)
{
	struct suggestion nearest = { .word = word };

	for (enum flag flag = 0; flag < FLAGS; flag++)
		suggestion_offer(&nearest, flag_names[flag][0]);
	if (nearest.best)
		return fail(TARE_EINVAL, "unknown flag '%s'; did you mean '%s'?", word,
			    nearest.best);
	return fail(TARE_EINVAL, "unknown flag '%s'; see --help", word);
}

static int read_request(struct request *request, int32_t count, char **words)
{
	for (int32_t i = 1; i < count; i++) {
		const char *value;
		enum flag flag = find_flag(words[i], &value);

		if (flag == FLAGS)
			return fail_unknown(words[i]);
		if (flag >= FILTER && !value && i + 1 == count)
			return fail(TARE_EINVAL, "%s needs a value; see --help", words[i]);
		if (!value)
			value = flag < FILTER ? "" : words[++i];
		request->values[flag == GOOGLE_OUTPUT ? OUTPUT : flag] = value;
		if (flag == GOOGLE_OUTPUT)
			request->values[FORMAT] = "json";
		else if (flag == EVENT)
			text_printf(&request->events, "%s%s", request->events.length ? "," : "",
				    value);
		else if (flag == OPTIONS)
			text_printf(&request->options, "%s,", value);
		else if (flag >= BUDGET)
			text_printf(&request->options, "%s=%s,", flag_names[flag][0] + 2, value);
	}
	if (request->events.has_failed || request->options.has_failed || registry.has_lost_one)
		return fail_out_of_memory();
	if (request->values[OUTPUT] && !strcmp(request->values[OUTPUT], "-"))
		request->values[OUTPUT] = NULL;
	request->format = bench_format_of_path(request->values[OUTPUT]);
	return request->values[FORMAT]
		       ? bench_format_find(&request->format, request->values[FORMAT])
		       : 0;
}

static int add_registered(tare_bench *bench, const char *filter)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < registry.cases.count; i++) {
		int error = tare_bench_add(bench, registry.cases.items[i]);

		if (error)
			return error;
	}
	for (uint32_t i = 0; i < bench->count; i++) {
		if (!filter || words_contain(bench->benchmarks[i]->row.name, filter))
			bench->benchmarks[kept++] = bench->benchmarks[i];
		else
			free(bench->benchmarks[i]);
	}
	bench->count = kept;
	if (kept)
		return 0;
	return filter ? fail(TARE_EINVAL, "no benchmark has '%s' in its name; see --list", filter)
		      : fail(TARE_EINVAL, "there are no benchmarks; define one with TARE_BENCH");
}

static void cancel(void)
{
	tare_bench_cancel(running);
}

static int32_t show_progress(const tare_bench_progress *progress, void *context)
{
	(void)context;
	progress_bar_draw(progress);
	return 0;
}

static int run(tare_bench *bench, const struct request *request, struct text *text)
{
	double seconds = 0;
	int error = 0;

	running = bench;
	system_catch_interrupt(cancel);
	tare_bench_on_progress(bench, show_progress, NULL);
	/* The bar needs the estimate, to know of slow benchmarks to come. */
	if (request->values[ESTIMATE] || system_terminal_columns())
		error = tare_bench_estimate(bench, &seconds);
	if (!error && !request->values[ESTIMATE])
		error = tare_bench_run(bench);
	system_catch_interrupt(NULL);
	progress_bar_clear();
	if (request->values[ESTIMATE] && !error)
		bench_report_estimate(text, seconds, request->format);
	else if (!error || error == TARE_EFAILED || error == TARE_ECANCELED)
		bench_report(text, bench, request->format);
	return error;
}

static int print(const struct text *text)
{
	if (!system_print(stdout, text->data))
		return fail(TARE_EIO, "cannot write to standard output; send it elsewhere");
	return 0;
}

static int deliver(const struct text *text, const char *path)
{
	if (text->has_failed)
		return fail_out_of_memory();
	if (!text->length)
		return 0;
	if (!path)
		return print(text);

	int error = os_replace_file(path, text->data, text->length);
	/* The run may have been long, so its results are not thrown away. */
	if (error)
		system_print(stdout, text->data);
	return error;
}

static int serve(const struct request *request, struct text *text)
{
	const char *path = request->values[OUTPUT];
	tare_bench *bench;
	int error;

	if (request->values[HELP]) {
		text_add(text, help);
		return 0;
	}
	if ((path && (error = os_check_replaceable(path))) ||
	    (error = tare_bench_open(&bench, request->events.data, request->options.data)))
		return error;
	error = add_registered(bench, request->values[FILTER]);
	for (uint32_t i = 0; !error && request->values[LIST] && i < bench->count; i++) {
		text_add_visible(text, bench->benchmarks[i]->row.name);
		text_add(text, "\n");
	}
	if (!error && !request->values[LIST])
		error = run(bench, request, text);
	tare_bench_close(bench);
	return error;
}

static void print_error(const char *program)
{
	struct text line = { 0 };

	text_add_visible(&line, program);
	text_add(&line, ": ");
	text_add_visible(&line, tare_last_error());
	text_add(&line, "\n");
	system_print(stderr, line.has_failed ? "out of memory\n" : line.data);
	text_free(&line);
}

BENCH_ENTRY int32_t tare_bench_main(int32_t argc, char **argv)
{
	struct float_controls controls = cpu_mask_floats();
	struct request request = { 0 };
	struct text text = { 0 };
	int error = read_request(&request, argv ? argc : 0, argv);

	if (!error)
		error = serve(&request, &text);

	int failure = deliver(&text, request.values[HELP] ? NULL : request.values[OUTPUT]);
	error = failure ? failure : error;
	if (error)
		print_error(argv && argc > 0 ? argv[0] : "benchmarks");
	text_free(&text);
	text_free(&request.events);
	text_free(&request.options);
	cpu_restore_floats(controls);
	if (error == TARE_ECANCELED)
		return EXIT_INTERRUPTED;
	return error == TARE_EFAILED ? EXIT_FAILED : error ? EXIT_USAGE : 0;
}
