/* Results as CSV, a line for each benchmark. What was not measured is empty. */
#include "report.h"

static void put_number(struct text *text, double value)
{
	char number[NUMBER_BYTES];

	text_printf(text, ",%s", numbers_exact(number, value, ""));
}

static void put_header(struct text *text, const struct row *blank)
{
	text_add(text,
		 "name,status,method,median_ns,min_ns,mean_ns,max_ns,variance_ns2,stddev_ns,"
		 "mad_ns,low_ns,high_ns,cpu_ns,samples,set_aside,timed_calls,bytes_per_second,"
		 "items_per_second,ipc");
	for (uint32_t i = 0; i < blank->event_count; i++) {
		char quality[EVENT_NAME_BYTES + sizeof("_quality")];

		snprintf(quality, sizeof(quality), "%s_quality", blank->events[i].name);
		text_add(text, ",");
		text_add_csv(text, blank->events[i].name);
		text_add(text, ",");
		text_add_csv(text, quality);
	}
	text_add(text, ",note\n");
}

static void put_note(struct text *text, const tare_bench *bench, const struct row *row)
{
	struct notes notes = { 0 };
	struct text joined = { 0 };

	bench_note_row(&notes, bench, row);
	foreach (note, notes.sentences)
		text_printf(&joined, "%s%s", joined.length ? " " : "", *note);
	text_add_csv(text, text_string(&joined));
	text->has_failed |= notes.has_failed || joined.has_failed;
	text_free(&joined);
	notes_free(&notes);
}

static void put_row(struct text *text, const tare_bench *bench, const struct row *row)
{
	const tare_statistics *time = &row->time;
	const double numbers[] = { time->median,
				   time->min,
				   time->mean,
				   time->max,
				   time->variance,
				   time->stddev,
				   time->mad,
				   time->low,
				   time->high,
				   row->cpu.median,
				   time->count,
				   row_set_aside(row),
				   (double)row->calls,
				   row_per_second(row, row->bytes),
				   row_per_second(row, row->items),
				   row_ipc(row) };

	text_add_csv(text, row->name);
	text_printf(text, ",%s,%s", row_status(row), method_names[row->method]);
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		put_number(text, time->count ? numbers[i] : NO_NUMBER);
	for (uint32_t i = 0; i < bench->blank.event_count; i++) {
		put_number(text, row->events[i].value);
		text_printf(text, ",%s", tare_quality_name(row->events[i].quality));
	}
	text_add(text, ",");
	put_note(text, bench, row);
	text_add(text, "\n");
}

void bench_report_csv(struct text *text, const tare_bench *bench)
{
	const struct row *row;

	put_header(text, &bench->blank);
	for (uint32_t i = 0; (row = bench_next_row(bench, &i));)
		put_row(text, bench, row);
}
