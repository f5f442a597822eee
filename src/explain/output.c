#include "output.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const severities[] = { "fault", "wrong", "note" };
static const char *const verdicts[] = { "sound", "mistaken", "incomplete" };
static const char *const states[] = { "counting", "stopped", "idle", "unknown" };

static void put_field(struct text *text, const struct explain_field *field)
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
	output_paint(text, output, COLOUR_BOLD, 0, step->action);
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
	for (size_t i = 0; i < step->field_count; i++)
		put_field(text, &step->fields[i]);
}

static void put_finding(struct text *text, const struct output *output,
			const struct explain_finding *finding)
{
	static const enum colour colours[] = { COLOUR_RED, COLOUR_YELLOW, COLOUR_DIM };

	text_printf(text, "line %u: ", finding->line);
	output_paint(text, output, colours[finding->severity], 0, severities[finding->severity]);
	text_add(text, ": ");
	text_add_visible(text, finding->message);
	text_add(text, "\n");
}

static void put_counter(struct text *text, const struct explain_counter *counter)
{
	static const char *const remarks[] = { "", "; then stopped", "; but it never runs",
					       "; if it runs" };
	const struct model_counter *setting = &counter->setting;
	char number[NUMBER_BYTES];

	text_printf(text,
		    setting->rdpmc_index < MODEL_FIXED ? "  %-11s rdpmc %-11u"
						       : "  %-11s rdpmc %#-11x",
		    counter->name, setting->rdpmc_index);
	if (counter->event[0])
		text_printf(text, " %s in %s%s%s", counter->event, explain_rings(setting->rings),
			    setting->interrupts ? ", interrupting on overflow" : "",
			    remarks[counter->state]);
	else
		text_add(text, " not known");
	if (counter->has_count)
		text_printf(text, "; holds %s", text_number(number, (int64_t)setting->value));
	text_add(text, "\n");
}

static void put_heading(struct text *text, const struct output *output, const char *heading)
{
	text_add(text, "\n");
	output_paint(text, output, COLOUR_BOLD, 0, heading);
	text_add(text, "\n");
}

void explain_as_text(struct text *text, const struct output *output, const struct model_cpu *cpu,
		     const struct explanation *explanation)
{
	static const char *const headlines[] = {
		[EXPLAIN_SOUND] = "No mistake found",
		[EXPLAIN_MISTAKEN] = "Findings",
		[EXPLAIN_INCOMPLETE] = "No verdict: not everything that matters could be checked",
	};

	text_printf(text,
		    "On a model of %s (family 0x%x, model 0x%x), with %d general and %d fixed "
		    "counters\n\n",
		    cpu->brand[0] ? cpu->brand : cpu->vendor_id, cpu->family, cpu->model,
		    __builtin_popcount(cpu->general_mask), __builtin_popcount(cpu->fixed_mask));
	for (size_t i = 0; i < explanation->step_count; i++)
		put_step(text, output, &explanation->steps[i]);
	put_heading(text, output,
		    explanation->replayed ? headlines[explain_verdict(explanation)]
					  : "Nothing could be checked");
	for (size_t i = 0; i < explanation->finding_count; i++)
		put_finding(text, output, &explanation->findings[i]);
	if (explanation->counter_count)
		put_heading(text, output, "Counters");
	for (size_t i = 0; i < explanation->counter_count; i++)
		put_counter(text, &explanation->counters[i]);
}

/* Registers are strings, since JSON's numbers do not hold 64 bits everywhere. */
static json_t *hex_or_null(bool is_known, uint64_t value)
{
	return is_known ? json_sprintf("0x%" PRIx64, value) : json_null();
}

static json_t *step_json(const struct explain_step *step)
{
	bool is_rdpmc = !strcmp(step->action, "rdpmc");
	json_t *fields = json_array();

	for (const struct explain_field *field = step->fields;
	     step->field_count && field < step->fields + step->field_count; field++)
		json_array_append_new(fields, json_pack("{s:s, s:i, s:i, s:o, s:s}", "name",
							field->name, "low_bit", field->low_bit,
							"high_bit", field->high_bit, "value",
							hex_or_null(true, field->value), "meaning",
							field->meaning));
	return json_pack("{s:i, s:s, s:o, s:o, s:o, s:o}", "line", step->line, "action",
			 step->action, is_rdpmc ? "index" : "msr",
			 hex_or_null(step->has_address, step->address), "name",
			 document_string(step->name[0] ? step->name : NULL), "value",
			 hex_or_null(step->has_value, step->value), "fields", fields);
}

static json_t *finding_json(const struct explain_finding *finding)
{
	return json_pack("{s:s, s:i, s:o, s:o, s:o, s:b}", "severity",
			 severities[finding->severity], "line", finding->line, "msr",
			 hex_or_null(finding->has_msr, finding->msr), "message",
			 document_string(finding->message), "correction",
			 hex_or_null(finding->has_correction, finding->correction), "unchecked",
			 finding->is_gap);
}

static json_t *counter_json(const struct explain_counter *counter)
{
	const struct model_counter *setting = &counter->setting;
	bool is_known = counter->event[0];

	return json_pack(
		"{s:s, s:s, s:s?, s:s?, s:b, s:o, s:o, s:o, s:o}", "name", counter->name, "state",
		states[counter->state], "event", is_known ? counter->event : NULL, "rings",
		is_known ? explain_rings(setting->rings) : NULL, "interrupts", setting->interrupts,
		"rdpmc", hex_or_null(true, setting->rdpmc_index), "control_msr",
		hex_or_null(true, setting->control_msr), "count_msr",
		hex_or_null(true, setting->count_msr), "value",
		document_count(counter->has_count ? (int64_t)setting->value : TARE_NO_VALUE));
}

json_t *explain_as_json(const struct model_cpu *cpu, const struct explanation *explanation)
{
	json_t *document = document_new("tare-explain");
	json_t *steps = json_array(), *findings = json_array(), *counters = json_array();

	for (size_t i = 0; i < explanation->step_count; i++)
		json_array_append_new(steps, step_json(&explanation->steps[i]));
	for (size_t i = 0; i < explanation->finding_count; i++)
		json_array_append_new(findings, finding_json(&explanation->findings[i]));
	for (size_t i = 0; i < explanation->counter_count; i++)
		json_array_append_new(counters, counter_json(&explanation->counters[i]));
	json_object_set_new(document, "cpu",
			    json_pack("{s:s?, s:s, s:s, s:i, s:i}", "profile",
				      cpu->profile[0] ? cpu->profile : NULL, "vendor",
				      cpu->vendor_id, "brand", cpu->brand, "family", cpu->family,
				      "model", cpu->model));
	json_object_set_new(document, "verdict",
			    json_string(verdicts[explain_verdict(explanation)]));
	json_object_set_new(document, "steps", steps);
	json_object_set_new(document, "findings", findings);
	json_object_set_new(document, "counters", counters);
	return document;
}
