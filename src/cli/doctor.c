/* tare doctor: what works on this machine, why the rest does not, and whether the answers hold. */
#include "doctor.h"

#include "commands.h"
#include "flags.h"

#include <string.h>

static const char help[] =
	"Usage: tare doctor [--format text|json] [-o FILE]\n"
	"\n"
	"Shows the CPU, the TSC, and which backends work, with the cause and the remedy for those\n"
	"that do not. It runs code with known answers on each, and exits with 1 if one is wrong.\n"
	"\n"
	"Examples:\n"
	"  tare doctor\n"
	"  tare doctor --format json -o machine.json\n";

static int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool has(const json_t *object, const char *key)
{
	return json_object_get(object, key) && !json_is_null(json_object_get(object, key));
}

static void put_machine(struct text *text, const json_t *cpu, const json_t *tsc)
{
	text_add(text, "CPU    ");
	text_add_visible(text, document_member(cpu, "brand"));
	text_add(text, " (");
	text_add_visible(text, document_member(cpu, "vendor"));
	text_printf(text, ", family %d, model %d)", (int)number_in(cpu, "family"),
		    (int)number_in(cpu, "model"));
	if (has(cpu, "hypervisor")) {
		text_add(text, ", under the hypervisor ");
		text_add_visible(text, document_member(cpu, "hypervisor"));
	}
	text_printf(text, "\nTSC    %.3f GHz, %s\n", (double)number_in(tsc, "hz") / 1e9,
		    json_is_true(json_object_get(tsc, "invariant"))
			    ? "invariant"
			    : "not known to be invariant; prefer 'time' to 'tsc'");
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

	put_machine(text, json_object_get(document, "cpu"), json_object_get(document, "tsc"));
	for (size_t i = 0; i < json_array_size(all); i++)
		put_backend(text, output, json_array_get(all, i));
	text_printf(text, "\nThe default backend here is %s.\n",
		    document_member(document, "default_backend"));
	if (number_in(document, "wrong_answers"))
		text_add(text,
			 "Do not trust the events marked wrong; use another backend for them.\n");
}

int doctor_command(char **words)
{
	struct text text = { 0 };
	struct output output;
	struct plan plan;
	uint32_t failures = 0;
	int status;

	if (!flags_read_for_report("doctor", words, help, &output, NULL, &status))
		return status;

	json_t *document = document_new("tare-doctor");
	json_object_set_new(document, "cpu", doctor_describe_cpu());
	json_object_set_new(document, "tsc", doctor_describe_tsc());
	json_object_set_new(document, "backends", doctor_describe_backends(&failures));
	json_object_set_new(document, "default_backend",
			    document_string(plan_make(&plan, "@basic", "backend=auto")
						    ? NULL
						    : plan.backend->name));
	json_object_set_new(document, "wrong_answers", json_integer(failures));
	if (output.format == FORMAT_TEXT)
		put_report(&text, &output, document);
	if (document_report(&output, document, &text))
		return output_error(EXIT_USAGE);
	return failures ? EXIT_FINDING : 0;
}
