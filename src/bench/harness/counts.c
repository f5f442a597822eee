/* Counts events in passes of their own, after the timing, as many at once as go together. */
#include "harness.h"

#include "base/words.h"
#include "count/count.h"
#include "os/clock.h"

#define RUNS 5u
/* A pass over a slower body is not repeated, and is left out if it is optional. */
#define QUICK_CALL_NS 5e6
#define PASS_START_NS 1.5e6
#define SOFT_SLOWDOWN 1.3
#define SIMULATED_SLOWDOWN 12
/* At 5 instructions a nanosecond and 10 us a step. A call has a few of the harness's too. */
#define STEP_SLOWDOWN 5e4
#define LEAST_STEPPED_NS 3
/* Unasked, stepping may take this many times a benchmark's budget. */
#define STEP_BUDGETS 10
#define MOST_STEPPED_PASSES 12u
#define NAMES_BYTES (TARE_MAX_EVENTS * EVENT_NAME_BYTES)

/* Gives `names`. */
static const char *list_events(char names[NAMES_BYTES], const tare_bench *bench,
			       const struct pass *pass)
{
	char *end = names;

	for (uint32_t i = 0; i < pass->count; i++)
		end += sprintf(end, "%s%s", i ? "," : "",
			       bench->blank.events[pass->events[i]].name);
	return names;
}

static bool join_pass(const tare_bench *bench, struct pass *pass, const struct pass *alone)
{
	struct pass joined = *pass;
	char names[NAMES_BYTES];
	tare *set = NULL;

	if (pass->count == TARE_MAX_EVENTS || pass->is_simulated != alone->is_simulated ||
	    strcmp(pass->backend, alone->backend) != 0)
		return false;
	joined.events[joined.count++] = alone->events[0];
	joined.is_optional &= alone->is_optional;

	bool fits = !tare_open(&set, list_events(names, bench, &joined),
			       bench->settings.count_options) &&
		    !strcmp(tare_backend(set), pass->backend);
	tare_close(set);
	if (fits)
		*pass = joined;
	return fits;
}

/* Gives the event a place in every row, unless it has one, and in the first pass that takes it. */
static int plan_event(tare_bench *bench, const char *name, bool is_optional)
{
	struct row *blank = &bench->blank;
	struct pass alone = { .count = 1 };
	tare *set;
	int error = tare_open(&set, name, bench->settings.count_options);

	if (error)
		return error;

	const struct backend *backend = backend_find(tare_backend(set));
	snprintf(alone.backend, sizeof(alone.backend), "%s", tare_backend(set));
	alone.is_stepped = backend && backend->steps;
	alone.is_translated = backend && backend->traces && !backend->steps;
	alone.is_simulated = !strncmp(name, "sim.", strlen("sim."));
	alone.is_optional = is_optional && alone.is_simulated;
	tare_close(set);

	const struct benchmark_event *known = row_find_event(blank, name);
	uint32_t place = known ? (uint32_t)(known - blank->events) : blank->event_count;
	if (known && known->backend[0])
		return 0;
	if (place == ROW_EVENTS)
		return fail(TARE_ETOOMANY, "too many events; give at most %u", TARE_MAX_EVENTS);

	struct benchmark_event *event = &blank->events[place];
	blank->event_count += !known;
	snprintf(event->name, sizeof(event->name), "%s", name);
	memcpy(event->backend, alone.backend, sizeof(event->backend));
	row_event_invalidate(event, "the run ended before it was counted");
	alone.events[0] = (uint8_t)place;
	for (uint32_t i = 0; i < bench->pass_count; i++)
		if (join_pass(bench, &bench->passes[i], &alone))
			return 0;
	bench->passes[bench->pass_count++] = alone;
	return 0;
}

/* A word may be a preset, or another spelling. */
static int plan_word(tare_bench *bench, const char *word)
{
	tare *set = NULL;

	if (words_equal(word, "cycles") || words_equal(word, "cpu-cycles"))
		return 0;

	int error = tare_open(&set, word, bench->settings.count_options);
	for (uint32_t i = 0; !error && i < tare_event_count(set); i++)
		error = plan_event(bench, tare_event_name(set, i), false);
	tare_close(set);
	return error;
}

static void plan_defaults(tare_bench *bench)
{
	plan_event(bench, "branches", true);
	if (plan_event(bench, "branch-misses", true))
		plan_event(bench, "sim.branch-misses", true);
	if (plan_event(bench, "cache-misses", true))
		plan_event(bench, "sim.l1d-misses", true);
}

int counts_plan(tare_bench *bench, const char *events)
{
	static const char *const always[] = {
		[ROW_CYCLES] = "cycles", [ROW_INSTRUCTIONS] = "instructions"
	};
	bool wants_defaults = !events || !*events;
	bool wants_none = events && words_equal(events, "none");
	char word[EVENT_NAME_BYTES];
	tare *set;
	int error = tare_open(&set, "time", bench->settings.count_options);

	/* That was only to have the options checked. */
	tare_close(set);
	if (error == TARE_EINVAL)
		return error;
	for (uint32_t i = 0; i < ARRAY_COUNT(always); i++) {
		struct benchmark_event *event = &bench->blank.events[bench->blank.event_count++];

		snprintf(event->name, sizeof(event->name), "%s", always[i]);
		if (wants_none)
			row_event_invalidate(event, "no events were asked for");
		else if (plan_event(bench, always[i], false))
			row_event_invalidate(event, tare_last_error());
	}
	if (wants_defaults)
		plan_defaults(bench);
	error = 0;
	while (events && !wants_none && !error && words_next(&events, word, sizeof(word)))
		error = plan_word(bench, word);
	for (uint32_t i = 0; i < bench->pass_count; i++)
		bench->passes[i].is_optional |= bench->passes[i].is_stepped && wants_defaults;
	return error;
}

/* Models and hardware counters get a run more, which warms them up and is not used. */
static uint32_t warming_runs(const struct pass *pass, double call_ns)
{
	return call_ns <= QUICK_CALL_NS && (pass->is_simulated || !pass->is_translated) &&
	       !pass->is_stepped;
}

/* How many calls can be stepped in one budget. */
static double steppable_calls(const tare_bench *bench, double call_ns)
{
	return bench->settings.budget_ns / ((call_ns + LEAST_STEPPED_NS) * STEP_SLOWDOWN);
}

/* Few sizes, so that runs agree; with many divisors, for bodies that go round a cycle. */
static uint32_t passes_of(const tare_bench *bench, const struct subject *subject,
			  const struct pass *pass, double call_ns)
{
	double most = subject->passes;

	if (pass->is_stepped)
		most = smaller_of(steppable_calls(bench, call_ns) / RUNS, MOST_STEPPED_PASSES);
	return most >= 120 ? 120 : most >= 12 ? 12 : 1;
}

static uint32_t runs_of(const tare_bench *bench, const struct subject *subject,
			const struct pass *pass, double call_ns)
{
	/* A second run shows whether the calls differ. A program is never stepped, and says so. */
	if (pass->is_stepped && !subject->source.run) {
		double calls = steppable_calls(bench, call_ns);

		if (calls * STEP_BUDGETS < 2)
			return !pass->is_optional;
		return (uint32_t)clamp(calls, 2, RUNS);
	}
	if (pass->is_stepped)
		return 1;
	if (pass->is_optional && (call_ns > QUICK_CALL_NS || subject->source.run))
		return 0;
	return call_ns > QUICK_CALL_NS || pass->is_simulated ? 1 : RUNS;
}

double counts_estimate_ns(const tare_bench *bench, const struct subject *subject,
			  const struct sample *sample)
{
	double busy_ns = sample->body_ns - sample->idle_ns, sum_ns = 0;

	for (uint32_t i = 0; i < bench->pass_count; i++) {
		const struct pass *pass = &bench->passes[i];
		uint32_t runs = runs_of(bench, subject, pass, sample->body_ns);
		double slowdown = pass->is_simulated	? SIMULATED_SLOWDOWN
				  : pass->is_translated ? SOFT_SLOWDOWN
							: 1;

		if (pass->is_stepped && !subject->source.run)
			sum_ns += runs * passes_of(bench, subject, pass, sample->body_ns) *
				  (busy_ns + LEAST_STEPPED_NS) * STEP_SLOWDOWN;
		else if (runs)
			sum_ns += PASS_START_NS +
				  (runs + warming_runs(pass, sample->body_ns)) *
					  (subject->sample_ns + busy_ns * (slowdown - 1));
	}
	return sum_ns;
}

struct readings {
	double values[RUNS][TARE_MAX_EVENTS];
	uint32_t qualities[TARE_MAX_EVENTS];
	uint32_t runs;
};

static void keep_event(struct benchmark_event *event, const struct readings *readings,
		       uint32_t position, const char *excuse)
{
	double values[RUNS];
	tare_statistics statistics;

	for (uint32_t run = 0; run < readings->runs; run++)
		values[run] = readings->values[run][position];
	statistics_describe(values, readings->runs, &statistics);
	event->value = statistics.median;
	event->quality = readings->qualities[position];
	snprintf(event->reason, sizeof(event->reason), "%s",
		 event->quality == TARE_ESTIMATED ? excuse : "");
	event->noise = (statistics.max - statistics.min) / 2 / larger_of(statistics.mean, 1e-9);
	if (event->quality == TARE_EXACT && event->noise > 0) {
		event->value = statistics.mean;
		event->quality = TARE_ESTIMATED;
		snprintf(event->reason, sizeof(event->reason), REASON_MEAN);
	}
}

static void keep_pass(const tare_bench *bench, struct row *row, const struct pass *pass,
		      const struct readings *readings, const char *excuse)
{
	for (uint32_t i = 0; i < pass->count; i++) {
		struct benchmark_event *event = &row->events[pass->events[i]];

		if (readings->runs && readings->qualities[i] != TARE_INVALID) {
			keep_event(event, readings, i, excuse);
			memcpy(event->backend, pass->backend, sizeof(event->backend));
		} else if (pass->events[i] != ROW_CYCLES) { /* whose estimate stands */
			row_event_invalidate(event, excuse);
		}
	}
	if (bench->on_row)
		bench->on_row(bench->current, row, bench->context);
}

static int take_pass(tare_bench *bench, struct subject *subject, struct row *row,
		     const struct pass *pass, int64_t end_ns)
{
	double call_ns = row->time.median;
	uint32_t runs = runs_of(bench, subject, pass, call_ns),
		 warming = warming_runs(pass, call_ns);
	const char *options = bench->settings.count_options;
	const struct source *source = &subject->source;
	struct readings readings = { 0 };
	char names[NAMES_BYTES];
	tare *set = NULL;
	int error = 0;

	if (!runs) {
		keep_pass(bench, row, pass, &readings,
			  pass->is_stepped ? "stepping it would be slow, so it is done only when "
					     "asked for by name"
					   : "simulating it would be slow, so it is done only when "
					     "asked for by name");
		return 0;
	}
	list_events(names, bench, pass);
	if (!source->run && tare_open(&set, names, options))
		runs = warming = 0;
	for (uint32_t run = 0; run < warming + runs && !error; run++) {
		double *values = readings.values[readings.runs];

		error = bench_tick(bench, (double)(end_ns - os_time_ns()));
		if (!error && set)
			error = subject_count(subject, set,
					      passes_of(bench, subject, pass, call_ns), values,
					      readings.qualities);
		else if (!error)
			source->count(source->context, names, options, values, readings.qualities);
		readings.runs += run >= warming;
	}
	if (!error)
		keep_pass(bench, row, pass, &readings, tare_last_error());
	tare_close(set);
	return error;
}

int counts_take(tare_bench *bench, struct subject *subject, struct row *row)
{
	const struct sample typical = { .body_ns = row->time.median,
					.idle_ns = row->time.median - row->cpu.median };
	int64_t end_ns = os_time_ns() + (int64_t)counts_estimate_ns(bench, subject, &typical);
	int error = 0;

	bench->is_counting = true;
	bench->next_report_ns = 0;
	for (uint32_t i = 0; i < bench->pass_count && !error; i++)
		error = take_pass(bench, subject, row, &bench->passes[i], end_ns);
	bench->is_counting = false;
	bench->next_report_ns = 0;
	return error;
}
