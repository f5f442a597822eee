/* The report as text, and as JSON. */
#include "report.h"

#include <inttypes.h>

static const char *severity_of(const struct virtual_finding *finding)
{
	return finding->is_fault ? "fault" : "wrong";
}

static void put_events(struct text *text, const struct virtual_report *report, uint32_t quality)
{
	bool has_any = false;

	for (uint32_t i = 0; i < report->event_count; i++) {
		if (report->events[i].quality != quality)
			continue;
		if (!has_any)
			text_printf(text, "  %s:", tare_quality_name(quality));
		text_printf(text, "%s %s", has_any ? "," : "", report->events[i].name);
		has_any = true;
	}
	text_add(text, has_any ? "\n" : "");
}

static void put_place(struct text *text, const struct place *place)
{
	const char *path = place->line ? place->file : place->module;

	text_add_visible(text, path ? path : "");
	if (place->line)
		text_printf(text, ":%u", place->line);
	else
		text_printf(text, " (0x%" PRIx64 ")", place->address);
	if (place->function && *place->function) {
		text_add(text, ", in ");
		text_add_visible(text, place->function);
	}
	text_add(text, "\n");
}

static void put_finding(struct text *text, const struct output *output,
			const struct virtual_finding *finding)
{
	text_add(text, "  ");
	output_paint(text, output, finding->is_fault ? COLOUR_RED : COLOUR_YELLOW, 0,
		     severity_of(finding));
	text_printf(text, ": %s\n", text_string(&finding->message));
	foreach (place, finding->places) {
		text_add(text, place == finding->places.items ? "    at "
			       : place->is_guess	      ? "    probably from "
							      : "    from ");
		put_place(text, place);
	}
	if (finding->is_fault)
		text_add(text, finding->stopped_program
				       ? "    That process was stopped, by SIGSEGV.\n"
				       : "    /dev/cpu gave it EIO.\n");
}

static void write_text(struct text *text, const struct output *output,
		       const struct virtual_report *report)
{
	text_add(text, "tare run: the virtual PMU of ");
	text_add_visible(text, report->outcome->cpu_name);
	if (report->outcome->stand_in_for)
		text_printf(text, " (%s)", report->outcome->stand_in_for);
	text_add(text, report->event_count ? " counted\n" : " counted no event\n");
	put_events(text, report, TARE_EXACT);
	put_events(text, report, TARE_SIMULATED);
	put_events(text, report, TARE_ESTIMATED);
	notes_write_text(text, &report->notes, "  ");
	for (uint32_t i = 0; i < report->finding_count; i++)
		put_finding(text, output, &report->findings[i]);
}

static int64_t line_of(const struct place *place)
{
	return place && place->line ? place->line : TARE_NO_VALUE;
}

static void write_finding(struct json *json, const struct virtual_finding *finding)
{
	json_open_object(json, NULL);
	json_put_string(json, "severity", severity_of(finding));
	json_put_count(json, "line", line_of(finding->places.items));
	json_put_hex(json, "msr", finding->has_msr, finding->msr);
	json_put_string(json, "message", finding->message.data);
	json_put_truth(json, "stopped_program", finding->stopped_program);
	json_open_array(json, "places");
	foreach (place, finding->places) {
		json_open_object(json, NULL);
		json_put_string(json, "function", place->function);
		json_put_string(json, "file", place->file);
		json_put_count(json, "line", line_of(place));
		json_put_string(json, "module", place->module);
		json_put_hex(json, "address", true, place->address);
		json_put_truth(json, "is_guess", place->is_guess);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

static void write_json(struct json *json, const struct virtual_report *report)
{
	const struct program_end *end = &report->outcome->end;

	json_open_document(json, "tare-run");
	json_put_string(json, "cpu", report->outcome->cpu_name);
	json_put_strings(json, "command", (const char *const *)report->outcome->command);
	json_put_count(json, "exit_status",
		       end->signal ? TARE_NO_VALUE : (int64_t)end->exit_status);
	json_put_count(json, "signal", end->signal ? (int64_t)end->signal : TARE_NO_VALUE);
	json_open_array(json, "events");
	for (uint32_t i = 0; i < report->event_count; i++) {
		json_open_row(json, NULL);
		json_put_string(json, "name", report->events[i].name);
		json_put_string(json, "quality", tare_quality_name(report->events[i].quality));
		json_close(json);
	}
	json_close(json);
	json_open_array(json, "findings");
	for (uint32_t i = 0; i < report->finding_count; i++)
		write_finding(json, &report->findings[i]);
	json_close(json);
	notes_write_json(json, &report->notes);
	json_close(json);
}

void virtual_write_report(struct text *text, const struct output *output,
			  const struct virtual_outcome *outcome)
{
	struct virtual_report report;

	virtual_report_make(&report, outcome);
	for (uint32_t i = 0; i < report.finding_count; i++)
		text->has_failed |= report.findings[i].message.has_failed;
	if (output->format == FORMAT_JSON)
		write_json(&(struct json){ .text = text }, &report);
	else
		write_text(text, output, &report);
	virtual_report_free(&report);
}
