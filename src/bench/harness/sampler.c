/* Decides how many calls make a batch and how many batches a result, and takes them. */
#include "harness.h"

#include "os/clock.h"

#define MAX_SAMPLES 65536u
#define MIN_SLOW_SAMPLES 2u
#define MIN_SAMPLES 10u
#define MAX_OVERRUN_BUDGETS 10
#define MAX_OVERRUN_NS 2e9
#define MAX_SIZING_SAMPLES 40u
#define SIZES_KEPT 5u
/* From here on a sample is worth saving at once, and its pace worth several readings. */
#define LONG_SAMPLE_NS 20e6
#define PACE_READINGS 9u

struct series {
	tare_bench *bench;
	struct subject *subject;
	struct row *row;
	struct sample *samples;
	uint32_t count;
	double spent_ns;
	struct roaming roaming;
};

uint32_t sampler_afford(const tare_bench *bench, double each_ns, uint32_t least, uint32_t most)
{
	double allowed_ns =
		smaller_of(bench->settings.budget_ns * MAX_OVERRUN_BUDGETS, MAX_OVERRUN_NS);

	return (uint32_t)clamp(allowed_ns / each_ns, least, most);
}

/* A call this long needs no batch, and its first call is too dear to throw away unseen. */
static bool is_slow(const tare_bench *bench, const struct subject *subject)
{
	return subject->batch_ns > larger_of(bench->settings.budget_ns / 2, LONG_SAMPLE_NS) &&
	       subject->passes == 1;
}

static struct pace read_pace(const struct subject *subject)
{
	double adds[PACE_READINGS], multiplies[PACE_READINGS], wides[PACE_READINGS];
	uint32_t count = subject->sample_ns > LONG_SAMPLE_NS / 20 ? PACE_READINGS : 1;
	enum method method = subject->source.run ? subject->clocks->best : subject->method;

	for (uint32_t i = 0; i < count; i++) {
		struct pace pace = clocks_read_pace(subject->clocks, method);

		adds[i] = pace.add_ns;
		multiplies[i] = pace.multiply_ns;
		wides[i] = pace.wide_ns;
	}
	return (struct pace){ statistics_median(adds, count), statistics_median(multiplies, count),
			      statistics_median(wides, count) };
}

static double timing_left_ns(const tare_bench *bench, double sample_ns, uint32_t count,
			     double spent_ns)
{
	uint32_t wanted = sampler_afford(bench, sample_ns, MIN_SLOW_SAMPLES, MIN_SAMPLES);

	return larger_of(larger_of(bench->settings.budget_ns - spent_ns, 0),
			 ((double)wanted - count) * sample_ns);
}

double sampler_estimate_ns(const tare_bench *bench, const struct subject *subject)
{
	const struct settings *settings = &bench->settings;

	if (!subject->is_tried)
		return settings->warm_up_ns + settings->budget_ns;

	double counts_ns = counts_estimate_ns(bench, subject, &subject->first);
	if (is_slow(bench, subject))
		return counts_ns + timing_left_ns(bench, subject->sample_ns, 1, subject->sample_ns);
	return counts_ns + larger_of(settings->warm_up_ns, subject->sample_ns) +
	       timing_left_ns(bench, subject->sample_ns, 0, 0);
}

int sampler_try(tare_bench *bench, struct subject *subject)
{
	if (subject->is_tried)
		return 0;

	int error = subject_try(subject);
	/* Where a second call is cheap, it says more about those to come. */
	if (!error && !is_slow(bench, subject))
		error = subject_sample(subject, &subject->first);
	subject->first.pace = read_pace(subject);
	return error;
}

int sampler_warm_up(tare_bench *bench, struct subject *subject)
{
	/* A long budget makes longer samples, not more of them. */
	double target_ns = larger_of(clocks_sample_ns(subject->clocks, subject->method),
				     bench->settings.budget_ns / MAX_SAMPLES);
	double sizes[SIZES_KEPT], left_ns = sampler_estimate_ns(bench, subject);
	int64_t start_ns = os_time_ns();
	struct sample sample;

	for (uint32_t count = 1;; count++) {
		int error = subject_sample(subject, &sample);
		double spent_ns = (double)(os_time_ns() - start_ns);

		if (error || (error = bench_tick(bench, left_ns - spent_ns)))
			return error;

		bool is_settled = subject_resize(subject, target_ns) || count >= MAX_SIZING_SAMPLES;
		sizes[count % SIZES_KEPT] = subject->passes;
		if (!is_settled || spent_ns < bench->settings.warm_up_ns)
			continue;
		/* One interrupted sample shrinks the batch, so it must not have the last word. */
		if (count >= SIZES_KEPT) {
			statistics_sort(sizes, SIZES_KEPT);
			subject->passes = (uint32_t)sizes[SIZES_KEPT - 1];
			return 0;
		}
		if (subject->batch_ns > LONG_SAMPLE_NS)
			return 0;
	}
}

static int publish(const struct series *series, bool is_partial)
{
	const tare_bench *bench = series->bench;
	struct row *row = series->row;
	int error = analysis_run(row, series->samples, series->count,
				 subject_resolution_cycles(series->subject));

	row->bytes = series->subject->state.bytes;
	row->items = series->subject->state.items;
	row->flags |= is_partial ? TARE_BENCH_PARTIAL : 0;
	if (!error && bench->on_row)
		bench->on_row(bench->current, row, bench->context);
	return error;
}

/* Cores of two kinds would give two answers, and a cycle counter may belong to one CPU. */
static bool may_roam(const struct series *series)
{
	return series->bench->pin && series->bench->settings.may_roam &&
	       !(cpu_features() & CPU_IS_HYBRID) && series->subject->method != METHOD_CYCLES;
}

static int take_sample(struct series *series)
{
	struct sample *sample = &series->samples[series->count];
	int64_t start_ns = os_time_ns();
	int error = subject_sample(series->subject, sample);

	if (error)
		return error;
	sample->pace = read_pace(series->subject);
	series->count++;
	if (may_roam(series) && roaming_wants_to_move(&series->roaming, sample, series->spent_ns))
		os_pin_next(series->bench->pin);
	series->spent_ns += (double)(os_time_ns() - start_ns);
	return 0;
}

/* Leaves the series with its first two calls, or empty if only the first was slow. */
static int begin_slowly(struct series *series)
{
	struct subject *subject = series->subject;

	series->samples[series->count++] = subject->first;
	series->spent_ns = subject->sample_ns;

	int error = publish(series, true);
	if (!error)
		error = bench_tick(series->bench, sampler_estimate_ns(series->bench, subject));
	if (!error)
		error = take_sample(series);
	if (!error && subject->batch_ns < subject->first.body_ns / 2) {
		subject->first = series->samples[1];
		series->count = 0;
		series->spent_ns = 0;
	}
	return error;
}

static int take_samples(struct series *series)
{
	tare_bench *bench = series->bench;
	struct subject *subject = series->subject;
	int error = is_slow(bench, subject) ? begin_slowly(series) : 0;
	uint32_t cold = series->count && analysis_is_cold(series->samples);

	if (!error && !series->count && !is_slow(bench, subject))
		error = sampler_warm_up(bench, subject);
	while (!error && series->count < MAX_SAMPLES) {
		double each_ns =
			series->count ? series->spent_ns / series->count : subject->sample_ns;
		double left_ns =
			timing_left_ns(bench, each_ns, series->count - cold, series->spent_ns);

		if (left_ns <= 0)
			break;
		if (series->count && each_ns > LONG_SAMPLE_NS && bench->on_row)
			error = publish(series, true);
		if (!error)
			error = bench_tick(bench, left_ns + counts_estimate_ns(bench, subject,
									       &subject->first));
		if (!error)
			error = take_sample(series);
	}
	return error;
}

int sampler_measure(tare_bench *bench, struct benchmark *benchmark)
{
	struct series series = { .bench = bench,
				 .subject = &benchmark->subject,
				 .row = &benchmark->row,
				 .samples = calloc(MAX_SAMPLES, sizeof(struct sample)) };

	if (!series.samples)
		return fail_out_of_memory();

	int error = take_samples(&series);
	if (series.count && (!error || error == TARE_ECANCELED)) {
		int failure = publish(&series, error);

		error = failure ? failure : error;
	}
	free(series.samples);
	return error;
}
