#include "findings.h"

#include "document.h"
#include "numbers.h"
#include "table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static json_t *number_or_null(double value)
{
	return is_number(value) ? json_real(value) : json_null();
}

static json_t *list_of(const struct findings *findings, const char *key)
{
	return json_object_get(findings->document, key);
}

void findings_start(struct findings *findings, const char *old_label, const char *new_label)
{
	*findings = (struct findings){ .document = document_new("tare-compare") };
	json_object_set_new(findings->document, "old", document_string(old_label));
	json_object_set_new(findings->document, "new", document_string(new_label));
	json_object_set_new(findings->document, "comparisons", json_array());
	json_object_set_new(findings->document, "missing", json_array());
	json_object_set_new(findings->document, "warnings", json_array());
}

void findings_add(struct findings *findings, const char *name, const char *metric,
		  const tare_comparison *comparison, double threshold, const char *note)
{
	json_t *entry = json_object();

	json_object_set_new(entry, "name", document_string(name));
	json_object_set_new(entry, "verdict", json_string(tare_verdict_name(comparison->verdict)));
	json_object_set_new(entry, "ratio", number_or_null(comparison->ratio));
	json_object_set_new(entry, "low", number_or_null(comparison->low));
	json_object_set_new(entry, "high", number_or_null(comparison->high));
	json_object_set_new(entry, "metric", document_string(metric));
	json_object_set_new(entry, "old", number_or_null(comparison->old_value));
	json_object_set_new(entry, "new", number_or_null(comparison->new_value));
	json_object_set_new(entry, "threshold", number_or_null(threshold));
	json_object_set_new(entry, "noise_floor", number_or_null(comparison->noise_floor));
	json_object_set_new(entry, "note", document_string(note));
	json_array_append_new(list_of(findings, "comparisons"), entry);
	findings->judged += is_number(comparison->old_value) && is_number(comparison->new_value);
	findings->regressions += comparison->verdict == TARE_SLOWER;
}

void findings_add_missing(struct findings *findings, const char *name, const char *side)
{
	json_t *entry = json_object();

	json_object_set_new(entry, "name", document_string(name));
	json_object_set_new(entry, "missing_from", json_string(side));
	json_array_append_new(list_of(findings, "missing"), entry);
}

void findings_warn(struct findings *findings, const char *format, ...)
{
	char warning[ERROR_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(warning, sizeof(warning), format, arguments);
	va_end(arguments);
	json_array_append_new(list_of(findings, "warnings"), document_string(warning));
}

static const char *show_value(char buffer[NUMBER_BYTES], const json_t *entry, const char *side)
{
	const char *metric = document_member(entry, "metric");
	bool is_time = !strcmp(metric, "time") || !strcmp(metric, "cpu-time") ||
		       !strcmp(metric, "task-clock");

	return (is_time ? numbers_time : numbers_count)(buffer, saved_number(entry, side));
}

static void put_comparisons(struct text *text, const json_t *comparisons, bool is_markdown)
{
	static const char *const headings[] = { "name",	 "metric", "old",  "new",
						"ratio", "low",	   "high", "verdict" };
	struct table table = { .is_markdown = is_markdown };
	char cell[NUMBER_BYTES];

	for (size_t i = 0; i < ARRAY_COUNT(headings); i++)
		table_add_heading(&table, headings[i], i > 1 && i + 1 < ARRAY_COUNT(headings));
	for (size_t i = 0; i < json_array_size(comparisons); i++) {
		const json_t *entry = json_array_get(comparisons, i);

		table_add(&table, document_member(entry, "name"));
		table_add(&table, document_member(entry, "metric"));
		table_add(&table, show_value(cell, entry, "old"));
		table_add(&table, show_value(cell, entry, "new"));
		table_add(&table, numbers_fixed(cell, saved_number(entry, "ratio"), 3, ""));
		table_add(&table, numbers_fixed(cell, saved_number(entry, "low"), 3, ""));
		table_add(&table, numbers_fixed(cell, saved_number(entry, "high"), 3, ""));
		table_add(&table, document_member(entry, "verdict"));
	}
	table_finish(&table, text);
}

static void put_table(struct text *text, const struct findings *findings, bool is_markdown)
{
	const json_t *comparisons = list_of(findings, "comparisons"), *entry;
	struct text notes = { 0 };

	put_comparisons(text, comparisons, is_markdown);
	for (size_t i = 0; (entry = json_array_get(comparisons, i)); i++)
		if (*document_member(entry, "note"))
			table_add_note(&notes, is_markdown, document_member(entry, "name"),
				       document_member(entry, "note"));
	for (size_t i = 0; (entry = json_array_get(list_of(findings, "missing"), i)); i++)
		table_add_note(&notes, is_markdown, document_member(entry, "name"),
			       strcmp(document_member(entry, "missing_from"), "old")
				       ? "Missing from the new results."
				       : "Missing from the old results.");
	for (size_t i = 0; (entry = json_array_get(list_of(findings, "warnings"), i)); i++)
		table_add_note(&notes, is_markdown, "warning", json_string_value(entry));
	if (notes.length)
		text_printf(text, "\n%s", notes.data);
	text->has_failed |= notes.has_failed;
	text_free(&notes);
}

static void put_csv(struct text *text, const struct findings *findings)
{
	static const char *const numbers[] = { "ratio", "low",	     "high",	   "old",
					       "new",	"threshold", "noise_floor" };
	char number[NUMBER_BYTES];
	const json_t *entry;

	text_add(text, "name,metric,verdict,ratio,low,high,old,new,threshold,noise_floor,note\n");
	for (size_t i = 0; (entry = json_array_get(list_of(findings, "comparisons"), i)); i++) {
		text_add_csv(text, document_member(entry, "name"));
		text_add(text, ",");
		text_add_csv(text, document_member(entry, "metric"));
		text_printf(text, ",%s,", document_member(entry, "verdict"));
		for (size_t n = 0; n < ARRAY_COUNT(numbers); n++)
			text_printf(text, "%s,",
				    numbers_exact(number, saved_number(entry, numbers[n]), ""));
		text_add_csv(text, document_member(entry, "note"));
		text_add(text, "\n");
	}
	for (size_t i = 0; (entry = json_array_get(list_of(findings, "missing"), i)); i++) {
		text_add_csv(text, document_member(entry, "name"));
		text_printf(text, ",,,,,,,,,,Missing from the %s results.\n",
			    document_member(entry, "missing_from"));
	}
	for (size_t i = 0; (entry = json_array_get(list_of(findings, "warnings"), i)); i++) {
		text_add(text, ",,,,,,,,,,");
		text_add_csv(text, json_string_value(entry));
		text_add(text, "\n");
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
