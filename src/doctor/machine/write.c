/* What was found of this machine, as text and as JSON. */
#include "machine.h"

#include "base/table.h"

struct label {
	const char *name;
	enum colour colour;
	const char *wording; /* for people, if the name is not enough */
};

static const struct label results[] = {
	[CHECK_OK] = { "ok", COLOUR_GREEN, NULL },
	[CHECK_WRONG] = { "wrong", COLOUR_RED, NULL },
	[CHECK_SKIPPED] = { "skipped", COLOUR_YELLOW, NULL },
};

static const struct label statuses[] = {
	[BACKEND_WORKS] = { "works", COLOUR_GREEN, NULL },
	[BACKEND_LIMITED] = { "limited", COLOUR_YELLOW, "limited to the kernel's own events" },
	[BACKEND_UNCHECKED] = { "unchecked", COLOUR_YELLOW, "unchecked: every check was skipped" },
	[BACKEND_FAULTY] = { "faulty", COLOUR_RED, NULL },
	[BACKEND_UNAVAILABLE] = { "unavailable", COLOUR_RED, NULL },
};

static void put_answer(struct table *table, const struct answer *answer)
{
	char value[NUMBER_BYTES], min[NUMBER_BYTES], max[NUMBER_BYTES];

	table->colour = results[answer->result].colour;
	table_printf(table, CELL_LEFT, "%s", results[answer->result].name);
	table->colour = COLOUR_NONE;
	table_printf(table, CELL_LEFT, "%s", answer->name);
	table_printf(table, CELL_LEFT, "%s", answer->event);
	if (answer->result == CHECK_SKIPPED) {
		table_printf(table, CELL_LOOSE, "%s", answer->reason);
	} else {
		bool is_range = answer->max != UNBOUNDED && answer->max != answer->min;

		table_printf(table, CELL_RIGHT, "%s", text_number(value, answer->value));
		table_printf(table, CELL_LOOSE, "expected %s%s%s", text_number(min, answer->min),
			     is_range			? " to "
			     : answer->max == UNBOUNDED ? " or more"
							: "",
			     is_range ? text_number(max, answer->max) : "");
	}
	table_end_row(table);
}

static void put_backend(struct text *text, const struct output *output,
			const struct backend_facts *facts)
{
	const struct label *status = &statuses[facts->status];
	struct table table = { .has_colour = output_has_colour(output), .indent = 2 };

	text_add(text, "\n");
	output_paint(text, output, COLOUR_BOLD, -7, facts->backend->name);
	output_paint(text, output, status->colour, 0,
		     status->wording ? status->wording : status->name);
	if (facts->free_counters != TARE_NO_VALUE)
		text_printf(text, "; %d general counters are free", (int)facts->free_counters);
	if (facts->pmus[1])
		text_add(text, " on the largest cores of this hybrid CPU");
	text_add(text, "\n");
	for (uint32_t i = 0; i < facts->problem_count; i++) {
		table_add_pair(&table, "cause", facts->problems[i].cause);
		table_add_pair(&table, "remedy", facts->problems[i].remedy);
	}
	for (uint32_t i = 0; i < facts->answer_count; i++)
		put_answer(&table, &facts->answers[i]);
	table_finish(&table, text);
}

static void write_text(struct text *text, const struct output *output,
		       const struct machine_facts *machine)
{
	cpu_facts_write_name(text, &machine->cpu);
	text_printf(text, "TSC    %.3f GHz, %s\n",
		    machine->tsc_hz > 0 ? (double)machine->tsc_hz / 1e9 : 0,
		    machine->is_tsc_invariant
			    ? "invariant"
			    : "not known to be invariant; prefer 'time' to 'tsc'");
	for (uint32_t i = 0; i < machine->backend_count; i++)
		put_backend(text, output, &machine->backends[i]);
	text_printf(text, "\nThe default backend here is %s.\n",
		    machine->default_backend ? machine->default_backend : "none");
	if (machine->wrong_answers)
		text_add(text,
			 "Do not trust the events marked wrong; use another backend for them.\n");
}

static void write_answer(struct json *json, const struct answer *answer)
{
	json_open_row(json, NULL);
	json_put_string(json, "name", answer->name);
	json_put_string(json, "event", answer->event);
	json_put_count(json, "value", answer->value);
	json_put_count(json, "min", answer->min);
	json_put_count(json, "max", answer->max == UNBOUNDED ? TARE_NO_VALUE : answer->max);
	json_put_string(json, "result", results[answer->result].name);
	if (answer->result == CHECK_SKIPPED)
		json_put_string(json, "reason", answer->reason);
	json_close(json);
}

static void write_backend(struct json *json, const struct backend_facts *facts)
{
	json_open_object(json, NULL);
	json_put_string(json, "name", facts->backend->name);
	json_put_string(json, "status", statuses[facts->status].name);
	if (facts->paranoid != TARE_NO_VALUE)
		json_put_count(json, "paranoid", facts->paranoid);
	if (facts->pmus[0])
		json_put_strings(json, "pmus", facts->pmus);
	if (facts->free_counters != TARE_NO_VALUE)
		json_put_count(json, "free_counters", facts->free_counters);
	json_open_array(json, "problems");
	for (uint32_t i = 0; i < facts->problem_count; i++) {
		json_open_object(json, NULL);
		json_put_string(json, "id", facts->problems[i].id);
		json_put_string(json, "cause", facts->problems[i].cause);
		json_put_string(json, "remedy", facts->problems[i].remedy);
		json_close(json);
	}
	json_close(json);
	json_open_array(json, "checks");
	for (uint32_t i = 0; i < facts->answer_count; i++)
		write_answer(json, &facts->answers[i]);
	json_close(json);
	json_close(json);
}

static void write_json(struct json *json, const struct machine_facts *machine)
{
	json_open_document(json, "tare-doctor");
	cpu_facts_write_json(json, &machine->cpu);
	json_open_row(json, "tsc");
	json_put_truth(json, "invariant", machine->is_tsc_invariant);
	json_put_count(json, "hz", machine->tsc_hz);
	json_close(json);
	json_open_array(json, "backends");
	for (uint32_t i = 0; i < machine->backend_count; i++)
		write_backend(json, &machine->backends[i]);
	json_close(json);
	json_put_string(json, "default_backend", machine->default_backend);
	json_put_count(json, "wrong_answers", machine->wrong_answers);
	json_close(json);
}

void machine_write(struct text *text, const struct output *output,
		   const struct machine_facts *machine)
{
	if (output->format == FORMAT_JSON)
		write_json(&(struct json){ .text = text }, machine);
	else
		write_text(text, output, machine);
}
