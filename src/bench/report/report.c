#include "report.h"

#include "base/json.h"
#include "base/numbers.h"

#include <string.h>

const struct row *bench_next_row(const tare_bench *bench, uint32_t *index)
{
	while (*index < bench->count)
		if (bench->benchmarks[(*index)++]->is_done)
			return &bench->benchmarks[*index - 1]->row;
	return NULL;
}

uint32_t bench_mhz(const tare_bench *bench)
{
	const struct clocks *clocks = &bench->clocks;

	return (uint32_t)((is_number(clocks->tsc_hz) ? clocks->tsc_hz : clocks->core_hz) / 1e6 +
			  0.5);
}

static bool needs_reason(const tare_bench *bench, const struct row *row, uint32_t index)
{
	if (index >= row->event_count || !row->time.count)
		return false;

	const struct benchmark_event *event = &row->events[index];
	if (event->quality == TARE_ESTIMATED)
		return !estimate_is_bounded(event->reason);
	return event->quality == TARE_INVALID && (bench->pass_count || event->backend[0]);
}

bool bench_next_reason(struct text *text, const tare_bench *bench, const struct row *row,
		       uint32_t *event)
{
	while (*event < row->event_count && !needs_reason(bench, row, *event))
		++*event;
	if (*event == row->event_count)
		return false;

	const char *reason = row->events[*event].reason;
	uint32_t quality = row->events[*event].quality;
	text_printf(text, "%s%s: %s", text->length ? " " : "",
		    quality == TARE_INVALID ? "Not counted" : "Estimated",
		    row->events[*event].name);
	while (needs_reason(bench, row, ++*event) && row->events[*event].quality == quality &&
	       !strcmp(row->events[*event].reason, reason))
		text_printf(text, ", %s", row->events[*event].name);
	text_printf(text, " (%s).", reason);
	return true;
}

void bench_report(struct text *text, const tare_bench *bench, enum format format)
{
	if (format == FORMAT_JSON)
		bench_report_json(text, bench);
	else if (format == FORMAT_CSV)
		bench_report_csv(text, bench);
	else
		bench_report_table(text, bench, format == FORMAT_MARKDOWN);
}

void bench_report_estimate(struct text *text, double seconds, enum format format)
{
	char buffer[NUMBER_BYTES];
	const char *number = numbers_fixed(buffer, seconds, 3, "");
	struct json json = { .text = text };

	if (format == FORMAT_JSON) {
		json_open_document(&json, "tare-estimate");
		json_put_literal(&json, "estimated_seconds", number);
		json_close(&json);
	} else if (format == FORMAT_CSV) {
		text_printf(text, "estimated_seconds\n%s\n", number);
	} else {
		text_printf(text, "The run would take about %s s.\n", number);
	}
}
