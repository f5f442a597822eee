/* What was found of a backend, as text and as JSON. */
#include "machine.h"

#include "base/table.h"

#include <stdio.h>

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

static void write_answer(struct json *json, struct table *table, const struct answer *answer)
{
	char value[NUMBER_BYTES], min[NUMBER_BYTES], max[NUMBER_BYTES];

	json_open_row(json, NULL);
	json_put_string(json, "name", answer->name);
	json_put_string(json, "event", answer->event);
	json_put_count(json, "value", answer->value);
	json_put_count(json, "min", answer->min);
	json_put_count(json, "max", answer->max == UNBOUNDED ? TARE_NO_VALUE : answer->max);
	json_put_string(json, "result", results[answer->result].name);
	table->colour = results[answer->result].colour;
	table_printf(table, CELL_LEFT, "%s", results[answer->result].name);
	table->colour = COLOUR_NONE;
	table_printf(table, CELL_LEFT, "%s", answer->name);
	table_printf(table, CELL_LEFT, "%s", answer->event);
	if (answer->result == CHECK_SKIPPED) {
		json_put_string(json, "reason", answer->reason);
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
	json_close(json);
}

static void write_status(struct draft *draft, const struct backend_facts *facts)
{
	const struct label *status = &statuses[facts->status];
	char name[BACKEND_NAME_BYTES];

	snprintf(name, sizeof(name), "%-7s", facts->backend->name);
	text_add(draft->text, "\n");
	output_paint(draft->text, draft->output, COLOUR_BOLD, name);
	output_paint(draft->text, draft->output, status->colour,
		     status->wording ? status->wording : status->name);
	json_put_string(&draft->json, "name", facts->backend->name);
	json_put_string(&draft->json, "status", status->name);
	if (facts->paranoid != TARE_NO_VALUE)
		json_put_count(&draft->json, "paranoid", facts->paranoid);
	if (facts->pmus[0])
		json_put_strings(&draft->json, "pmus", facts->pmus);
	if (facts->free_counters != TARE_NO_VALUE) {
		json_put_count(&draft->json, "free_counters", facts->free_counters);
		text_printf(draft->text, "; %d general counters are free",
			    (int)facts->free_counters);
	}
	text_add(draft->text, facts->pmus[1] ? " on the largest cores of this hybrid CPU\n" : "\n");
}

void backend_write(struct draft *draft, const struct backend_facts *facts)
{
	struct table table = { .has_colour = output_has_colour(draft->output), .indent = 2 };
	struct json *json = &draft->json;

	json_open_object(json, NULL);
	write_status(draft, facts);
	json_open_array(json, "problems");
	for (uint32_t i = 0; i < facts->problem_count; i++) {
		json_open_object(json, NULL);
		json_put_string(json, "id", facts->problems[i].id);
		json_put_string(json, "cause", facts->problems[i].cause);
		json_put_string(json, "remedy", facts->problems[i].remedy);
		json_close(json);
		table_add_pair(&table, "cause", facts->problems[i].cause);
		table_add_pair(&table, "remedy", facts->problems[i].remedy);
	}
	json_close(json);
	json_open_array(json, "checks");
	for (uint32_t i = 0; i < facts->answer_count; i++)
		write_answer(json, &table, &facts->answers[i]);
	json_close(json);
	json_close(json);
	table_finish(&table, draft->text);
}
