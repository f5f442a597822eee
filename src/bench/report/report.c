#include "report.h"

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

void bench_note_row(struct notes *notes, const tare_bench *bench, const struct row *row)
{
	notes_add(notes, "%s", row->note);
	for (uint32_t i = 0; i < row->event_count; i++) {
		const struct benchmark_event *first = &row->events[i];
		struct text sentence = { 0 };

		if (!needs_reason(bench, row, i))
			continue;
		text_printf(&sentence, "%s: %s",
			    first->quality == TARE_INVALID ? "Not counted" : "Estimated",
			    first->name);
		while (needs_reason(bench, row, i + 1) &&
		       row->events[i + 1].quality == first->quality &&
		       !strcmp(row->events[i + 1].reason, first->reason))
			text_printf(&sentence, ", %s", row->events[++i].name);
		text_printf(&sentence, " (%s).", first->reason);
		notes_take(notes, &sentence);
	}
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
