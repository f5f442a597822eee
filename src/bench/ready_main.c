/* The main of a program made of TARE_BENCH. It is the one part of the library that prints. */
#include "bench/report/report.h"

#include "base/exit_status.h"
#include "base/wording.h"
#include "base/words.h"
#include "os/file.h"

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

enum {
	FLAG_LIST = HARNESS_FLAG_COUNT,
	FLAG_ESTIMATE,
	FLAG_FILTER,
	FLAG_GOOGLE_OUTPUT,
	FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
	HARNESS_FLAGS,
	[FLAG_LIST] = { "--list", 0, FLAG_PLAIN },
	[FLAG_ESTIMATE] = { "--estimate", 0, FLAG_PLAIN },
	[FLAG_FILTER] = { "--filter", 0, FLAG_WITH_VALUE },
	/* This is how Google's compare.py asks a program for JSON. */
	[FLAG_GOOGLE_OUTPUT] = { "--benchmark_out", 0, FLAG_WITH_VALUE },
};

struct request {
	const char *values[FLAG_COUNT]; /* NULL if the flag was not given */
	struct text events, options;
	enum format format;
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

static int read_flags(struct request *request, char **words)
{
	for (struct flag_reader reader = { NULL, flags, FLAG_COUNT, words, NULL }; *reader.words;) {
		const char *word = *reader.words;
		int flag = flags_next(&reader);

		if (flag < 0 || flag == FLAG_COUNT)
			return flag < 0 ? flag : flags_fail_unknown(&reader, word);

		/* Here -o=FILE is -o FILE. */
		const char *value = reader.value ? reader.value + (word[2] == '=') : "";
		request->values[flag == FLAG_GOOGLE_OUTPUT ? FLAG_OUTPUT : flag] = value;
		if (flag == FLAG_GOOGLE_OUTPUT)
			request->values[FLAG_FORMAT] = "json";
		else if (flag == FLAG_EVENT)
			text_printf(&request->events, "%s%s", request->events.length ? "," : "",
				    value);
		else if (flag == FLAG_OPTIONS)
			text_printf(&request->options, "%s,", value);
		else if (flag >= FLAG_BUDGET && flag < HARNESS_FLAG_COUNT)
			text_printf(&request->options, "%s=%s,", flags[flag].name + 2, value);
	}
	return 0;
}

static int read_request(struct request *request, int32_t count, char **arguments)
{
	const char **values = request->values;
	/* A caller's list need not end in NULL. */
	size_t given = count > 1 ? (size_t)count - 1 : 0;
	char **words = calloc(given + 1, sizeof(*words));

	if (words && given)
		memcpy(words, arguments + 1, given * sizeof(*words));

	int error = words ? read_flags(request, words) : fail_out_of_memory();
	free(words);
	if (error)
		return error;
	if (request->events.has_failed || request->options.has_failed || registry.has_lost_one)
		return fail_out_of_memory();
	if (values[FLAG_OUTPUT] && !strcmp(values[FLAG_OUTPUT], "-"))
		values[FLAG_OUTPUT] = NULL;
	if (values[FLAG_FORMAT])
		return format_find(&request->format, values[FLAG_FORMAT], EVERY_FORMAT,
				   "the format");
	request->format = format_of_path(values[FLAG_OUTPUT], EVERY_FORMAT);
	return 0;
}

static int add_registered(tare_bench *bench, const char *filter)
{
	uint32_t kept = 0;

	foreach (registered, registry.cases) {
		int error = tare_bench_add(bench, *registered);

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
	if (request->values[FLAG_ESTIMATE] || system_terminal_columns())
		error = tare_bench_estimate(bench, &seconds);
	if (!error && !request->values[FLAG_ESTIMATE])
		error = tare_bench_run(bench);
	system_catch_interrupt(NULL);
	progress_bar_clear();
	if (request->values[FLAG_ESTIMATE] && !error)
		bench_report_estimate(text, seconds, request->format);
	else if (!error || error == TARE_EFAILED || error == TARE_ECANCELED)
		bench_report(text, bench, request->format);
	return error;
}

static int deliver(const struct text *text, const char *path)
{
	if (text->has_failed)
		return fail_out_of_memory();
	if (!text->length)
		return 0;
	if (!path)
		return system_print(stdout, text->data)
			       ? 0
			       : fail(TARE_EIO,
				      "cannot write to standard output; send it elsewhere");

	int error = os_replace_file(path, text->data, text->length);
	/* The run may have been long, so its results are not thrown away. */
	if (error)
		system_print(stdout, text->data);
	return error;
}

static int serve(const struct request *request, struct text *text)
{
	const char *path = request->values[FLAG_OUTPUT];
	tare_bench *bench;
	int error;

	if (request->values[FLAG_HELP]) {
		text_add(text, help);
		return 0;
	}
	if ((path && (error = os_check_replaceable(path))) ||
	    (error = tare_bench_open(&bench, request->events.data, request->options.data)))
		return error;
	error = add_registered(bench, request->values[FLAG_FILTER]);
	for (uint32_t i = 0; !error && request->values[FLAG_LIST] && i < bench->count; i++) {
		text_add_visible(text, bench->benchmarks[i]->row.name);
		text_add(text, "\n");
	}
	if (!error && !request->values[FLAG_LIST])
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

	int failure =
		deliver(&text, request.values[FLAG_HELP] ? NULL : request.values[FLAG_OUTPUT]);
	error = failure ? failure : error;
	if (error)
		print_error(argv && argc > 0 ? argv[0] : "benchmarks");
	text_free(&text);
	text_free(&request.events);
	text_free(&request.options);
	cpu_restore_floats(controls);
	if (error == TARE_ECANCELED)
		return EXIT_INTERRUPTED;
	return error == TARE_EFAILED ? EXIT_FINDING : error ? EXIT_USAGE : 0;
}
