/* Reads Google Benchmark's format, as it writes it and as `tare bench` does. */
#include "saved.h"

#include "results/write/document.h"

#include <stdlib.h>
#include <string.h>

/* Student's 95% factor for five repetitions. It is too wide for more, and that is safe. */
#define AGGREGATE_REACH 2.78

static const char *run_name(const json_t *entry)
{
	const char *name = document_member(entry, "run_name");

	return *name ? name : document_member(entry, "name");
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* A fit of complexity is no time. Old releases tell it, and other aggregates, only by name. */
static bool is_skipped(const json_t *entry)
{
	static const char *const endings[] = { "_BigO", "_RMS", "_mean", "_median", "_stddev" };
	const char *type = document_member(entry, "run_type");
	size_t count = !*type ? ARRAY_COUNT(endings) : strcmp(type, "aggregate") ? 0 : 2;

	for (size_t i = 0; i < count; i++)
		if (ends_with(document_member(entry, "name"), endings[i]))
			return true;
	return false;
}

static const char *failure_of(const json_t *entry)
{
	bool has_failed = json_is_true(json_object_get(entry, "error_occurred"));
	const char *message = document_member(entry, has_failed ? "error_message" : "skip_message");

	if (!has_failed && !json_is_true(json_object_get(entry, "skipped")))
		return NULL;
	return *message ? message : "it failed or was skipped";
}

static double ns_per_unit(const json_t *entry)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	static const double scales[] = { 1, 1e3, 1e6, 1e9 };
	const char *unit = document_member(entry, "time_unit");

	for (size_t i = 0; i < ARRAY_COUNT(units); i++)
		if (words_equal(*unit ? unit : "ns", units[i]))
			return scales[i];
	return NO_NUMBER;
}

static bool is_time(const char *metric)
{
	return !strcmp(metric, "time") || !strcmp(metric, "cpu-time");
}

static double value_of(const json_t *entry, const char *metric)
{
	char capitals[METRIC_BYTES] = "";

	if (is_time(metric))
		return saved_number(entry, *metric == 't' ? "real_time" : "cpu_time") *
		       ns_per_unit(entry);
	if (json_object_get(entry, metric))
		return saved_number(entry, metric);
	/* As --benchmark_perf_counters names them. */
	for (size_t i = 0; metric[i]; i++)
		capitals[i] = (char)(metric[i] >= 'a' && metric[i] <= 'z' ? metric[i] - 'a' + 'A'
									  : metric[i]);
	return saved_number(entry, capitals);
}

static const json_t *find_aggregate(const json_t *entries, const char *name)
{
	for (size_t i = 0; i < json_array_size(entries); i++)
		if (!strcmp(document_member(json_array_get(entries, i), "aggregate_name"), name))
			return json_array_get(entries, i);
	return NULL;
}

static struct timed_value timed_value_of(const json_t *entry, const char *metric)
{
	return (struct timed_value){ value_of(entry, metric), value_of(entry, "time"),
				     value_of(entry, "cpu-time") };
}

static void read_own_event(struct figure *figure, const json_t *median, const json_t *event)
{
	figure->value = value_of(median, document_member(event, "name"));
	figure->noise = saved_number(event, "noise");
	saved_read_event(figure, event);
	if (!strcmp(figure->metric, "cycles"))
		figure->resolution = larger_of(saved_number(median, "resolution_ns") *
						       saved_number(median, "core_hz") / 1e9,
					       0);
	else if (figure->quality != TARE_EXACT)
		figure->resolution = 1;
}

/* It is no better than the two counts that it is made of. */
static void read_own_ipc(struct figure *figure, const json_t *events)
{
	saved_read_event(figure, saved_find_event(events, "instructions"));

	uint32_t of_instructions = figure->quality;
	saved_read_event(figure, saved_find_event(events, "cycles"));
	figure->quality = of_instructions > figure->quality ? of_instructions : figure->quality;
}

static void read_own_median(struct figure *figure, const json_t *median)
{
	const json_t *events = json_object_get(median, "events");
	const json_t *event = saved_find_event(events, figure->metric);

	figure->instructions = saved_number(median, "instructions");
	figure->probe_cycles = saved_number(median, "probe_cycles");
	if (event) {
		read_own_event(figure, median, event);
		return;
	}
	figure->value = value_of(median, figure->metric);
	figure->noise = saved_number(median, "noise");
	figure->core_hz = saved_number(median, "core_hz");
	figure->is_unstable = json_is_true(json_object_get(median, "unstable"));
	if (is_time(figure->metric))
		figure->resolution = larger_of(saved_number(median, "resolution_ns"), 0);
	if (!strcmp(figure->metric, "ipc")) {
		read_own_ipc(figure, events);
	} else if (strcmp(figure->metric, "cpu-time") != 0) {
		figure->real_ns = value_of(median, "time");
		figure->cpu_ns = value_of(median, "cpu-time");
		/* Of a body that keeps its CPU, the harness itself tells when that was taken. */
		figure->may_have_waited =
			figure->is_unstable || json_is_true(json_object_get(median, "waits"));
	}
}

static void read_aggregates(struct figure *figure, const json_t *entries)
{
	const json_t *centre = find_aggregate(entries, "median");

	centre = centre ? centre : find_aggregate(entries, "mean");
	figure->first = figure->last = timed_value_of(centre, figure->metric);
	figure->value = figure->first.value;
	figure->noise = AGGREGATE_REACH *
			value_of(find_aggregate(entries, "stddev"), figure->metric) /
			statistics_square_root(saved_number(centre, "repetitions")) / figure->value;
}

static bool is_repetition(const json_t *entry)
{
	return !failure_of(entry) && strcmp(document_member(entry, "run_type"), "aggregate") != 0;
}

static int read_repetitions(struct figure *figure, const json_t *entries)
{
	double *values = calloc(json_array_size(entries), sizeof(*values));
	const char *failure = NULL;
	uint32_t count = 0;

	if (!values)
		return fail_out_of_memory();
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (failure_of(entry))
			failure = failure_of(entry);
		if (!is_repetition(entry) ||
		    !is_number(values[count] = value_of(entry, figure->metric)))
			continue;
		figure->last = timed_value_of(entry, figure->metric);
		if (!count++)
			figure->first = figure->last;
	}
	if (count)
		saved_take_median(figure, values, count);
	else if (failure)
		figure->problem = failure;
	else
		read_aggregates(figure, entries);
	free(values);
	return 0;
}

/* A benchmark that is timed by hand, or by the real time, does its work outside its thread. */
static bool is_timed_in_thread(const char *name)
{
	return !strstr(name, "/real_time") && !strstr(name, "/manual_time");
}

static int read_google_run(struct figure *figure, const json_t *entries)
{
	struct figure cpu = { .metric = "cpu-time", .value = NO_NUMBER };
	int error = read_repetitions(figure, entries);

	figure->is_counter = !is_time(figure->metric);
	if (error || strcmp(figure->metric, "time") != 0)
		return error;
	error = read_repetitions(&cpu, entries);
	figure->real_ns = figure->value;
	figure->cpu_ns = cpu.value;
	figure->may_have_waited = is_timed_in_thread(figure->owner);
	return error;
}

static int read_run(struct saved *saved, const json_t *entries, const struct metrics *metrics)
{
	const json_t *median =
		saved->kind == SAVED_BENCH ? find_aggregate(entries, "median") : NULL;
	int error = 0;

	for (uint32_t i = 0; (!i || i < metrics->count) && !error; i++) {
		struct figure *figure =
			saved_add_metric(saved, run_name(json_array_get(entries, 0)), metrics, i);

		if (!figure)
			return fail_out_of_memory();
		if (median)
			read_own_median(figure, median);
		else
			error = read_google_run(figure, entries);
	}
	return error;
}

/* Adds each entry to the array of its run, which is both in the list and under its name. */
static int group(const struct saved *saved, const json_t *entries, json_t *runs, json_t *by_name)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		json_t *run = json_object_get(by_name, run_name(entry));

		if (!*run_name(entry))
			return fail(TARE_EINVAL,
				    "benchmark %zu in '%s' has no name; save the file again", i + 1,
				    saved->label);
		if (is_skipped(entry))
			continue;
		if (!run && (json_object_set_new(by_name, run_name(entry), run = json_array()) ||
			     json_array_append(runs, run)))
			return fail_out_of_memory();
		if (json_array_append(run, entry))
			return fail_out_of_memory();
	}
	return 0;
}

int saved_read_benchmarks(struct saved *saved, const struct metrics *metrics)
{
	const json_t *entries = json_object_get(saved->document, "benchmarks");

	if (!json_is_array(entries))
		return fail(TARE_EINVAL, "'%s' has no list of benchmarks; save it again",
			    saved->label);

	json_t *runs = json_array(), *by_name = json_object();
	int error = group(saved, entries, runs, by_name);
	if (!error)
		error = group(saved, json_object_get(saved->document, "failures"), runs, by_name);
	for (size_t i = 0; i < json_array_size(runs) && !error; i++)
		error = read_run(saved, json_array_get(runs, i), metrics);
	json_decref(runs);
	json_decref(by_name);
	return error;
}
