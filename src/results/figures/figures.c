#include "figures.h"

#include "base/words.h"

#include <stdio.h>

static const char *usual_spelling(const char *metric)
{
	static const char *const spellings[][2] = {
		{ "time", "time" },	    { "real_time", "time" }, { "cpu-time", "cpu-time" },
		{ "cpu_time", "cpu-time" }, { "cycles", "cycles" },  { "ipc", "ipc" },
	};

	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
		if (words_equal(metric, spellings[i][0]))
			return spellings[i][1];
	return metric;
}

int metrics_read(struct metrics *metrics, const char *list)
{
	char word[EVENT_NAME_BYTES];

	while (words_next(&list, word, sizeof(word))) {
		if (metrics->count == TARE_MAX_EVENTS)
			return fail(TARE_ETOOMANY, "too many events; give at most %u",
				    TARE_MAX_EVENTS);
		if (*word == '@')
			return fail(TARE_EINVAL, "'%s' is a preset; name each event to compare",
				    word);
		snprintf(metrics->names[metrics->count++], sizeof(word), "%s",
			 usual_spelling(word));
	}
	return 0;
}

bool metric_is_time(const char *metric)
{
	return !strcmp(metric, "time") || !strcmp(metric, "cpu-time");
}

void figures_start(struct figures *figures, const char *label, const struct metrics *metrics)
{
	*figures = (struct figures){ .metrics = metrics, .result = EMPTY_RESULT };
	figures->result.file = label;
}

/* The figure, or else NULL and the key that it would have. Names may share a hash. */
static struct figure *look_up(const struct figures *figures, const char *name, uint64_t key[2])
{
	uint32_t number;

	key[0] = map_hash(name, strlen(name));
	for (key[1] = 0; (number = map_find(&figures->places, key[0], key[1])); key[1]++)
		if (!strcmp(figures->list.items[number - 1].name, name))
			return &figures->list.items[number - 1];
	return NULL;
}

const struct figure *figures_find(const struct figures *figures, const char *name)
{
	uint64_t key[2];

	return look_up(figures, name, key);
}

/* The name is "owner/metric", or either alone. NULL if there is no memory. */
static struct figure *add_figure(struct figures *figures, const char *owner, const char *metric,
				 bool names_metric)
{
	struct result *result = &figures->result;
	struct text name = { 0 };
	struct figure *namesake;
	uint64_t key[2];

	text_printf(&name, "%s%s%s", owner, *owner && names_metric ? "/" : "",
		    names_metric ? metric : "");
	/* Names that repeat are paired in their order, whatever else comes before them. */
	while ((namesake = look_up(figures, text_string(&name), key)) && !name.has_failed)
		text_printf(&name, " #%u", ++namesake->namesakes + 1);

	struct figure figure = { .name = result_keep_string(result, text_string(&name)),
				 .owner = result_keep_string(result, owner),
				 .metric = metric,
				 .quality = TARE_MEASURED };
	figure.value = figure.noise = figure.real_ns = figure.cpu_ns = figure.calls = NO_NUMBER;
	figure.instructions = figure.core_hz = figure.probe_cycles = NO_NUMBER;
	result->has_failed |= name.has_failed;
	text_free(&name);
	if (!result->has_failed && ARRAY_ADD(figures->list, figure) &&
	    map_insert(&figures->places, key[0], key[1]))
		return &figures->list.items[figures->list.count - 1];
	result->has_failed = true;
	return NULL;
}

struct figure *figures_add_metric(struct figures *figures, const char *benchmark, uint32_t index)
{
	const struct metrics *metrics = figures->metrics;

	if (index && index >= metrics->count)
		return NULL;
	return add_figure(figures, benchmark, metrics->count ? metrics->names[index] : "time",
			  metrics->count > 1);
}

void figure_take_median(struct figure *figure, double *values, uint32_t count)
{
	double low, high;

	if (!count)
		return;
	figure->value = statistics_median(values, count);
	statistics_interval(values, count, CONFIDENCE_95, &low, &high);
	figure->noise = larger_of(high - figure->value, figure->value - low) / figure->value;
}

/* `reason` must last as long as the figure. */
static void take_quality(struct figure *figure, uint32_t quality, const char *reason)
{
	figure->quality = quality;
	if (quality == TARE_INVALID)
		figure->value = NO_NUMBER;
	if (!is_number(figure->value) && *reason)
		figure->problem = reason;
	if (quality == TARE_ESTIMATED && !estimate_is_bounded(reason))
		figure->doubt = *reason ? reason : "the file does not say why";
}

/* 2 for the same name, and 1 if one adds ":u": a count is of user mode unless it says otherwise. */
static int likeness(const char *a, const char *b)
{
	bool is_a_longer = strlen(a) > strlen(b);
	char spelt[EVENT_NAME_BYTES + 2];

	snprintf(spelt, sizeof(spelt), "%.*s:u", (int)EVENT_NAME_BYTES - 1, is_a_longer ? b : a);
	return words_equal(a, b) ? 2 : words_equal(is_a_longer ? a : b, spelt);
}

static const struct event_result *find_count(const struct counts *counts, const char *name)
{
	for (int wanted = 2; wanted; wanted--)
		foreach (event, *counts)
			if (likeness(event->name, name) == wanted)
				return event;
	return NULL;
}

static double value_of(const struct event_result *event)
{
	return event && event->quality != TARE_INVALID ? (double)event->value : NO_NUMBER;
}

static void take_runs(struct figures *figures, struct figure *figure,
		      const struct event_result *event)
{
	double *values = result_allocate(&figures->result, event->runs.count, sizeof(double));
	uint32_t count = 0;

	for (uint32_t run = 0; values && run < event->runs.count; run++)
		if (event->runs.values[run] != TARE_NO_VALUE)
			values[count++] = (double)event->runs.values[run];
	figure_take_median(figure, values, count);
}

/* `event` is NULL if the metric was not counted. */
static void add_count(struct figures *figures, const struct region_result *region,
		      const char *metric, const struct event_result *event)
{
	struct figure *figure = add_figure(figures, region->name, metric, true);

	if (!figure)
		return;
	figure->value = value_of(event);
	figure->calls = region->calls == CALLS_UNKNOWN ? NO_NUMBER : (double)region->calls;
	figure->has_failed = figures_program_failed(figures);
	if (event)
		take_quality(figure, event->quality, event->reason);
	if (event && is_number(figure->value) && region->counts.spread == SPREAD_OVER_RUNS)
		take_runs(figures, figure, event);
	if (!strcmp(metric, "time")) {
		figure->may_have_waited = true;
		figure->real_ns = figure->value;
		figure->cpu_ns = value_of(find_count(&region->counts, "task-clock"));
	}
}

static void add_region(struct figures *figures, const struct region_result *region)
{
	const struct metrics *metrics = figures->metrics;

	for (uint32_t i = 0; i < metrics->count; i++)
		add_count(figures, region, metrics->names[i],
			  find_count(&region->counts, metrics->names[i]));
	if (!metrics->count)
		foreach (event, region->counts)
			add_count(figures, region, event->name, event);
}

void figures_add_counts(struct figures *figures)
{
	const struct result *result = &figures->result;
	struct region_result whole = { "", .calls = CALLS_UNKNOWN, .counts = result->totals };

	if (!result->is_of_regions)
		add_region(figures, &whole);
	foreach (region, result->regions)
		add_region(figures, region);
}

static const struct benchmark_event *find_event(const struct benchmark_result *benchmark,
						const char *name)
{
	for (int wanted = 2; wanted; wanted--)
		for (size_t i = 0; i < benchmark->event_count; i++)
			if (likeness(benchmark->events[i].name, name) == wanted)
				return &benchmark->events[i];
	return NULL;
}

/* A figure is no better than any event that it is made of. */
static void rest_on(struct figures *figures, struct figure *figure,
		    const struct benchmark_event *event)
{
	const char *reason = event ? result_keep_string(&figures->result, event->reason) : NULL;
	uint32_t former = figure->quality;

	if (reason)
		take_quality(figure, event->quality, reason);
	figure->quality = former > figure->quality ? former : figure->quality;
}

void figures_take_benchmark(struct figures *figures, struct figure *figure,
			    const struct benchmark_result *benchmark)
{
	const char *metric = figure->metric;
	const struct benchmark_event *event = find_event(benchmark, metric);

	figure->instructions = benchmark->instructions;
	figure->probe_cycles = benchmark->probe_cycles;
	if (event) {
		figure->value = event->value;
		figure->noise = event->noise;
		figure->quality = event->quality;
		rest_on(figures, figure, event);
		if (!strcmp(metric, "cycles"))
			figure->resolution =
				larger_of(benchmark->resolution_ns * benchmark->core_hz / 1e9, 0);
		else if (figure->quality != TARE_EXACT)
			figure->resolution = 1;
		return;
	}
	figure->noise = benchmark->noise;
	figure->core_hz = benchmark->core_hz;
	figure->is_unstable = benchmark->is_unstable;
	if (metric_is_time(metric)) {
		figure->value = strcmp(metric, "time") ? benchmark->cpu_ns : benchmark->real_ns;
		figure->resolution = larger_of(benchmark->resolution_ns, 0);
	}
	if (!strcmp(metric, "ipc")) {
		figure->value = benchmark->ipc;
		rest_on(figures, figure, find_event(benchmark, "instructions"));
		rest_on(figures, figure, find_event(benchmark, "cycles"));
	} else if (strcmp(metric, "cpu-time") != 0) {
		figure->real_ns = benchmark->real_ns;
		figure->cpu_ns = benchmark->cpu_ns;
		/* Of a body that keeps its CPU, the harness itself tells when that was taken. */
		figure->may_have_waited = benchmark->is_unstable || benchmark->waits;
	}
}

int figures_finish(struct figures *figures)
{
	foreach (figure, figures->list) {
		/* A tiny region may read below 0 once the markers' share is off. */
		if (figure->value < 0 && !figure->problem)
			figure->problem = "it is below 0";
		if (!is_number(figure->value) && !figure->problem)
			figure->problem = "it was not measured";
	}
	return figures->result.has_failed ? fail_out_of_memory() : 0;
}

bool figures_program_failed(const struct figures *figures)
{
	return figures->result.exit_status > 0 || figures->result.signal > 0;
}

void figures_free(struct figures *figures)
{
	result_free(&figures->result);
	map_clear(&figures->places);
	free(figures->list.items);
	*figures = (struct figures){ 0 };
}
