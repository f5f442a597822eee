/* Reads Google Benchmark's format, as it writes it and as `tare bench` does. */
#include "formats.h"

#include "base/words.h"

/* Student's 95% factor for five repetitions. It is too wide for more, and that is safe. */
#define AGGREGATE_REACH 2.78

static const char *run_name(const json_t *entry)
{
	const char *name = string_in(entry, "run_name");

	return *name ? name : string_in(entry, "name");
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* A fit of complexity is no time. Old releases tell it, and other aggregates, only by name. */
static bool is_skipped(const json_t *entry)
{
	static const char *const endings[] = { "_BigO", "_RMS", "_mean", "_median", "_stddev" };
	const char *type = string_in(entry, "run_type");
	size_t count = !*type ? ARRAY_COUNT(endings) : strcmp(type, "aggregate") ? 0 : 2;

	for (size_t i = 0; i < count; i++)
		if (ends_with(string_in(entry, "name"), endings[i]))
			return true;
	return false;
}

static const char *failure_of(const json_t *entry)
{
	bool has_failed = json_is_true(json_object_get(entry, "error_occurred"));
	const char *message = string_in(entry, has_failed ? "error_message" : "skip_message");

	if (!has_failed && !json_is_true(json_object_get(entry, "skipped")))
		return NULL;
	return *message ? message : "it failed or was skipped";
}

static double ns_per_unit(const json_t *entry)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	static const double scales[] = { 1, 1e3, 1e6, 1e9 };
	const char *unit = string_in(entry, "time_unit");

	for (size_t i = 0; i < ARRAY_COUNT(units); i++)
		if (words_equal(*unit ? unit : "ns", units[i]))
			return scales[i];
	return NO_NUMBER;
}

static double value_of(const json_t *entry, const char *metric)
{
	char capitals[EVENT_NAME_BYTES] = "";

	if (metric_is_time(metric))
		return number_in(entry, *metric == 't' ? "real_time" : "cpu_time") *
		       ns_per_unit(entry);
	if (json_object_get(entry, metric))
		return number_in(entry, metric);
	/* As --benchmark_perf_counters names them. */
	for (size_t i = 0; metric[i] && i + 1 < sizeof(capitals); i++)
		capitals[i] = (char)(metric[i] >= 'a' && metric[i] <= 'z' ? metric[i] - 'a' + 'A'
									  : metric[i]);
	return number_in(entry, capitals);
}

static const json_t *find_aggregate(const json_t *entries, const char *name)
{
	for (size_t i = 0; i < json_array_size(entries); i++)
		if (!strcmp(string_in(json_array_get(entries, i), "aggregate_name"), name))
			return json_array_get(entries, i);
	return NULL;
}

static struct timed_value timed_value_of(const json_t *entry, const char *metric)
{
	return (struct timed_value){ value_of(entry, metric), value_of(entry, "time"),
				     value_of(entry, "cpu-time") };
}

/* `tare bench` puts all that it knows on a benchmark's median. */
static void read_own_median(struct figures *figures, struct figure *figure, const json_t *median)
{
	const json_t *listed = json_object_get(median, "events"), *object;
	struct benchmark_event events[TARE_MAX_EVENTS + 2]; /* with cycles and instructions */
	struct benchmark_result benchmark = {
		.real_ns = value_of(median, "time"),
		.cpu_ns = value_of(median, "cpu-time"),
		.noise = number_in(median, "noise"),
		.resolution_ns = number_in(median, "resolution_ns"),
		.instructions = number_in(median, "instructions"),
		.ipc = number_in(median, "ipc"),
		.core_hz = number_in(median, "core_hz"),
		.probe_cycles = number_in(median, "probe_cycles"),
		.is_unstable = json_is_true(json_object_get(median, "unstable")),
		.waits = json_is_true(json_object_get(median, "waits")),
		.events = events,
	};

	while (benchmark.event_count < ARRAY_COUNT(events) &&
	       (object = json_array_get(listed, benchmark.event_count))) {
		struct benchmark_event *event = &events[benchmark.event_count++];

		snprintf(event->name, sizeof(event->name), "%s", string_in(object, "name"));
		snprintf(event->reason, sizeof(event->reason), "%s", string_in(object, "reason"));
		event->value = value_of(median, event->name);
		event->noise = number_in(object, "noise");
		read_quality(&event->quality, object, "quality");
	}
	figure->value = value_of(median, figure->metric);
	figures_take_benchmark(figures, figure, &benchmark);
}

static void read_aggregates(struct figure *figure, const json_t *entries)
{
	const json_t *centre = find_aggregate(entries, "median");

	centre = centre ? centre : find_aggregate(entries, "mean");
	figure->first = figure->last = timed_value_of(centre, figure->metric);
	figure->value = figure->first.value;
	figure->noise = AGGREGATE_REACH *
			value_of(find_aggregate(entries, "stddev"), figure->metric) /
			statistics_square_root(number_in(centre, "repetitions")) / figure->value;
}

static void read_repetitions(struct result *owner, struct figure *figure, const json_t *entries)
{
	double *values = result_allocate(owner, json_array_size(entries), sizeof(*values));
	const char *failure = NULL;
	uint32_t count = 0;

	for (size_t i = 0; values && i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (failure_of(entry))
			failure = failure_of(entry);
		if (failure_of(entry) || !strcmp(string_in(entry, "run_type"), "aggregate") ||
		    !is_number(values[count] = value_of(entry, figure->metric)))
			continue;
		figure->last = timed_value_of(entry, figure->metric);
		if (!count++)
			figure->first = figure->last;
	}
	if (count)
		figure_take_median(figure, values, count);
	else if (failure)
		figure->problem = result_keep_string(owner, failure);
	else
		read_aggregates(figure, entries);
}

static void read_google_run(struct result *owner, struct figure *figure, const json_t *entries)
{
	struct figure cpu = { .metric = "cpu-time", .value = NO_NUMBER };

	read_repetitions(owner, figure, entries);
	figure->is_counter = !metric_is_time(figure->metric);
	if (strcmp(figure->metric, "time") != 0)
		return;
	read_repetitions(owner, &cpu, entries);
	figure->real_ns = figure->value;
	figure->cpu_ns = cpu.value;
	/* One that is timed by hand, or by the real time, does its work outside its thread. */
	figure->may_have_waited =
		!strstr(figure->owner, "/real_time") && !strstr(figure->owner, "/manual_time");
}

static void read_run(struct figures *figures, const char *name, const json_t *entries)
{
	const json_t *median =
		figures->tool == TOOL_BENCH ? find_aggregate(entries, "median") : NULL;
	struct figure *figure;

	for (uint32_t i = 0; (figure = figures_add_metric(figures, name, i)); i++) {
		if (median)
			read_own_median(figures, figure, median);
		else
			read_google_run(&figures->result, figure, entries);
	}
}

/* Adds each entry to the array of its run, under its name. Jansson keeps those in their order. */
static int group(const char *label, const json_t *entries, json_t *runs)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		json_t *run = json_object_get(runs, run_name(entry));

		if (!*run_name(entry))
			return fail(TARE_EINVAL,
				    "benchmark %zu in '%s' has no name; save the file again", i + 1,
				    label);
		if (is_skipped(entry))
			continue;
		if (!run && json_object_set_new(runs, run_name(entry), run = json_array()))
			return fail_out_of_memory();
		if (json_array_append(run, entry))
			return fail_out_of_memory();
	}
	return 0;
}

static void read_context(struct figures *figures, const json_t *context)
{
	figures->result.cpu = keep_member(&figures->result, context, "cpu");
	figures->result.backend = keep_member(&figures->result, context, "backend");
	figures->host_name = keep_member(&figures->result, context, "host_name");
	figures->cpu_count = number_in(context, "num_cpus");
	figures->cpu_mhz = number_in(context, "mhz_per_cpu");
}

int read_benchmarks(struct figures *figures, const json_t *document)
{
	const json_t *entries = json_object_get(document, "benchmarks");
	const char *label = figures->result.file;

	if (!json_is_array(entries))
		return fail(TARE_EINVAL, "'%s' has no list of benchmarks; save it again", label);

	json_t *runs = json_object(), *run;
	const char *name;
	int error = group(label, entries, runs);
	if (!error)
		error = group(label, json_object_get(document, "failures"), runs);
	read_context(figures, json_object_get(document, "context"));
	json_object_foreach (runs, name, run)
		read_run(figures, name, run);
	json_decref(runs);
	return error;
}
