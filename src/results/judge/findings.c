#include "findings.h"

#include "results/write/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static json_t *number_or_null(double value)
{
	return is_number(value) ? json_real(value) : json_null();
}

json_t *findings_list(const struct findings *findings, const char *key)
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

static json_t *name_in_group(const struct findings *findings, const char *name)
{
	struct text whole = { 0 };

	text_printf(&whole, "%s%s%s", findings->group, *findings->group && *name ? "/" : "", name);
	if (whole.has_failed)
		document_spoil();

	json_t *string = document_string(whole.has_failed ? name : whole.data);
	text_free(&whole);
	return string;
}

void findings_add(struct findings *findings, const struct finding *finding)
{
	const tare_comparison *comparison = &finding->comparison;
	json_t *entry = json_object();

	json_object_set_new(entry, "name", name_in_group(findings, finding->name));
	json_object_set_new(entry, "verdict", json_string(tare_verdict_name(comparison->verdict)));
	json_object_set_new(entry, "ratio", number_or_null(comparison->ratio));
	json_object_set_new(entry, "low", number_or_null(comparison->low));
	json_object_set_new(entry, "high", number_or_null(comparison->high));
	json_object_set_new(entry, "benchmark", name_in_group(findings, finding->benchmark));
	json_object_set_new(entry, "metric", document_string(finding->metric));
	json_object_set_new(entry, "old", number_or_null(comparison->old_value));
	json_object_set_new(entry, "new", number_or_null(comparison->new_value));
	json_object_set_new(entry, "old_quality",
			    json_string(tare_quality_name(finding->old_quality)));
	json_object_set_new(entry, "new_quality",
			    json_string(tare_quality_name(finding->new_quality)));
	json_object_set_new(entry, "higher_is_better", json_boolean(finding->is_higher_better));
	json_object_set_new(entry, "threshold", number_or_null(finding->threshold));
	json_object_set_new(entry, "noise_floor", number_or_null(comparison->noise_floor));
	json_object_set_new(entry, "note", document_string(finding->note));
	json_array_append_new(findings_list(findings, "comparisons"), entry);
	findings->judged += is_number(comparison->old_value) && is_number(comparison->new_value);
	findings->verdicts[comparison->verdict]++;
}

void findings_add_missing(struct findings *findings, const char *name, bool is_missing_from_new)
{
	json_t *entry = json_object();

	json_object_set_new(entry, "name", name_in_group(findings, name));
	json_object_set_new(entry, "missing_from",
			    json_string(is_missing_from_new ? "new" : "old"));
	json_array_append_new(findings_list(findings, "missing"), entry);
	findings->missing_from_new += is_missing_from_new;
}

void findings_warn(struct findings *findings, const char *format, ...)
{
	json_t *warnings = findings_list(findings, "warnings");
	char warning[ERROR_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(warning, sizeof(warning), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		if (!strcmp(json_string_value(json_array_get(warnings, i)), warning))
			return;
	json_array_append_new(warnings, document_string(warning));
}
