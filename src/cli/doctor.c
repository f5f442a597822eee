/* tare doctor: what works on this machine, why the rest does not, and whether the answers hold. */
#include "doctor/doctor.h"

#include "base/flags.h"
#include "commands.h"
#include "vpmu/cpu_choice.h"

#include "bench/harness/clocks.h"

#include <string.h>

#define MAX_PERIOD UINT32_MAX

static const char help[] =
	"Usage: tare doctor [FLAGS]\n"
	"\n"
	"Shows the CPU, the TSC, and which backends work, with the cause and the remedy for those\n"
	"that do not. It runs code with known answers on each, and exits with 1 if one is wrong.\n"
	"With --cpu or -e it runs nothing, and shows what the ring-0 core makes of that CPU.\n"
	"\n" CPU_CHOICE_HELP
	"  -e, --event EVENTS  show the register writes that count these; may be repeated\n"
	"  -c, --period N      and that interrupt at every N of the first\n"
	"  --format text|json\n"
	"  -o, --output FILE\n"
	"\n"
	"Examples:\n"
	"  tare doctor\n"
	"  tare doctor --format json -o machine.json\n"
	"  tare doctor --cpu core2 -e instructions,cache-misses:uk\n"
	"  cpuid -r > cpu.txt; tare doctor --cpu cpu.txt\n";

struct doctor_request {
	struct output output;
	const char *cpu;
	struct text events;
	uint32_t period;
	bool wants_help;
};

enum doctor_flag {
	HELP,
	CPU,
	EVENT,
	PERIOD,
	FORMAT,
	OUTPUT,
	DOCTOR_FLAGS
};

static int take_flag(struct doctor_request *request, const struct flag_reader *reader, int flag)
{
	switch (flag) {
	case HELP:
		request->wants_help = true;
		return 0;
	case CPU:
		request->cpu = reader->value;
		return 0;
	case EVENT:
		text_printf(&request->events, "%s,", reader->value);
		return request->events.has_failed ? fail_out_of_memory() : 0;
	case PERIOD:
		return flags_number(reader, flag, MAX_PERIOD, &request->period);
	case FORMAT:
		return output_set_format(&request->output, reader->value, FORMAT_JSON);
	case OUTPUT:
		request->output.path = reader->value;
		return 0;
	case DOCTOR_FLAGS:
		return *reader->words ? fail(TARE_EINVAL,
					     "'%s' is one word too many; see 'tare doctor --help'",
					     *reader->words)
				      : 0;
	default:
		return flag;
	}
}

static int read_request(struct doctor_request *request, char **words)
{
	static const struct flag flags[DOCTOR_FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
		[EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
		[PERIOD] = { "--period", 'c', FLAG_WITH_VALUE },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { "doctor", flags, DOCTOR_FLAGS, words, NULL };
	int error = 0;

	while (*reader.words && !error && !request->wants_help)
		error = take_flag(request, &reader, flags_next(&reader));
	if (error || request->wants_help)
		return error;
	if (request->period && !request->events.length)
		return fail(TARE_EINVAL, "a period needs an event; add one, as in -e instructions");
	return output_settle(&request->output, FORMAT_JSON);
}

static void put_check(struct text *text, const struct output *output, const json_t *check)
{
	const char *result = document_member(check, "result");
	enum colour colour = strcmp(result, "ok") ? COLOUR_RED : COLOUR_GREEN;
	char value[NUMBER_BYTES], min[NUMBER_BYTES], max[NUMBER_BYTES];

	text_add(text, "  ");
	output_paint(text, output, has(check, "value") ? colour : COLOUR_YELLOW, -9, result);
	text_printf(text, "%-18s%-21s", document_member(check, "name"),
		    document_member(check, "event"));
	if (!has(check, "value")) {
		text_printf(text, "%s\n", document_member(check, "reason"));
		return;
	}
	text_printf(text, "%11s  expected %s", text_number(value, number_in(check, "value")),
		    text_number(min, number_in(check, "min")));
	if (!has(check, "max"))
		text_add(text, " or more");
	else if (number_in(check, "max") != number_in(check, "min"))
		text_printf(text, " to %s", text_number(max, number_in(check, "max")));
	text_add(text, "\n");
}

static void put_status(struct text *text, const struct output *output, const char *status)
{
	if (!strcmp(status, "works"))
		output_paint(text, output, COLOUR_GREEN, 0, status);
	else if (!strcmp(status, "limited"))
		output_paint(text, output, COLOUR_YELLOW, 0, "limited to the kernel's own events");
	else if (!strcmp(status, "unchecked"))
		output_paint(text, output, COLOUR_YELLOW, 0, "unchecked: every check was skipped");
	else
		output_paint(text, output, COLOUR_RED, 0, status);
}

static void put_backend(struct text *text, const struct output *output, const json_t *backend)
{
	const json_t *problems = json_object_get(backend, "problems");
	const json_t *checks = json_object_get(backend, "checks");

	text_add(text, "\n");
	output_paint(text, output, COLOUR_BOLD, -7, document_member(backend, "name"));
	put_status(text, output, document_member(backend, "status"));
	if (has(backend, "free_counters"))
		text_printf(text, "; %d general counters are free",
			    (int)number_in(backend, "free_counters"));
	if (json_array_size(json_object_get(backend, "pmus")) > 1)
		text_add(text, " on the largest cores of this hybrid CPU");
	text_add(text, "\n");
	for (size_t i = 0; i < json_array_size(problems); i++)
		text_printf(text, "  cause    %s\n  remedy   %s\n",
			    document_member(json_array_get(problems, i), "cause"),
			    document_member(json_array_get(problems, i), "remedy"));
	for (size_t i = 0; i < json_array_size(checks); i++)
		put_check(text, output, json_array_get(checks, i));
}

static void put_report(struct text *text, const struct output *output, const json_t *document)
{
	const json_t *all = json_object_get(document, "backends");
	const json_t *tsc = json_object_get(document, "tsc");

	doctor_put_cpu(text, json_object_get(document, "cpu"));
	text_printf(text, "TSC    %.3f GHz, %s\n", (double)number_in(tsc, "hz") / 1e9,
		    json_is_true(json_object_get(tsc, "invariant"))
			    ? "invariant"
			    : "not known to be invariant; prefer 'time' to 'tsc'");
	for (size_t i = 0; i < json_array_size(all); i++)
		put_backend(text, output, json_array_get(all, i));
	text_printf(text, "\nThe default backend here is %s.\n",
		    document_member(document, "default_backend"));
	if (number_in(document, "wrong_answers"))
		text_add(text,
			 "Do not trust the events marked wrong; use another backend for them.\n");
}

static json_t *describe_tsc(void)
{
	struct clocks clocks;

	clocks_open(&clocks);
	clocks_close(&clocks);
	return json_pack(
		"{s:b, s:o}", "invariant", (cpu_features() & CPU_HAS_STEADY_TSC) != 0, "hz",
		document_count(clocks.tsc_hz > 0 ? (int64_t)clocks.tsc_hz : TARE_NO_VALUE));
}

static int examine_machine(const struct output *output, const struct doctor_subject *subject)
{
	json_t *document = document_new("tare-doctor");
	struct text text = { 0 };
	uint32_t failures = 0;
	struct plan plan;

	json_object_set_new(document, "cpu", doctor_describe_cpu(subject));
	json_object_set_new(document, "tsc", describe_tsc());
	json_object_set_new(document, "backends", doctor_describe_backends(&failures));
	json_object_set_new(document, "default_backend",
			    document_string(plan_make(&plan, "@basic", "backend=auto")
						    ? NULL
						    : plan.backend->name));
	json_object_set_new(document, "wrong_answers", json_integer(failures));
	if (output->format == FORMAT_TEXT)
		put_report(&text, output, document);
	if (document_report(output, document, &text))
		return output_error(EXIT_USAGE);
	return failures ? EXIT_FINDING : 0;
}

static int decode_cpu(const struct doctor_request *request, const struct doctor_subject *subject)
{
	json_t *document = document_new("tare-doctor");
	struct text text = { 0 };
	json_t *plan = NULL;

	if (request->events.length &&
	    !(plan = doctor_describe_plan(subject, request->events.data, request->period))) {
		json_decref(document);
		return output_error(EXIT_USAGE);
	}

	json_t *cpu = doctor_describe_cpu(subject);
	doctor_put_cpu(&text, cpu);
	doctor_put_pmu(&text, cpu);
	json_object_set_new(document, "cpu", cpu);
	if (plan) {
		doctor_put_plan(&text, plan);
		json_object_set_new(document, "plan", plan);
	}
	if (request->output.format != FORMAT_TEXT)
		text_free(&text);
	return document_report(&request->output, document, &text) ? output_error(EXIT_USAGE) : 0;
}

static int list_profiles(const struct output *output)
{
	json_t *document = document_new("tare-doctor");
	json_t *names = json_array();
	struct text text = { 0 };
	struct model_cpu cpu;
	const char *name;

	for (uint32_t i = 0; (name = model_profile_name(i)); i++) {
		json_array_append_new(names, json_string(name));
		if (output->format == FORMAT_TEXT && model_cpu_from_profile(&cpu, name))
			text_printf(&text, "%-14s %s\n", name, cpu.brand);
	}
	json_object_set_new(document, "profiles", names);
	return document_report(output, document, &text) ? output_error(EXIT_USAGE) : 0;
}

static int serve(const struct doctor_request *request)
{
	static struct doctor_subject subject;
	struct model_cpu cpu;

	if (request->wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_USAGE) : 0;
	if (request->cpu && words_equal(request->cpu, "list"))
		return list_profiles(&request->output);
	if (cpu_choose(&cpu, request->cpu))
		return output_error(EXIT_USAGE);
	subject.is_host = !request->cpu || words_equal(request->cpu, "host");
	model_init(&subject.model, &cpu);
	port_on_model(&subject.port, &subject.model);
	port_probe_model(&subject.caps, &subject.port);
	if (request->cpu || request->events.length)
		return decode_cpu(request, &subject);
	return examine_machine(&request->output, &subject);
}

int doctor_command(char **words)
{
	struct doctor_request request = { .output.fd = STDOUT_FILENO };
	int status = read_request(&request, words) ? output_error(EXIT_USAGE) : serve(&request);

	text_free(&request.events);
	return status;
}
