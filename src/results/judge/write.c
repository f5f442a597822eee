/* The findings as a table for people, as a CI job's summary, as JSON and as CSV. */
#include "judge.h"

#include "base/table.h"

#include <stdio.h>

/* GitHub drops a job's summary that is over 1 MiB. */
#define MAX_MARKDOWN_ROWS 400u
#define MAX_MARKDOWN_NOTES 100u
#define MAX_UNFOLDED_SAME 10u
#define MIN_PLAIN_COUNT 0.01

/* The gravest first. */
static const uint32_t verdict_order[] = { TARE_SLOWER, TARE_INCONCLUSIVE, TARE_FASTER, TARE_SAME };

struct view {
	const struct findings *findings;
	bool has_intervals; /* exact counts have none */
	struct table table;
	uint32_t row_count, note_count;
};

static void add_value(struct table *table, const char *metric, double value, uint32_t quality)
{
	bool is_time = metric_is_time(metric) || !strcmp(metric, "task-clock");
	char number[NUMBER_BYTES];
	const char *shown = number;

	/* A counter may be of seconds, and must not be rounded to 0. */
	if (!is_time && value > 0 && value < MIN_PLAIN_COUNT)
		snprintf(number, sizeof(number), "%.3g", value);
	else
		shown = (is_time ? numbers_time : numbers_count)(number, value);
	table_printf(table, CELL_RIGHT, "%s%s", quality == TARE_ESTIMATED ? "~" : "", shown);
}

static void start_table(struct view *view)
{
	static const char *const numbers[] = { "old", "new", "change", "ratio", "low", "high" };

	table_add_heading(&view->table, "name", false);
	table_add_heading(&view->table, "metric", false);
	for (size_t i = 0; i < ARRAY_COUNT(numbers) - (view->has_intervals ? 0 : 2); i++)
		table_add_heading(&view->table, numbers[i], true);
	table_add_heading(&view->table, "verdict", false);
}

static void add_row(struct view *view, const struct finding *finding)
{
	const tare_comparison *comparison = &finding->comparison;
	struct table *table = &view->table;
	double ratio = comparison->ratio;
	char cell[NUMBER_BYTES];

	if (++view->row_count > MAX_MARKDOWN_ROWS && view->table.is_markdown)
		return;
	table_add(table, finding->benchmark);
	table_add(table, finding->metric);
	add_value(table, finding->metric, comparison->old_value, finding->old_quality);
	add_value(table, finding->metric, comparison->new_value, finding->new_quality);
	/* A change keeps its sign however small it is, since a threshold may be 0. */
	table_printf(table, CELL_RIGHT, "%s%s", ratio > 1 ? "+" : "",
		     numbers_fixed(cell, (ratio - 1) * 100, ratio == 1 ? 0 : 2, "%"));
	table_add(table, numbers_fixed(cell, ratio, 3, ""));
	if (view->has_intervals) {
		table_add(table, numbers_fixed(cell, comparison->low, 3, ""));
		table_add(table, numbers_fixed(cell, comparison->high, 3, ""));
	}
	(comparison->verdict == TARE_SLOWER ? table_add_strong : table_add)(
		table, tare_verdict_name(comparison->verdict));
}

static void add_rows_with(struct view *view, uint32_t verdict)
{
	foreach (finding, view->findings->comparisons)
		if (finding->comparison.verdict == verdict)
			add_row(view, finding);
}

/* Such as "1 slower, 12 same, 2 missing". */
static void put_summary(struct text *text, const struct findings *findings)
{
	size_t start = text->length, missing = findings->missing.count;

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
	if (view->note_count <= MAX_MARKDOWN_NOTES || !view->table.is_markdown)
		table_add_note(text, view->table.is_markdown, subject, note);
}

static const char *missing_note(const struct missing *missing)
{
	return missing->is_from_new ? "Missing from the new results."
				    : "Missing from the old results.";
}

static bool has_same_note(const struct finding *finding, const struct finding *other)
{
	return other->note && !strcmp(finding->note, other->note) &&
	       !strcmp(finding->benchmark, other->benchmark);
}

static void put_notes(struct text *text, struct view *view)
{
	const struct findings *findings = view->findings;

	foreach (warning, findings->warnings.sentences)
		add_note(text, view, "warning", *warning);
	foreach (missing, findings->missing)
		add_note(text, view, missing->name, missing_note(missing));
	foreach (finding, findings->comparisons)
		if (finding->note && (finding == findings->comparisons.items ||
				      !has_same_note(finding, finding - 1)))
			add_note(text, view, finding->benchmark, finding->note);
}

static struct view view_of(const struct findings *findings, bool is_markdown)
{
	struct view view = { findings, .table.is_markdown = is_markdown };

	foreach (finding, findings->comparisons)
		view.has_intervals |= finding->comparison.low < finding->comparison.high;
	return view;
}

static void put_text(struct text *text, const struct findings *findings)
{
	struct view view = view_of(findings, false);

	start_table(&view);
	foreach (finding, findings->comparisons)
		add_row(&view, finding);
	table_finish(&view.table, text);
	put_notes(text, &view);
	if (view.row_count + findings->missing.count < 2)
		return;
	text_add(text, "\nIn all: ");
	put_summary(text, findings);
	text_add(text, ".\n");
}

/* It ends in an empty line, so that more can be appended to the same summary. */
static void put_markdown(struct text *text, const struct findings *findings)
{
	struct view view = view_of(findings, true);
	uint32_t same = findings->verdicts[TARE_SAME];
	bool folds = same > MAX_UNFOLDED_SAME;

	text_add(text, "### tare: ");
	put_summary(text, findings);
	text_add(text, "\n");
	if (findings->comparisons.count > (folds ? same : 0)) {
		text_add(text, "\n");
		start_table(&view);
		for (size_t i = 0; i < ARRAY_COUNT(verdict_order) - folds; i++)
			add_rows_with(&view, verdict_order[i]);
		table_finish(&view.table, text);
	}
	put_notes(text, &view);
	if (folds) {
		text_printf(text, "\n<details><summary>%u same</summary>\n\n", same);
		start_table(&view);
		add_rows_with(&view, TARE_SAME);
		table_finish(&view.table, text);
		text_add(text, "\n</details>\n");
	}
	if (view.row_count > MAX_MARKDOWN_ROWS || view.note_count > MAX_MARKDOWN_NOTES)
		text_printf(
			text,
			"\nThis shows at most %u rows and %u notes. The other formats have all.\n",
			MAX_MARKDOWN_ROWS, MAX_MARKDOWN_NOTES);
	text_add(text, "\n");
}

static void put_csv_row(struct text *text, const struct finding *finding)
{
	const tare_comparison *comparison = &finding->comparison;
	const double numbers[] = { comparison->ratio,	   comparison->low,
				   comparison->high,	   comparison->old_value,
				   comparison->new_value,  finding->threshold,
				   comparison->noise_floor };
	char number[NUMBER_BYTES];

	text_add_csv(text, finding->name);
	text_add(text, ",");
	text_add_csv(text, finding->metric);
	text_printf(text, ",%s,", tare_verdict_name(comparison->verdict));
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		text_printf(text, "%s,", numbers_exact(number, numbers[i], ""));
	text_add_csv(text, finding->note ? finding->note : "");
	text_printf(text, ",%s,%s\n", tare_quality_name(finding->old_quality),
		    tare_quality_name(finding->new_quality));
}

static void put_csv(struct text *text, const struct findings *findings)
{
	text_add(text, "name,metric,verdict,ratio,low,high,old,new,threshold,noise_floor,note,"
		       "old_quality,new_quality\n");
	foreach (finding, findings->comparisons)
		put_csv_row(text, finding);
	foreach (missing, findings->missing) {
		text_add_csv(text, missing->name);
		text_printf(text, ",,,,,,,,,,%s,,\n", missing_note(missing));
	}
	foreach (warning, findings->warnings.sentences) {
		text_add(text, ",,,,,,,,,,");
		text_add_csv(text, *warning);
		text_add(text, ",,\n");
	}
}

static void put_json_finding(struct json *json, const struct finding *finding)
{
	const tare_comparison *comparison = &finding->comparison;

	json_open_object(json, NULL);
	json_put_string(json, "name", finding->name);
	json_put_string(json, "verdict", tare_verdict_name(comparison->verdict));
	json_put_real(json, "ratio", comparison->ratio);
	json_put_real(json, "low", comparison->low);
	json_put_real(json, "high", comparison->high);
	json_put_string(json, "benchmark", finding->benchmark);
	json_put_string(json, "metric", finding->metric);
	json_put_real(json, "old", comparison->old_value);
	json_put_real(json, "new", comparison->new_value);
	json_put_string(json, "old_quality", tare_quality_name(finding->old_quality));
	json_put_string(json, "new_quality", tare_quality_name(finding->new_quality));
	json_put_truth(json, "higher_is_better", finding->is_higher_better);
	json_put_real(json, "threshold", finding->threshold);
	json_put_real(json, "noise_floor", comparison->noise_floor);
	json_put_string(json, "note", finding->note);
	json_close(json);
}

static void put_json(struct text *text, const struct findings *findings)
{
	struct json json = { .text = text };

	json_open_document(&json, "tare-compare");
	json_put_string(&json, "old", findings->old_label);
	json_put_string(&json, "new", findings->new_label);
	json_open_array(&json, "comparisons");
	foreach (finding, findings->comparisons)
		put_json_finding(&json, finding);
	json_close(&json);
	json_open_array(&json, "missing");
	foreach (missing, findings->missing) {
		json_open_row(&json, NULL);
		json_put_string(&json, "name", missing->name);
		json_put_string(&json, "missing_from", missing->is_from_new ? "new" : "old");
		json_close(&json);
	}
	json_close(&json);
	json_open_array(&json, "warnings");
	foreach (warning, findings->warnings.sentences)
		json_put_string(&json, NULL, *warning);
	json_close(&json);
	json_close(&json);
}

void findings_write(struct text *text, const struct findings *findings, enum format format)
{
	text->has_failed |= findings->has_failed;
	if (format == FORMAT_JSON)
		put_json(text, findings);
	else if (format == FORMAT_CSV)
		put_csv(text, findings);
	else
		(format == FORMAT_MARKDOWN ? put_markdown : put_text)(text, findings);
}
