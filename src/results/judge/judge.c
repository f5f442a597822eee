/* Verdicts on results that were measured apart, and so need a wider noise floor than a duel's. */
#include "judge.h"

#include <stdio.h>

/* For counts that do not depend on the machine's state. */
#define STEADY_THRESHOLD 0.001
#define STEADY_FLOOR 0.005
/* For a lone time, of which nothing tells how it varies. */
#define UNREPEATED_FLOOR 0.10
#define MAX_CLOCK_GAP 0.05
#define MAX_UNNOTICED_WAIT 0.01
#define MIN_BUSY_SHARE 0.10
#define MAX_COMMAND_BYTES 60u

static bool is_steady(const struct figure *figure)
{
	return metric_is_steady(figure->metric) || figure->quality == TARE_EXACT;
}

/* As a fraction of the smaller; 0 if either is unknown. */
static double gap_between(double a, double b)
{
	return a > 0 && b > 0 ? larger_of(a, b) / smaller_of(a, b) - 1 : 0;
}

/* The ratio is that of the costs, and so the inverse of a rate's. */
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

static uint32_t reversed(uint32_t verdict)
{
	return verdict == TARE_SLOWER	? TARE_FASTER
	       : verdict == TARE_FASTER ? TARE_SLOWER
					: verdict;
}

static const char *judge_values(const struct figure *old, const struct figure *new,
				struct finding *finding)
{
	tare_comparison *comparison = &finding->comparison;
	bool is_gain = finding->is_higher_better;
	double resolution = larger_of(old->resolution, new->resolution);
	double before = larger_of(old->value, resolution),
	       after = larger_of(new->value, resolution);
	double old_noise = larger_of(old->noise, 0), new_noise = larger_of(new->noise, 0);
	double reach = 1 + statistics_square_root(old_noise * old_noise + new_noise * new_noise);

	if (before == 0 && after > 0) {
		comparison->verdict = is_steady(old) && !is_gain ? TARE_SLOWER : TARE_INCONCLUSIVE;
		return "The old value is 0, so there is no ratio.";
	}
	comparison->ratio = after == before ? 1 : after / before;
	comparison->low = comparison->ratio / reach;
	comparison->high = comparison->ratio * reach;
	comparison->noise_floor =
		larger_of(resolution / smaller_of(before, after),
			  find_floor(old, new, is_gain ? before / after : comparison->ratio));
	statistics_judge(comparison, finding->threshold);
	if (is_gain)
		comparison->verdict = reversed(comparison->verdict);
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

static bool has_waited(const struct figure *figure)
{
	return figure->real_ns > figure->cpu_ns * (1 + MAX_UNNOTICED_WAIT);
}

/* Whether the verdict on real time may come from other work, which had the CPU in one run. */
static bool may_be_preemption(const struct figure *old, const struct figure *new,
			      const struct finding *finding)
{
	double real_ratio = new->real_ns / old->real_ns, cpu_ratio = new->cpu_ns / old->cpu_ns;
	const struct figure *longer = real_ratio > 1 ? new : old;
	bool has_cpu_moved = gap_between(old->cpu_ns, new->cpu_ns) >
			     larger_of(finding->threshold, UNREPEATED_FLOOR);

	/* What mostly sleeps is timed for its sleep. */
	if (!(larger_of(old->cpu_ns / old->real_ns, new->cpu_ns / new->real_ns) >=
	      MIN_BUSY_SHARE) ||
	    !(cpu_ratio > 0) || !is_number(cpu_ratio))
		return false;
	if (finding->comparison.verdict == TARE_SAME)
		return has_cpu_moved && old->may_have_waited && has_waited(old) && cpu_ratio > 1;
	/* A body that has begun to wait of its own accord is slower. */
	if (!longer->may_have_waited || !has_waited(longer) ||
	    (!longer->is_unstable && old->may_have_waited != new->may_have_waited))
		return false;
	return !statistics_work_explains(cpu_ratio, real_ratio) &&
	       !(has_cpu_moved && (cpu_ratio > 1) == (real_ratio > 1));
}

/* Says in `note` why the numbers do not bear the verdict out, if that is so. */
static bool find_objection(const struct figure *old, const struct figure *new,
			   const struct finding *finding, char note[ERROR_BYTES])
{
	uint32_t verdict = finding->comparison.verdict;

	if (old->doubt || new->doubt)
		snprintf(note, ERROR_BYTES, "The %s %s is only an estimate: %s.",
			 new->doubt ? "new" : "old", old->metric,
			 new->doubt ? new->doubt : old->doubt);
	/* A program that gives up early is no faster. */
	else if (old->has_failed != new->has_failed &&
		 verdict != (new->has_failed ? TARE_SLOWER : TARE_FASTER))
		snprintf(note, ERROR_BYTES, "The program failed in the %s run only.",
			 new->has_failed ? "new" : "old");
	else if (verdict != TARE_INCONCLUSIVE && may_be_preemption(old, new, finding))
		snprintf(note, ERROR_BYTES,
			 "The real time changed by %+.0f%% and the CPU time by %+.0f%%, so other "
			 "work may have had the CPU. Run both on a quiet machine, or compare the "
			 "CPU time.",
			 (new->real_ns / old->real_ns - 1) * 100,
			 (new->cpu_ns / old->cpu_ns - 1) * 100);
	else
		return false;
	return true;
}

static const char *find_remark(const struct metrics *metrics, const struct figure *old,
			       const struct figure *new, const struct finding *finding,
			       char note[ERROR_BYTES])
{
	if (gap_between(old->calls, new->calls) > 0)
		snprintf(note, ERROR_BYTES,
			 "Its calls went from %.0f to %.0f, and these are totals.", old->calls,
			 new->calls);
	else if (finding->comparison.verdict != TARE_SAME && direction_is_guessed(old, metrics))
		snprintf(note, ERROR_BYTES, "%s of %s is taken to be better; if not, give %s%s.",
			 finding->is_higher_better ? "More" : "Less", old->metric,
			 "--higher-is-better ", finding->is_higher_better ? "none" : old->metric);
	else
		return NULL;
	return note;
}

/* A whole program's figures go by `command`. */
static void judge_pair(struct findings *findings, const char *command, const struct figure *old,
		       const struct figure *new)
{
	char note[ERROR_BYTES];
	struct finding finding = {
		.name = old->name,
		.benchmark = *old->owner ? old->owner : command,
		.metric = old->metric,
		.note = note,
		.comparison = comparison_of_nothing(),
		.threshold = is_number(findings->threshold) ? findings->threshold
			     : is_steady(old)		    ? STEADY_THRESHOLD
							    : DEFAULT_THRESHOLD,
		.old_quality = old->problem ? TARE_INVALID : old->quality,
		.new_quality = new->problem ? TARE_INVALID : new->quality,
		.is_higher_better = direction_is_upward(old, new, &findings->metrics),
	};

	finding.comparison.old_value = old->problem ? NO_NUMBER : old->value;
	finding.comparison.new_value = new->problem ? NO_NUMBER : new->value;
	if (old->problem || new->problem) {
		snprintf(note, sizeof(note), "The %s results have no %s: %s.",
			 new->problem ? "new" : "old", old->metric,
			 new->problem ? new->problem : old->problem);
	} else {
		const char *remark = judge_values(old, new, &finding);

		if (find_objection(old, new, &finding, note))
			finding.comparison.verdict = TARE_INCONCLUSIVE;
		else
			finding.note =
				remark ? remark
				       : find_remark(&findings->metrics, old, new, &finding, note);
	}
	findings_add(findings, &finding);
}

static bool warn_if_different(struct notes *warnings, const char *what, const char *old,
			      const char *new)
{
	if (!old || !new || !*old || !*new || !strcmp(old, new))
		return false;
	notes_add(warnings, "The results come from different %s: '%s' and '%s'.", what, old, new);
	return true;
}

static void warn_of_cpus(struct notes *warnings, const struct figures *old,
			 const struct figures *new)
{
	if (warn_if_different(warnings, "CPUs", old->result.cpu, new->result.cpu))
		return;
	if (gap_between(old->cpu_mhz, new->cpu_mhz) > MAX_CLOCK_GAP ||
	    gap_between(old->cpu_count, new->cpu_count) > 0)
		notes_add(warnings,
			  "The results come from different CPUs: %g at %g MHz, and %g at %g MHz.",
			  old->cpu_count, old->cpu_mhz, new->cpu_count, new->cpu_mhz);
	else
		warn_if_different(warnings, "hosts, and so perhaps CPUs", old->host_name,
				  new->host_name);
}

static void warn_of_origins(struct notes *warnings, const struct figures *old,
			    const struct figures *new)
{
	const struct result *before = &old->result, *after = &new->result;

	warn_of_cpus(warnings, old, new);
	warn_if_different(warnings, "backends", before->backend, after->backend);
	warn_if_different(warnings, "CPU levels", before->cpu_level, after->cpu_level);
	/* A result with no CPU level, such as the library's, does not tell how it was run. */
	if (before->cpu_level && after->cpu_level &&
	    before->is_reproducible != after->is_reproducible)
		notes_add(warnings,
			  "Only one of the runs had --reproducible, which changes the counts.");
	if (old->tool != new->tool)
		notes_add(warnings, "The results come from different tools, and each takes another "
				    "part of its own cost off.");
	for (int side = 0; side < 2; side++)
		if (figures_program_failed(side ? new : old))
			notes_add(warnings, "The program failed in '%s', so it may have done less.",
				  (side ? after : before)->file);
}

static void name_command(struct text *name, const char *const *command)
{
	for (size_t i = 0; command && command[i]; i++) {
		if (name->length + strlen(command[i]) > MAX_COMMAND_BYTES && i) {
			text_add(name, " ...");
			return;
		}
		text_printf(name, "%s%s", i ? " " : "", command[i]);
	}
	text_add(name, name->length ? "" : "program");
}

int judge_figures(struct findings *findings, const struct figures *old, const struct figures *new)
{
	struct text command = { 0 };

	if ((old->tool == TOOL_STAT) != (new->tool == TOOL_STAT))
		return fail(TARE_EINVAL,
			    "one of '%s' and '%s' counts a whole run, and the other one call; give "
			    "two of a kind",
			    old->result.file, new->result.file);
	if (!findings->group)
		name_command(&command, new->result.command);
	warn_of_origins(&findings->warnings, old, new);
	foreach (figure, old->list) {
		const struct figure *match = figures_find(new, figure->name);

		if (match)
			judge_pair(findings, text_string(&command), figure, match);
		else
			findings_add_missing(findings, figure->name, true);
	}
	foreach (figure, new->list)
		if (!figures_find(old, figure->name))
			findings_add_missing(findings, figure->name, false);
	findings->has_failed |= command.has_failed || findings->warnings.has_failed;
	text_free(&command);
	return 0;
}
