/* The findings as a table for people, as a CI job's summary, and as CSV. */
#include "results/judge/findings.h"

#include "base/numbers.h"
#include "base/table.h"
#include "results/write/document.h"

#include <stdio.h>
#include <string.h>

/* GitHub drops a job's summary that is over 1 MiB. */
#define MAX_MARKDOWN_ROWS 400u
#define MAX_MARKDOWN_NOTES 100u
#define MAX_UNFOLDED_SAME 10u
#define MIN_PLAIN_COUNT 0.01

/* The gravest first. */
static const uint32_t verdict_order[] = { TARE_SLOWER, TARE_INCONCLUSIVE, TARE_FASTER, TARE_SAME };

struct view {
	const struct findings *findings;
	const json_t *comparisons;
	bool is_markdown;
	bool has_intervals; /* exact counts have none */
	struct table table;
	uint32_t row_count, note_count;
};

static bool has_verdict(const json_t *entry, uint32_t verdict)
{
	return !strcmp(document_member(entry, "verdict"), tare_verdict_name(verdict));
}

static void add_value(struct table *table, const json_t *entry, const char *side,
		      const char *quality_key)
{
	const char *metric = document_member(entry, "metric");
	bool is_time = !strcmp(metric, "time") || !strcmp(metric, "cpu-time") ||
		       !strcmp(metric, "task-clock");
	bool is_estimate =
		!strcmp(document_member(entry, quality_key), tare_quality_name(TARE_ESTIMATED));
	char number[NUMBER_BYTES], cell[NUMBER_BYTES + 1];
	double value = saved_number(entry, side);
	const char *shown = number;

	/* A counter may be of seconds, and must not be rounded to 0. */
	if (!is_time && value > 0 && value < MIN_PLAIN_COUNT)
		snprintf(number, sizeof(number), "%.3g", value);
	else
		shown = (is_time ? numbers_time : numbers_count)(number, value);
	snprintf(cell, sizeof(cell), "%s%s", is_estimate ? "~" : "", shown);
	table_add(table, cell);
}

/* A change keeps its sign however small it is, since a threshold may be 0. */
static void add_change(struct table *table, double ratio)
{
	char number[NUMBER_BYTES], cell[NUMBER_BYTES + 1];

	snprintf(cell, sizeof(cell), "%s%s", ratio > 1 ? "+" : "",
		 numbers_fixed(number, (ratio - 1) * 100, ratio == 1 ? 0 : 2, "%"));
	table_add(table, cell);
}

static void start_table(struct view *view)
{
	static const char *const numbers[] = { "old", "new", "change", "ratio", "low", "high" };

	view->table = (struct table){ .is_markdown = view->is_markdown };
	table_add_heading(&view->table, "name", false);
	table_add_heading(&view->table, "metric", false);
	for (size_t i = 0; i < ARRAY_COUNT(numbers) - (view->has_intervals ? 0 : 2); i++)
		table_add_heading(&view->table, numbers[i], true);
	table_add_heading(&view->table, "verdict", false);
}

static void add_row(struct view *view, const json_t *entry)
{
	struct table *table = &view->table;
	char cell[NUMBER_BYTES];

	if (++view->row_count > MAX_MARKDOWN_ROWS && view->is_markdown)
		return;
	table_add(table, document_member(entry, "benchmark"));
	table_add(table, document_member(entry, "metric"));
	add_value(table, entry, "old", "old_quality");
	add_value(table, entry, "new", "new_quality");
	add_change(table, saved_number(entry, "ratio"));
	table_add(table, numbers_fixed(cell, saved_number(entry, "ratio"), 3, ""));
	if (view->has_intervals) {
		table_add(table, numbers_fixed(cell, saved_number(entry, "low"), 3, ""));
		table_add(table, numbers_fixed(cell, saved_number(entry, "high"), 3, ""));
	}
	(has_verdict(entry, TARE_SLOWER) ? table_add_strong
					 : table_add)(table, document_member(entry, "verdict"));
}

static void add_rows_with(struct view *view, uint32_t verdict)
{
	const json_t *entry;

	for (size_t i = 0; (entry = json_array_get(view->comparisons, i)); i++)
		if (has_verdict(entry, verdict))
			add_row(view, entry);
}

/* Such as "1 slower, 12 same, 2 missing". */
static void put_summary(struct text *text, const struct findings *findings)
{
	size_t start = text->length, missing = json_array_size(findings_list(findings, "missing"));

	for (size_t i = 0; i < ARRAY_COUNT(verdict_order); i++)
		if (findings->verdicts[verdict_order[i]])
			text_printf(text, "%s%u %s", text->length > start ? ", " : "",
				    findings->verdicts[verdict_order[i]],
				    tare_verdict_name(verdict_order[i]));
	if (missing)
		text_printf(text, "%s%zu missing", text->length > start ? ", " : "", missing);
	text_add(text, text->length > start ? "" : "nothing to compare");
}

static void add_note(struct text *text, struct view *view, const char *subject, const char *note)
{
	if (!view->note_count++)
		text_add(text, "\n");
	if (view->note_count <= MAX_MARKDOWN_NOTES || !view->is_markdown)
		table_add_note(text, view->is_markdown, subject, note);
}

static bool has_same_note(const json_t *entry, const json_t *other)
{
	return !strcmp(document_member(entry, "note"), document_member(other, "note")) &&
	       !strcmp(document_member(entry, "benchmark"), document_member(other, "benchmark"));
}

static void put_notes(struct text *text, struct view *view)
{
	const json_t *entry, *previous = NULL;

	for (size_t i = 0; (entry = json_array_get(findings_list(view->findings, "warnings"), i));
	     i++)
		add_note(text, view, "warning", json_string_value(entry));
	for (size_t i = 0; (entry = json_array_get(findings_list(view->findings, "missing"), i));
	     i++)
		add_note(text, view, document_member(entry, "name"),
			 strcmp(document_member(entry, "missing_from"), "old")
				 ? "Missing from the new results."
				 : "Missing from the old results.");
	for (size_t i = 0; (entry = json_array_get(view->comparisons, i)); i++, previous = entry)
		if (*document_member(entry, "note") && !has_same_note(entry, previous))
			add_note(text, view, document_member(entry, "benchmark"),
				 document_member(entry, "note"));
}

static void put_text(struct text *text, struct view *view)
{
	const json_t *entry;

	start_table(view);
	for (size_t i = 0; (entry = json_array_get(view->comparisons, i)); i++)
		add_row(view, entry);
	table_finish(&view->table, text);
	put_notes(text, view);
	if (view->row_count + json_array_size(findings_list(view->findings, "missing")) < 2)
		return;
	text_add(text, "\nIn all: ");
	put_summary(text, view->findings);
	text_add(text, ".\n");
}

/* It ends in an empty line, so that more can be appended to the same summary. */
static void put_markdown(struct text *text, struct view *view)
{
	uint32_t same = view->findings->verdicts[TARE_SAME];
	bool folds = same > MAX_UNFOLDED_SAME;

	text_add(text, "### tare: ");
	put_summary(text, view->findings);
	text_add(text, "\n");
	if (json_array_size(view->comparisons) > (folds ? same : 0)) {
		text_add(text, "\n");
		start_table(view);
		for (size_t i = 0; i < ARRAY_COUNT(verdict_order) - folds; i++)
			add_rows_with(view, verdict_order[i]);
		table_finish(&view->table, text);
	}
	put_notes(text, view);
	if (folds) {
		text_printf(text, "\n<details><summary>%u same</summary>\n\n", same);
		start_table(view);
		add_rows_with(view, TARE_SAME);
		table_finish(&view->table, text);
		text_add(text, "\n</details>\n");
	}
	if (view->row_count > MAX_MARKDOWN_ROWS || view->note_count > MAX_MARKDOWN_NOTES)
		text_printf(
			text,
			"\nThis shows at most %u rows and %u notes. The other formats have all.\n",
			MAX_MARKDOWN_ROWS, MAX_MARKDOWN_NOTES);
	text_add(text, "\n");
}

static void put_table(struct text *text, const struct findings *findings, bool is_markdown)
{
	struct view view = { findings, findings_list(findings, "comparisons"),
			     .is_markdown = is_markdown };
	const json_t *entry;

	for (size_t i = 0; (entry = json_array_get(view.comparisons, i)); i++)
		view.has_intervals |= saved_number(entry, "low") < saved_number(entry, "high");
	(is_markdown ? put_markdown : put_text)(text, &view);
}

static void put_csv(struct text *text, const struct findings *findings)
{
	static const char *const numbers[] = { "ratio", "low",	     "high",	   "old",
					       "new",	"threshold", "noise_floor" };
	char number[NUMBER_BYTES];
	const json_t *entry;

	text_add(text, "name,metric,verdict,ratio,low,high,old,new,threshold,noise_floor,note,"
		       "old_quality,new_quality\n");
	for (size_t i = 0; (entry = json_array_get(findings_list(findings, "comparisons"), i));
	     i++) {
		text_add_csv(text, document_member(entry, "name"));
		text_add(text, ",");
		text_add_csv(text, document_member(entry, "metric"));
		text_printf(text, ",%s,", document_member(entry, "verdict"));
		for (size_t n = 0; n < ARRAY_COUNT(numbers); n++)
			text_printf(text, "%s,",
				    numbers_exact(number, saved_number(entry, numbers[n]), ""));
		text_add_csv(text, document_member(entry, "note"));
		text_printf(text, ",%s,%s\n", document_member(entry, "old_quality"),
			    document_member(entry, "new_quality"));
	}
	for (size_t i = 0; (entry = json_array_get(findings_list(findings, "missing"), i)); i++) {
		text_add_csv(text, document_member(entry, "name"));
		text_printf(text, ",,,,,,,,,,Missing from the %s results.,,\n",
			    document_member(entry, "missing_from"));
	}
	for (size_t i = 0; (entry = json_array_get(findings_list(findings, "warnings"), i)); i++) {
		text_add(text, ",,,,,,,,,,");
		text_add_csv(text, json_string_value(entry));
		text_add(text, ",,\n");
	}
}

void findings_write(struct text *text, struct findings *findings, enum bench_format format)
{
	struct text unused = { 0 };

	if (format == BENCH_CSV)
		put_csv(text, findings);
	else if (format != BENCH_JSON)
		put_table(text, findings, format == BENCH_MARKDOWN);
	/* It is written in any case, since that tells whether memory ran out while it was made. */
	document_finish(format == BENCH_JSON ? text : &unused, findings->document);
	text->has_failed |= unused.has_failed;
	text_free(&unused);
}
