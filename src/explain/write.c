/* An explanation as text, and as JSON. */
#include "explain.h"

#include "base/json.h"
#include "base/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const severities[] = { "fault", "wrong", "note" };
static const char *const verdicts[] = { "sound", "mistaken", "incomplete" };
static const char *const states[] = { "counting", "stopped", "idle", "unknown" };

static void put_field(struct text *text, const struct field *field)
{
	char bits[16], value[NUMBER_BYTES];
	bool is_flag = field->low_bit == field->high_bit;

	if (is_flag)
		snprintf(bits, sizeof(bits), "%u", field->low_bit);
	else
		snprintf(bits, sizeof(bits), "%u:%u", field->high_bit, field->low_bit);
	snprintf(value, sizeof(value), is_flag ? "%" PRIu64 : "0x%02" PRIx64, field->value);
	text_printf(text, "%14s  %-10s %s", bits, field->name, value);
	if (field->meaning[0] && (field->value || !is_flag))
		text_printf(text, "%*s  %s", strlen(value) < 4 ? (int)(4 - strlen(value)) : 0, "",
			    field->meaning);
	text_add(text, "\n");
}

static void put_step(struct text *text, const struct output *output,
		     const struct explain_step *step)
{
	bool is_read = step->action[0] == 'r' && step->action[1] == 'd';
	bool is_retire = !strcmp(step->action, "retire");
	char number[NUMBER_BYTES];

	text_printf(text, "%5u  ", step->line);
	output_paint(text, output, COLOUR_BOLD, step->action);
	if (step->has_address)
		text_printf(text, " 0x%x", step->address);
	else if (is_read || step->action[0] == 'w')
		text_add(text, " ?");
	if (step->has_value && (is_read || is_retire))
		text_printf(text, " %s%s", is_read ? "gives " : "",
			    text_number(number, (int64_t)step->value));
	else if (step->has_value)
		text_printf(text, " 0x%" PRIx64, step->value);
	else if (!is_read)
		text_add(text, " ?");
	text_add(text, step->name[0] ? "  " : "");
	text_add_visible(text, step->name);
	text_add(text, "\n");
	foreach (field, step->fields)
		put_field(text, field);
}

static void put_finding(struct text *text, const struct output *output,
			const struct explain_finding *finding)
{
	static const enum colour colours[] = { COLOUR_RED, COLOUR_YELLOW, COLOUR_DIM };

	text_printf(text, "line %u: ", finding->line);
	output_paint(text, output, colours[finding->severity], severities[finding->severity]);
	text_add(text, ": ");
	text_add_visible(text, finding->message.data);
	text_add(text, "\n");
}

static void put_counter(struct table *table, const struct explain_counter *counter)
{
	static const char *const remarks[] = { "", "; then stopped", "; but it never runs",
					       "; if it runs" };
	const struct model_counter *setting = &counter->setting;
	const char *holds = counter->has_count ? "; holds " : "";
	char count[NUMBER_BYTES] = "";

	if (counter->has_count)
		text_number(count, (int64_t)setting->value);
	table_printf(table, CELL_LEFT, "%s", counter->name);
	table_printf(table, CELL_LEFT,
		     setting->rdpmc_index < MODEL_FIXED ? "rdpmc %u" : "rdpmc %#x",
		     setting->rdpmc_index);
	if (counter->event[0])
		table_printf(table, CELL_LOOSE, "%s in %s%s%s%s%s", counter->event,
			     name_rings(setting->rings),
			     setting->interrupts ? ", interrupting on overflow" : "",
			     remarks[counter->state], holds, count);
	else
		table_printf(table, CELL_LOOSE, "not known%s%s", holds, count);
	table_end_row(table);
}

static void put_heading(struct text *text, const struct output *output, const char *heading)
{
	text_add(text, "\n");
	output_paint(text, output, COLOUR_BOLD, heading);
	text_add(text, "\n");
}

static void write_text(struct text *text, const struct output *output, const struct model_cpu *cpu,
		       const struct explanation *explanation)
{
	static const char *const headlines[] = {
		[EXPLAIN_SOUND] = "No mistake found",
		[EXPLAIN_MISTAKEN] = "Findings",
		[EXPLAIN_INCOMPLETE] = "No verdict: not everything that matters could be checked",
	};
	struct table counters = { .indent = 2 };

	text_printf(text,
		    "On a model of %s (family 0x%x, model 0x%x), with %d general and %d fixed "
		    "counters\n\n",
		    cpu->brand[0] ? cpu->brand : cpu->vendor_id, cpu->family, cpu->model,
		    __builtin_popcount(cpu->general_mask), __builtin_popcount(cpu->fixed_mask));
	foreach (step, explanation->steps)
		put_step(text, output, step);
	put_heading(text, output,
		    explanation->replayed ? headlines[explain_verdict(explanation)]
					  : "Nothing could be checked");
	foreach (finding, explanation->findings)
		put_finding(text, output, finding);
	if (explanation->counter_count)
		put_heading(text, output, "Counters");
	for (size_t i = 0; i < explanation->counter_count; i++)
		put_counter(&counters, &explanation->counters[i]);
	table_finish(&counters, text);
}

static const char *unless_empty(const char *string)
{
	return *string ? string : NULL;
}

static void write_step(struct json *json, const struct explain_step *step)
{
	json_open_object(json, NULL);
	json_put_count(json, "line", step->line);
	json_put_string(json, "action", step->action);
	json_put_hex(json, strcmp(step->action, "rdpmc") ? "msr" : "index", step->has_address,
		     step->address);
	json_put_string(json, "name", unless_empty(step->name));
	json_put_hex(json, "value", step->has_value, step->value);
	json_open_array(json, "fields");
	foreach (field, step->fields) {
		json_open_row(json, NULL);
		json_put_string(json, "name", field->name);
		json_put_count(json, "low_bit", field->low_bit);
		json_put_count(json, "high_bit", field->high_bit);
		json_put_hex(json, "value", true, field->value);
		json_put_string(json, "meaning", field->meaning);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

static void write_finding(struct json *json, const struct explain_finding *finding)
{
	json_open_object(json, NULL);
	json_put_string(json, "severity", severities[finding->severity]);
	json_put_count(json, "line", finding->line);
	json_put_hex(json, "msr", finding->has_msr, finding->msr);
	json_put_string(json, "message", finding->message.data);
	json_put_hex(json, "correction", finding->has_correction, finding->correction);
	json_put_truth(json, "unchecked", finding->is_gap);
	json_close(json);
}

static void write_counter(struct json *json, const struct explain_counter *counter)
{
	const struct model_counter *setting = &counter->setting;

	json_open_object(json, NULL);
	json_put_string(json, "name", counter->name);
	json_put_string(json, "state", states[counter->state]);
	json_put_string(json, "event", unless_empty(counter->event));
	json_put_string(json, "rings", counter->event[0] ? name_rings(setting->rings) : NULL);
	json_put_truth(json, "interrupts", setting->interrupts);
	json_put_hex(json, "rdpmc", true, setting->rdpmc_index);
	json_put_hex(json, "control_msr", true, setting->control_msr);
	json_put_hex(json, "count_msr", true, setting->count_msr);
	json_put_count(json, "value", counter->has_count ? (int64_t)setting->value : TARE_NO_VALUE);
	json_close(json);
}

static void write_json(struct json *json, const struct model_cpu *cpu,
		       const struct explanation *explanation)
{
	json_open_document(json, "tare-explain");
	json_open_object(json, "cpu");
	json_put_string(json, "profile", unless_empty(cpu->profile));
	json_put_string(json, "vendor", cpu->vendor_id);
	json_put_string(json, "brand", cpu->brand);
	json_put_count(json, "family", cpu->family);
	json_put_count(json, "model", cpu->model);
	json_close(json);
	json_put_string(json, "verdict", verdicts[explain_verdict(explanation)]);
	json_open_array(json, "steps");
	foreach (step, explanation->steps)
		write_step(json, step);
	json_close(json);
	json_open_array(json, "findings");
	foreach (finding, explanation->findings)
		write_finding(json, finding);
	json_close(json);
	json_open_array(json, "counters");
	for (size_t i = 0; i < explanation->counter_count; i++)
		write_counter(json, &explanation->counters[i]);
	json_close(json);
	json_close(json);
}

void explain_write(struct text *text, const struct output *output, const struct model_cpu *cpu,
		   const struct explanation *explanation)
{
	if (output->format == FORMAT_JSON)
		write_json(&(struct json){ .text = text }, cpu, explanation);
	else
		write_text(text, output, cpu, explanation);
}
