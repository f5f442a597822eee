/* Verdicts on results that were measured apart, and so need a wider noise floor than a duel's. */
#include "findings.h"

#include "document.h"

#include <stdio.h>
#include <string.h>

/* For counts that do not depend on the machine's state. */
#define STEADY_THRESHOLD 0.001
#define STEADY_FLOOR 0.005
/* For a lone time, of which nothing tells how it varies. */
#define UNREPEATED_FLOOR 0.10
#define MAX_CLOCK_GAP 0.05
#define MAX_COMMAND_BYTES 60u

static bool is_steady(const struct figure *figure)
{
	static const char *const names[] = { "instructions",
					     "branches",
					     "branch-instructions",
					     "taken-branches",
					     "conditional-branches",
					     "calls",
					     "loads",
					     "stores" };
	char name[METRIC_BYTES];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(figure->metric, ":"), figure->metric);
	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		if (words_equal(name, names[i]))
			return true;
	return figure->quality == TARE_EXACT;
}

/* As a fraction of the smaller; 0 if either is unknown. */
static double gap_between(double a, double b)
{
	return a > 0 && b > 0 ? larger_of(a, b) / smaller_of(a, b) - 1 : 0;
}

static double find_floor(const struct figure *old, const struct figure *new, double ratio)
{
	if (old->quality == TARE_EXACT && new->quality == TARE_EXACT)
		return 0;
	if (is_steady(old))
		return STEADY_FLOOR;
	if (old->quality == TARE_SIMULATED)
		return PLACEMENT_FLOOR;

	double floor = is_number(old->noise + new->noise) ? PLACEMENT_FLOOR : UNREPEATED_FLOOR;
	/* A sibling thread that was busier in one run explains a change that no new work does. */
	bool was_crowded = (new->probe_cycles - old->probe_cycles) * (ratio - 1) > 0;
	if (was_crowded && !statistics_work_explains(new->instructions / old->instructions, ratio))
		floor += gap_between(old->probe_cycles, new->probe_cycles);
	return floor + gap_between(old->core_hz, new->core_hz);
}

static const char *judge_values(const struct figure *old, const struct figure *new,
				double threshold, tare_comparison *comparison)
{
	double resolution = larger_of(old->resolution, new->resolution);
	double before = larger_of(old->value, resolution),
	       after = larger_of(new->value, resolution);
	double old_noise = larger_of(old->noise, 0), new_noise = larger_of(new->noise, 0);
	double reach = 1 + cpu_square_root(old_noise * old_noise + new_noise * new_noise);

	if (before == 0 && after > 0) {
		comparison->verdict = is_steady(old) ? TARE_SLOWER : TARE_INCONCLUSIVE;
		return "The old value is 0, so there is no ratio.";
	}
	comparison->ratio = after == before ? 1 : after / before;
	comparison->low = comparison->ratio / reach;
	comparison->high = comparison->ratio * reach;
	comparison->noise_floor = larger_of(resolution / smaller_of(before, after),
					    find_floor(old, new, comparison->ratio));
	statistics_judge(comparison, threshold);
	/* Only one measurement agrees with itself to the last digit, or two that found nothing. */
	if (after == before && (old_noise == new_noise || after == resolution))
		comparison->verdict = TARE_SAME;
	if (old->is_unstable || new->is_unstable)
		return !new->is_unstable  ? "The old result is unstable."
		       : old->is_unstable ? "Both results are unstable."
					  : "The new result is unstable.";
	if (comparison->verdict == TARE_INCONCLUSIVE && !is_number(old->noise + new->noise) &&
	    !is_steady(old))
		return "Without repetitions, only a large change can be told from noise.";
	return NULL;
}

/* Two results that are being judged. */
struct trial {
	struct findings *findings;
	double threshold;
	struct text command;   /* what a whole program's figures go by */
	bool has_newly_failed; /* the program failed in the new results only */
};

static void judge_pair(const struct trial *trial, const struct figure *old,
		       const struct figure *new)
{
	char note[ERROR_BYTES];
	struct finding finding = {
		.name = old->name,
		.benchmark =
			*old->owner || !trial->command.length ? old->owner : trial->command.data,
		.metric = old->metric,
		.note = note,
		.comparison = comparison_of_nothing(),
		.threshold = is_number(trial->threshold) ? trial->threshold
			     : is_steady(old)		 ? STEADY_THRESHOLD
							 : DEFAULT_THRESHOLD,
	};
	tare_comparison *comparison = &finding.comparison;

	comparison->old_value = old->problem ? NO_NUMBER : old->value;
	comparison->new_value = new->problem ? NO_NUMBER : new->value;
	if (old->problem || new->problem)
		snprintf(note, sizeof(note), "The %s results have no %s: %s.",
			 new->problem ? "new" : "old", old->metric,
			 new->problem ? new->problem : old->problem);
	else
		finding.note = judge_values(old, new, finding.threshold, comparison);
	if (!finding.note && gap_between(old->calls, new->calls) > 0) {
		snprintf(note, sizeof(note),
			 "Its calls went from %.0f to %.0f, and these are totals.", old->calls,
			 new->calls);
		finding.note = note;
	}
	/* A program that gives up early is no faster. */
	if (trial->has_newly_failed && comparison->verdict != TARE_SLOWER)
		comparison->verdict = TARE_INCONCLUSIVE;
	findings_add(trial->findings, &finding);
}

static bool has_failed(const struct saved *saved)
{
	return saved_number(saved->document, "exit_status") > 0 ||
	       saved_number(saved->document, "signal") > 0;
}

static const json_t *context_of(const struct saved *saved)
{
	return saved->kind == SAVED_STAT ? saved->document
					 : json_object_get(saved->document, "context");
}

static bool warn_if_different(struct findings *findings, const char *what, const char *old,
			      const char *new)
{
	if (!*old || !*new || !strcmp(old, new))
		return false;
	findings_warn(findings, "The results come from different %s: '%s' and '%s'.", what, old,
		      new);
	return true;
}

static void warn_of_cpus(struct findings *findings, const json_t *old, const json_t *new)
{
	double old_mhz = saved_number(old, "mhz_per_cpu"),
	       new_mhz = saved_number(new, "mhz_per_cpu");
	double old_count = saved_number(old, "num_cpus"), new_count = saved_number(new, "num_cpus");

	if (warn_if_different(findings, "CPUs", document_member(old, "cpu"),
			      document_member(new, "cpu")))
		return;
	if (gap_between(old_mhz, new_mhz) > MAX_CLOCK_GAP || gap_between(old_count, new_count) > 0)
		findings_warn(
			findings,
			"The results come from different CPUs: %g at %g MHz, and %g at %g MHz.",
			old_count, old_mhz, new_count, new_mhz);
	else
		warn_if_different(findings, "hosts, and so perhaps CPUs",
				  document_member(old, "host_name"),
				  document_member(new, "host_name"));
}

/* Older results do not say. */
static bool differ_in_reproducibility(const struct saved *old, const struct saved *new)
{
	const json_t *before = json_object_get(old->document, "reproducible");
	const json_t *after = json_object_get(new->document, "reproducible");

	return before && after && json_is_true(before) != json_is_true(after);
}

static void warn_of_origins(struct findings *findings, const struct saved *old,
			    const struct saved *new)
{
	warn_of_cpus(findings, context_of(old), context_of(new));
	warn_if_different(findings, "backends", document_member(context_of(old), "backend"),
			  document_member(context_of(new), "backend"));
	warn_if_different(findings, "CPU levels", document_member(old->document, "cpu_level"),
			  document_member(new->document, "cpu_level"));
	if (differ_in_reproducibility(old, new))
		findings_warn(findings,
			      "Only one of the runs had --reproducible, which changes the counts.");
	if (old->kind != new->kind)
		findings_warn(
			findings,
			"The results come from different tools: tare takes the loop's cost off, "
			"and Google Benchmark does not.");
	for (int side = 0; side < 2; side++) {
		const struct saved *saved = side ? new : old;

		if (has_failed(saved))
			findings_warn(findings,
				      "The program failed in '%s', so it may have done less.",
				      saved->label);
	}
}

static void name_command(struct text *name, const struct saved *saved)
{
	const json_t *command = json_object_get(saved->document, "command");
	const char *word;

	for (size_t i = 0; (word = json_string_value(json_array_get(command, i))); i++) {
		if (name->length + strlen(word) > MAX_COMMAND_BYTES && i) {
			text_add(name, " ...");
			return;
		}
		text_printf(name, "%s%s", i ? " " : "", word);
	}
	text_add(name, name->length ? "" : "program");
}

int findings_judge_saved(struct findings *findings, const struct saved *old,
			 const struct saved *new, double threshold)
{
	struct trial trial = { findings, threshold,
			       .has_newly_failed = has_failed(new) && !has_failed(old) };

	if ((old->kind == SAVED_STAT) != (new->kind == SAVED_STAT))
		return fail(TARE_EINVAL,
			    "one of '%s' and '%s' counts a whole run, and the other one call; give "
			    "two of a kind",
			    old->label, new->label);
	if (!findings->group[0])
		name_command(&trial.command, new);
	warn_of_origins(findings, old, new);
	for (size_t i = 0; i < old->count; i++) {
		const struct figure *match = saved_find(new, old->figures[i].name);

		if (match)
			judge_pair(&trial, &old->figures[i], match);
		else
			findings_add_missing(findings, old->figures[i].name, true);
	}
	for (size_t i = 0; i < new->count; i++)
		if (!saved_find(old, new->figures[i].name))
			findings_add_missing(findings, new->figures[i].name, false);

	int error = trial.command.has_failed ? fail_out_of_memory() : 0;
	text_free(&trial.command);
	return error;
}
