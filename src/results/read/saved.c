/* Tells the kinds of saved result apart, and reads those of `tare stat`. */
#include "saved.h"

#include "base/array.h"
#include "bench/report/report.h"
#include "results/write/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAT_FORMAT_VERSION 1

const struct json_reader saved_reader = {
	"give the JSON of 'tare bench', 'tare stat', Google Benchmark or hyperfine, or "
	"LIBRARY:FUNCTION",
	JSON_DECODE_INT_AS_REAL,
};

double saved_number(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return json_is_number(member) ? json_number_value(member) : NO_NUMBER;
}

const struct figure *saved_find(const struct saved *saved, const char *name)
{
	const json_t *place = json_object_get(saved->places, name);

	return place ? &saved->figures[json_integer_value(place)] : NULL;
}

/* Names that repeat are paired in their order, whatever else comes before them. */
static void number_repeat(struct saved *saved, struct text *name)
{
	json_int_t earlier = json_integer_value(json_object_get(saved->repeats, name->data));
	json_int_t number = earlier ? earlier + 1 : 2;

	name->has_failed |= json_object_set_new(saved->repeats, name->data, json_integer(number));
	text_printf(name, " #%lld", (long long)number);
}

struct figure *saved_add(struct saved *saved, const char *owner, const char *metric,
			 bool names_metric)
{
	struct text name = { 0 };

	text_printf(&name, "%s%s%s", owner, *owner && names_metric ? "/" : "",
		    names_metric ? metric : "");
	while (!name.has_failed && saved_find(saved, name.data))
		number_repeat(saved, &name);
	if (name.has_failed ||
	    !array_reserve(&saved->figures, &saved->capacity, saved->count + 1,
			   sizeof(struct figure)) ||
	    json_object_set_new(saved->places, name.data, json_integer((json_int_t)saved->count))) {
		text_free(&name);
		return NULL;
	}
	saved->figures[saved->count] = (struct figure){ .name = name.data,
							.owner = owner,
							.metric = metric,
							.calls = NO_NUMBER,
							.value = NO_NUMBER,
							.noise = NO_NUMBER,
							.quality = TARE_MEASURED,
							.real_ns = NO_NUMBER,
							.cpu_ns = NO_NUMBER,
							.instructions = NO_NUMBER,
							.core_hz = NO_NUMBER,
							.probe_cycles = NO_NUMBER };
	return &saved->figures[saved->count++];
}

struct figure *saved_add_metric(struct saved *saved, const char *owner,
				const struct metrics *metrics, uint32_t index)
{
	return saved_add(saved, owner, metrics->count ? metrics->names[index] : "time",
			 metrics->count > 1);
}

bool saved_has_failed(const struct saved *saved)
{
	return saved_number(saved->document, "exit_status") > 0 ||
	       saved_number(saved->document, "signal") > 0;
}

/* A count is of user mode unless its name says otherwise. */
static bool is_in_user_mode(const char *longer, const char *name)
{
	char spelt[METRIC_BYTES + 2];

	snprintf(spelt, sizeof(spelt), "%s:u", name);
	return words_equal(longer, spelt);
}

const json_t *saved_find_event(const json_t *events, const char *name)
{
	const json_t *event, *alike = NULL;

	for (size_t i = 0; (event = json_array_get(events, i)); i++) {
		const char *own = document_member(event, "name");

		if (words_equal(own, name))
			return event;
		if (is_in_user_mode(own, name) || is_in_user_mode(name, own))
			alike = event;
	}
	return alike;
}

void saved_read_event(struct figure *figure, const json_t *event)
{
	const char *reason = document_member(event, "reason");

	for (uint32_t quality = TARE_EXACT; quality <= TARE_INVALID; quality++)
		if (words_equal(document_member(event, "quality"), tare_quality_name(quality)))
			figure->quality = quality;
	if (figure->quality == TARE_INVALID)
		figure->value = NO_NUMBER;
	if (!is_number(figure->value) && *reason)
		figure->problem = reason;
	if (figure->quality == TARE_ESTIMATED && !row_estimate_is_bounded(reason))
		figure->doubt = *reason ? reason : "the file does not say why";
}

void saved_take_median(struct figure *figure, double *values, uint32_t count)
{
	double low, high;

	if (!count)
		return;
	figure->value = statistics_median(values, count);
	statistics_interval(values, count, CONFIDENCE_95, &low, &high);
	figure->noise = larger_of(high - figure->value, figure->value - low) / figure->value;
}

int saved_read_runs(struct figure *figure, const json_t *runs)
{
	double *values = calloc(json_array_size(runs) + 1, sizeof(*values));
	uint32_t count = 0;

	if (!values)
		return fail_out_of_memory();
	for (size_t i = 0; i < json_array_size(runs); i++)
		if (json_is_number(json_array_get(runs, i)))
			values[count++] = json_number_value(json_array_get(runs, i));
	saved_take_median(figure, values, count);
	free(values);
	return 0;
}

static int read_count(struct saved *saved, const char *owner, const char *metric,
		      const json_t *events, const json_t *event)
{
	struct figure *figure = saved_add(saved, owner, metric, true);

	if (!figure)
		return fail_out_of_memory();
	figure->value = saved_number(event, "value");
	figure->has_failed = saved_has_failed(saved);
	saved_read_event(figure, event);

	/* Under -r, each run's value is there. */
	int error = is_number(figure->value)
			    ? saved_read_runs(figure, json_object_get(event, "values"))
			    : 0;
	if (!strcmp(metric, "time")) {
		figure->may_have_waited = true;
		figure->real_ns = figure->value;
		figure->cpu_ns = saved_number(saved_find_event(events, "task-clock"), "value");
	}
	return error;
}

static int read_counts(struct saved *saved, const char *owner, const json_t *events,
		       const struct metrics *metrics)
{
	int error = 0;

	for (uint32_t i = 0; i < metrics->count && !error; i++)
		error = read_count(saved, owner, metrics->names[i], events,
				   saved_find_event(events, metrics->names[i]));
	for (size_t i = 0; !metrics->count && i < json_array_size(events) && !error; i++) {
		const json_t *event = json_array_get(events, i);

		if (*document_member(event, "name"))
			error = read_count(saved, owner, document_member(event, "name"), events,
					   event);
	}
	return error;
}

/* With regions, the program's own totals were not counted. */
static int read_stat(struct saved *saved, const struct metrics *metrics)
{
	const json_t *regions = json_object_get(saved->document, "regions");
	const json_t *events = json_object_get(saved->document, "events");
	int error = 0;

	if (!json_is_array(regions) && !json_is_array(events))
		return fail(TARE_EINVAL, "'%s' has no events; save it again", saved->label);
	if (!json_is_array(regions))
		return read_counts(saved, "", events, metrics);
	for (size_t i = 0; i < json_array_size(regions) && !error; i++) {
		const json_t *region = json_array_get(regions, i);
		size_t first = saved->count;

		error = read_counts(saved, document_member(region, "name"),
				    json_object_get(region, "events"), metrics);
		while (first < saved->count)
			saved->figures[first++].calls = saved_number(region, "calls");
	}
	return error;
}

static int find_kind(struct saved *saved)
{
	const char *format = document_member(saved->document, "format");
	double version = saved_number(saved->document, "version");
	int newest = STAT_FORMAT_VERSION;

	if (!*format && json_is_array(json_object_get(saved->document, "benchmarks"))) {
		saved->kind = SAVED_GOOGLE;
		return 0;
	}
	if (!*format &&
	    *document_member(json_array_get(json_object_get(saved->document, "results"), 0),
			     "command")) {
		saved->kind = SAVED_HYPERFINE;
		return 0;
	}
	if (!strcmp(format, BENCH_FORMAT_NAME)) {
		saved->kind = SAVED_BENCH;
		newest = BENCH_FORMAT_VERSION;
	} else if (!strcmp(format, "tare-stat") || !strcmp(format, "tare-regions")) {
		saved->kind = SAVED_STAT;
	} else {
		return fail(
			TARE_EINVAL,
			"'%s' is not a result that can be compared (its format is '%s'); give the "
			"JSON of 'tare bench', 'tare stat', Google Benchmark or hyperfine",
			saved->label, *format ? format : "unknown");
	}
	if (!(version >= 1))
		return fail(TARE_EINVAL, "'%s' has no valid version; save it again", saved->label);
	if (version > newest)
		return fail(TARE_ENOTSUP,
			    "'%s' is from a newer tare: it has version %g, and this one reads up "
			    "to %d; upgrade tare",
			    saved->label, version, newest);
	return 0;
}

int saved_load(struct saved *saved, json_t *document, const char *label,
	       const struct metrics *metrics)
{
	static int (*const readers[])(struct saved *, const struct metrics *) = {
		[SAVED_BENCH] = saved_read_benchmarks,
		[SAVED_GOOGLE] = saved_read_benchmarks,
		[SAVED_HYPERFINE] = saved_read_hyperfine,
		[SAVED_STAT] = read_stat,
	};

	*saved = (struct saved){ .label = label,
				 .document = document,
				 .places = json_object(),
				 .repeats = json_object() };

	int error = saved->places && saved->repeats ? find_kind(saved) : fail_out_of_memory();
	if (!error)
		error = readers[saved->kind](saved, metrics);
	for (size_t i = 0; i < saved->count; i++) {
		struct figure *figure = &saved->figures[i];

		/* A tiny region may read below 0 once the markers' share is off. */
		if (figure->value < 0 && !figure->problem)
			figure->problem = "it is below 0";
		if (!is_number(figure->value) && !figure->problem)
			figure->problem = "it was not measured";
	}
	return error;
}

void saved_free(struct saved *saved)
{
	for (size_t i = 0; i < saved->count; i++)
		free(saved->figures[i].name);
	free(saved->figures);
	json_decref(saved->places);
	json_decref(saved->repeats);
	json_decref(saved->document);
	*saved = (struct saved){ 0 };
}
