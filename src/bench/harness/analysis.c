/*
 * Turns samples into a row: sets the disturbed ones aside, and says how far the rest agree.
 * docs/bench.md states these rules for users. Each is a ratio or a count, so none has a unit.
 */
#include "harness.h"

#define ROUND_SAMPLES 9u
#define MIN_QUIET_ROUNDS 3u
#define QUIET_ROUND_SHARE 50u
#define SPELL_MARGIN 0.005
#define MIN_OWN_VARIATION 0.03
#define MIN_CLEAN_SHARE 4u
#define COLD_MARGIN 0.25
#define MAX_QUARTILE_RANGE 0.15
#define MAX_INTERVAL_REACH 0.05
#define NOTABLE_SPELL_COST 0.10
#define MAX_SPELL_COST 0.25
#define MAX_STOLEN_SHARE 0.03
#define MAX_MEAN_PER_MEDIAN 1.5

/* Neighbouring samples, over which the machine is taken to be steady. */
struct round {
	uint32_t first, count;
	double gross_ns;  /* the median of body and baseline together */
	double variation; /* the interquartile range of the same, as a fraction */
	double baseline_ns;
	double cycle_ns;
	double wide_ns;
	double cost; /* what rounds are ranked by */
	bool is_kept;
};

struct analysis {
	struct row *row;
	struct sample *samples;
	uint32_t count;
	struct round *rounds;
	uint32_t round_count;
	double *values; /* room for one per sample */
};

typedef double (*measure_function)(const struct sample *sample, const struct round *round);

static double net_ns(const struct sample *sample, const struct round *round)
{
	return larger_of(sample->body_ns - round->baseline_ns, 0);
}

static double cpu_ns(const struct sample *sample, const struct round *round)
{
	return larger_of(sample->body_ns - sample->idle_ns - round->baseline_ns, 0);
}

static double cycles(const struct sample *sample, const struct round *round)
{
	return cpu_ns(sample, round) / round->cycle_ns;
}

static double overhead_ns(const struct sample *sample, const struct round *round)
{
	(void)sample;
	return round->baseline_ns;
}

static double core_hz(const struct sample *sample, const struct round *round)
{
	(void)sample;
	return 1e9 / round->cycle_ns;
}

static double wide_cycles(const struct sample *sample, const struct round *round)
{
	(void)sample;
	return round->wide_ns / round->cycle_ns;
}

/* Puts that measure of each kept sample in `values`, in the order of time, and counts them. */
static uint32_t gather(struct analysis *analysis, measure_function measure)
{
	uint32_t count = 0;

	for (uint32_t r = 0; r < analysis->round_count; r++) {
		const struct round *round = &analysis->rounds[r];

		for (uint32_t i = 0; round->is_kept && i < round->count; i++)
			analysis->values[count++] =
				measure(&analysis->samples[round->first + i], round);
	}
	return count;
}

static double median_of(struct analysis *analysis, measure_function measure)
{
	return statistics_median(analysis->values, gather(analysis, measure));
}

bool analysis_is_cold(const struct sample first[2])
{
	return first[0].body_ns > first[1].body_ns * (1 + COLD_MARGIN);
}

static void judge_first_call(struct analysis *analysis)
{
	struct sample *first = analysis->samples;

	if (analysis->count < 2 || !analysis_is_cold(first))
		first->disturbances &= (uint8_t) ~(1u << BY_COLD_START);
}

/* What nearly every sample has is part of the body's cost, or cannot be avoided. */
static void set_aside(struct analysis *analysis, enum disturbance cause)
{
	uint32_t clean = 0;

	for (uint32_t i = 0; i < analysis->count; i++)
		clean += !(analysis->samples[i].disturbances >> cause & 1);
	if (clean * MIN_CLEAN_SHARE < analysis->count || clean < 2)
		return;
	clean = 0;
	for (uint32_t i = 0; i < analysis->count; i++)
		if (!(analysis->samples[i].disturbances >> cause & 1))
			analysis->samples[clean++] = analysis->samples[i];
	analysis->row->set_aside[cause] = analysis->count - clean;
	analysis->count = clean;
}

/* A wait is a switch like any other, unless waiting is what the body does. */
static void judge_waits(struct analysis *analysis)
{
	uint32_t waits = 0;

	for (uint32_t i = 0; i < analysis->count; i++)
		waits += analysis->samples[i].has_waited;
	analysis->row->is_outside_thread = waits * MIN_CLEAN_SHARE >= analysis->count;
	for (uint32_t i = 0; i < analysis->count && !analysis->row->is_outside_thread; i++)
		if (analysis->samples[i].has_waited)
			analysis->samples[i].disturbances |= 1u << BY_SWITCH;
}

static double median_of_field(struct analysis *analysis, const struct round *round, size_t offset)
{
	for (uint32_t i = 0; i < round->count; i++)
		memcpy(&analysis->values[i],
		       (const char *)&analysis->samples[round->first + i] + offset, sizeof(double));
	return statistics_median(analysis->values, round->count);
}

#define FIELD_MEDIAN(field) median_of_field(analysis, round, offsetof(struct sample, field))

static double quartile_range(const double *sorted, uint32_t count)
{
	return statistics_quantile(sorted, count, 0.75) - statistics_quantile(sorted, count, 0.25);
}

static void measure_round(struct analysis *analysis, struct round *round)
{
	const struct sample *samples = &analysis->samples[round->first];
	double *values = analysis->values;

	round->baseline_ns = FIELD_MEDIAN(baseline_ns);
	round->wide_ns = FIELD_MEDIAN(pace.wide_ns);
	round->cycle_ns =
		pace_cycle_ns((struct pace){ .add_ns = FIELD_MEDIAN(pace.add_ns),
					     .multiply_ns = FIELD_MEDIAN(pace.multiply_ns) });
	/* Not their difference, or a round whose baseline was slowed would pass for a quiet one. */
	for (uint32_t i = 0; i < round->count; i++)
		values[i] = samples[i].body_ns + samples[i].baseline_ns;
	round->gross_ns = statistics_median(values, round->count);
	round->variation = quartile_range(values, round->count) / larger_of(round->gross_ns, 1e-9);
	round->is_kept = true;
}

static void cut_rounds(struct analysis *analysis)
{
	uint32_t count = analysis->count / ROUND_SAMPLES;

	analysis->round_count = count ? count : 1;
	for (uint32_t r = 0; r < analysis->round_count; r++) {
		struct round *round = &analysis->rounds[r];

		round->first = r * ROUND_SAMPLES;
		round->count = r + 1 < count ? ROUND_SAMPLES : analysis->count - round->first;
		measure_round(analysis, round);
	}
}

/*
 * In cycles, unless the body waits. A round whose chains were delayed would then pass for a quiet
 * one, so none is credited with a longer cycle than the run's lower quartile.
 */
static void price_rounds(struct analysis *analysis)
{
	uint32_t count = analysis->round_count;

	for (uint32_t r = 0; r < count; r++)
		analysis->values[r] = analysis->rounds[r].cycle_ns;
	statistics_sort(analysis->values, count);

	double longest_ns = statistics_quantile(analysis->values, count, 0.25);
	for (struct round *round = analysis->rounds; count--; round++)
		round->cost = analysis->row->is_outside_thread
				      ? round->gross_ns
				      : round->gross_ns / smaller_of(round->cycle_ns, longest_ns);
}

/*
 * Other work on the core or the host slows whole rounds and leaves no trace in the system's counts.
 * The body's own variation shows within the quiet rounds too, and so widens the margin.
 */
static void set_slow_spells_aside(struct analysis *analysis)
{
	uint32_t count = analysis->round_count, quiet = count / QUIET_ROUND_SHARE;
	struct round *rounds = analysis->rounds;
	double *values = analysis->values;

	if (count <= MIN_QUIET_ROUNDS)
		return;
	price_rounds(analysis);
	for (uint32_t r = 0; r < count; r++)
		values[r] = rounds[r].cost;
	statistics_sort(values, count);

	double level = values[(quiet > MIN_QUIET_ROUNDS ? quiet : MIN_QUIET_ROUNDS) - 1];
	quiet = 0;
	for (uint32_t r = 0; r < count; r++)
		if (rounds[r].cost <= level)
			values[quiet++] = rounds[r].variation;

	double variation = statistics_median(values, quiet);
	double limit = level * (1 + SPELL_MARGIN + (variation > MIN_OWN_VARIATION ? variation : 0));
	for (uint32_t r = 0; r < count; r++) {
		rounds[r].is_kept = rounds[r].cost <= limit;
		if (!rounds[r].is_kept)
			analysis->row->set_aside[BY_SLOW_SPELL] += rounds[r].count;
	}
}

/* The median of one of the equal runs of consecutive samples that `values` is cut into. */
static double median_of_part(double *values, uint32_t count, uint32_t part, uint32_t parts)
{
	uint32_t first = count * part / parts;

	return statistics_median(values + first, count * (part + 1) / parts - first);
}

static void cut_repetitions(struct analysis *analysis)
{
	struct row *row = analysis->row;
	uint32_t count = gather(analysis, net_ns);
	uint32_t parts = count < ROW_REPETITIONS ? count : ROW_REPETITIONS;
	uint64_t batch = analysis->samples[analysis->count - 1].calls;

	row->repetition_count = parts;
	row->calls = batch * count;
	for (uint32_t i = 0; i < parts; i++) {
		row->repetitions[i].time_ns = median_of_part(analysis->values, count, i, parts);
		row->repetitions[i].calls = batch * (count * (i + 1) / parts - count * i / parts);
	}
	gather(analysis, cpu_ns);
	for (uint32_t i = 0; i < parts; i++)
		row->repetitions[i].cpu_ns = median_of_part(analysis->values, count, i, parts);
}

/* Neighbouring samples are not independent, so their own interval alone would be too narrow. */
static void widen_interval(struct row *row)
{
	double medians[ROW_REPETITIONS], low, high;

	if (row->repetition_count < 2)
		return;
	for (uint32_t i = 0; i < row->repetition_count; i++)
		medians[i] = row->repetitions[i].time_ns;
	statistics_sort(medians, row->repetition_count);
	statistics_interval(medians, row->repetition_count, CONFIDENCE_95, &low, &high);
	row->time.low = larger_of(smaller_of(low, row->time.low), 0);
	row->time.high = larger_of(high, row->time.high);
}

/* From the minimum to the 95th percentile. The last bin also takes what lies beyond. */
static void fill_histogram(struct row *row, const double *sorted, uint32_t count)
{
	double width = (statistics_quantile(sorted, count, 0.95) - sorted[0]) / ROW_BINS;

	memset(row->histogram, 0, sizeof(row->histogram));
	for (uint32_t i = 0; i < count; i++)
		row->histogram[(uint32_t)clamp((sorted[i] - sorted[0]) / width, 0, ROW_BINS - 1)]++;
}

static bool is_past(const struct row *row, double difference_ns, double share)
{
	return difference_ns > larger_of(row->time.median * share, row->resolution_ns);
}

static void judge_stability(struct row *row, double range_ns)
{
	const tare_statistics *time = &row->time;
	double to_percent = 100 / larger_of(time->median, row->resolution_ns);
	/* Two or three samples have a wide interval however well they agree. */
	double reach_ns = smaller_of(time->high - time->low, time->max - time->min) / 2;
	double stolen_ns = row_stolen_ns(row);
	double spell_ns = row->unfiltered_ns - time->median;

	if (time->count < 2)
		row_remark(row, TARE_BENCH_UNSTABLE, "Unstable: there is only one sample.");
	else if (is_past(row, stolen_ns, MAX_STOLEN_SHARE))
		row_remark(row, TARE_BENCH_UNSTABLE,
			   "Unstable: other work had the CPU for %.0f%% of the time.",
			   stolen_ns * to_percent);
	else if (is_past(row, range_ns, MAX_QUARTILE_RANGE))
		row_remark(row, TARE_BENCH_UNSTABLE,
			   "Unstable: the middle half of the samples spans %.0f%% of the median.",
			   range_ns * to_percent);
	else if (is_past(row, reach_ns, MAX_INTERVAL_REACH))
		row_remark(row, TARE_BENCH_UNSTABLE,
			   "Unstable: the median is uncertain by %.0f%%; raise the budget.",
			   reach_ns * to_percent);
	if (is_past(row, spell_ns, NOTABLE_SPELL_COST))
		row_remark(
			row, is_past(row, spell_ns, MAX_SPELL_COST) ? TARE_BENCH_UNSTABLE : 0,
			"Most of the run was %.0f%% slower than this: the core is shared, or the "
			"body's cost changes.",
			spell_ns * to_percent);
	if (is_past(row, time->mean - time->median, MAX_MEAN_PER_MEDIAN - 1))
		row_remark(row, 0, "A few slow samples put the mean %.0f%% above the median.",
			   (time->mean - time->median) * to_percent);
}

static void estimate_cycles(struct analysis *analysis)
{
	struct row *row = analysis->row;
	struct benchmark_event *event = &row->events[ROW_CYCLES];

	event->value = median_of(analysis, cycles);
	event->quality = TARE_ESTIMATED;
	event->backend[0] = '\0';
	event->noise = row_noise(row);
	snprintf(event->reason, sizeof(event->reason), REASON_TIMED);
}

static void analyse(struct analysis *analysis, double resolution_cycles)
{
	struct row *row = analysis->row;
	double *values = analysis->values;

	judge_first_call(analysis);
	judge_waits(analysis);
	for (enum disturbance cause = 0; cause <= BY_COLD_START; cause++)
		set_aside(analysis, cause);
	cut_rounds(analysis);
	row->unfiltered_ns = median_of(analysis, net_ns);
	set_slow_spells_aside(analysis);

	row->overhead_ns = median_of(analysis, overhead_ns);
	row->core_hz = median_of(analysis, core_hz);
	row->wide_cycles = median_of(analysis, wide_cycles);
	row->resolution_ns = resolution_cycles * 1e9 / row->core_hz;
	cut_repetitions(analysis);
	statistics_describe(values, gather(analysis, cpu_ns), &row->cpu);

	uint32_t count = gather(analysis, net_ns);
	statistics_describe(values, count, &row->time);
	widen_interval(row);
	fill_histogram(row, values, count);
	judge_stability(row, quartile_range(values, count));
	estimate_cycles(analysis);
}

int analysis_run(struct row *row, const struct sample *samples, uint32_t count,
		 double resolution_cycles)
{
	struct analysis analysis = {
		.row = row,
		.samples = malloc(count * sizeof(*samples)),
		.count = count,
		.rounds = calloc(count / ROUND_SAMPLES + 1, sizeof(struct round)),
		.values = calloc(count, sizeof(double)),
	};
	bool has_memory = analysis.samples && analysis.rounds && analysis.values;

	if (has_memory) {
		memcpy(analysis.samples, samples, count * sizeof(*samples));
		memset(row->set_aside, 0, sizeof(row->set_aside));
		row->flags = 0;
		row->note[0] = '\0';
		analyse(&analysis, resolution_cycles);
	}
	free(analysis.samples);
	free(analysis.rounds);
	free(analysis.values);
	return has_memory ? 0 : fail_out_of_memory();
}
