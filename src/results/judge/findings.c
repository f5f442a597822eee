#include "judge.h"

/* A copy that the findings own. `group` may be NULL. */
static const char *keep(struct findings *findings, const char *group, const char *string)
{
	struct text copy = { 0 };

	text_printf(&copy, "%s%s%s", group ? group : "", group && *string ? "/" : "", string);
	if (!copy.has_failed && copy.data && ARRAY_ADD(findings->strings, copy.data))
		return copy.data;
	findings->has_failed |= copy.has_failed || copy.data;
	text_free(&copy);
	return "";
}

void findings_add(struct findings *findings, const struct finding *finding)
{
	const tare_comparison *comparison = &finding->comparison;
	struct finding copy = *finding;

	copy.name = keep(findings, findings->group, finding->name);
	copy.benchmark = keep(findings, findings->group, finding->benchmark);
	copy.metric = keep(findings, NULL, finding->metric);
	copy.note = finding->note ? keep(findings, NULL, finding->note) : NULL;
	findings->has_failed |= !ARRAY_ADD(findings->comparisons, copy);
	findings->judged += is_number(comparison->old_value) && is_number(comparison->new_value);
	findings->verdicts[comparison->verdict]++;
}

void findings_add_missing(struct findings *findings, const char *name, bool is_from_new)
{
	struct missing missing = { keep(findings, findings->group, name), is_from_new };

	findings->has_failed |= !ARRAY_ADD(findings->missing, missing);
}

bool findings_fail_gate(const struct findings *findings, bool is_strict)
{
	bool is_in_doubt = findings->verdicts[TARE_INCONCLUSIVE];

	foreach (missing, findings->missing)
		is_in_doubt |= missing->is_from_new;
	return findings->verdicts[TARE_SLOWER] || (is_strict && is_in_doubt);
}

void findings_free(struct findings *findings)
{
	foreach (string, findings->strings)
		free(*string);
	free(findings->strings.items);
	free(findings->comparisons.items);
	free(findings->missing.items);
	notes_free(&findings->warnings);
}
