#include "report.h"

#include "base/json.h"
#include "base/numbers.h"
#include "base/words.h"

#include <string.h>

static const struct {
	const char *name;
	enum bench_format format;
} names[] = {
	{ "text", BENCH_TEXT },		{ "json", BENCH_JSON },	  { "csv", BENCH_CSV },
	{ "markdown", BENCH_MARKDOWN }, { "md", BENCH_MARKDOWN },
};

static bool find(enum bench_format *format, const char *name)
{
	*format = BENCH_TEXT;
	for (size_t i = 0; name && i < ARRAY_COUNT(names); i++) {
		if (words_equal(name, names[i].name)) {
			*format = names[i].format;
			return true;
		}
	}
	return !name;
}

int bench_format_find(enum bench_format *format, const char *name)
{
	if (find(format, name))
		return 0;
	return fail(TARE_EINVAL, "the format cannot be '%s'; give text, json, csv or markdown",
		    name);
}

enum bench_format bench_format_of_path(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;
	enum bench_format format;

	find(&format, dot ? dot + 1 : NULL);
	return format;
}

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

	const struct row_event *event = &row->events[index];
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

void bench_report(struct text *text, const tare_bench *bench, enum bench_format format)
{
	if (format == BENCH_JSON)
		bench_report_json(text, bench);
	else if (format == BENCH_CSV)
		bench_report_csv(text, bench);
	else
		bench_report_table(text, bench, format == BENCH_MARKDOWN);
}

void bench_report_estimate(struct text *text, double seconds, enum bench_format format)
{
	char buffer[NUMBER_BYTES];
	const char *number = numbers_fixed(buffer, seconds, 3, "");
	struct json json = { .text = text };

	if (format == BENCH_JSON) {
		json_open_document(&json, "tare-estimate");
		json_put_literal(&json, "estimated_seconds", number);
		json_close(&json);
	} else if (format == BENCH_CSV) {
		text_printf(text, "estimated_seconds\n%s\n", number);
	} else {
		text_printf(text, "The run would take about %s s.\n", number);
	}
}
