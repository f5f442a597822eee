/* Reads the JSON of `tare stat`, or of a library's report of regions. */
#include "formats.h"

#include "base/words.h"

/* TARE_NO_VALUE unless it is a whole number. Tools such as jq write large ones as reals. */
static int64_t count_of(const json_t *value)
{
	double real = json_is_real(value) ? json_real_value(value) : NO_NUMBER;

	if (json_is_integer(value))
		return json_integer_value(value);
	return __builtin_fabs(real) < 0x1p63 && real == (double)(int64_t)real ? (int64_t)real
									      : TARE_NO_VALUE;
}

static int64_t count_in(const json_t *object, const char *key)
{
	return count_of(json_object_get(object, key));
}

bool read_quality(uint32_t *quality, const json_t *object, const char *key)
{
	for (*quality = TARE_EXACT; *quality <= TARE_INVALID; ++*quality)
		if (words_equal(string_in(object, key), tare_quality_name(*quality)))
			return true;
	*quality = TARE_MEASURED;
	return !json_object_get(object, key);
}

static void read_spread(struct result *result, struct event_result *event, const json_t *object,
			enum spread_kind spread)
{
	const json_t *values = json_object_get(object, "values");

	event->min = count_in(object, "min");
	event->max = count_in(object, "max");
	if (spread == SPREAD_OVER_CALLS) {
		event->calls.median = count_in(object, "median");
		event->calls.p99 = count_in(object, "p99");
		read_quality(&event->calls.median_quality, object, "median_quality");
		read_quality(&event->calls.p99_quality, object, "p99_quality");
	} else if (spread == SPREAD_OVER_RUNS) {
		event->runs.stddev = number_in(object, "stddev");
		event->runs.values =
			result_allocate(result, json_array_size(values), sizeof(int64_t));
		event->runs.count = event->runs.values ? (uint32_t)json_array_size(values) : 0;
		for (uint32_t run = 0; run < event->runs.count; run++)
			event->runs.values[run] = count_of(json_array_get(values, run));
	}
}

/* From here on, false means that the file is damaged. */
static bool read_event(struct event_result *event, const json_t *object, bool is_strict)
{
	const json_t *value = json_object_get(object, "value");

	snprintf(event->name, sizeof(event->name), "%s", string_in(object, "name"));
	snprintf(event->reason, sizeof(event->reason), "%s", string_in(object, "reason"));
	event->value = count_of(value);
	if (!event->name[0] || !read_quality(&event->quality, object, "quality") ||
	    (is_strict && !(value && json_object_get(object, "quality"))) ||
	    (value && !json_is_null(value) && event->value == TARE_NO_VALUE))
		return false;
	if (event->value == TARE_NO_VALUE || event->quality == TARE_INVALID)
		event_invalidate(event, "%s", string_in(object, "reason"));
	return true;
}

static bool read_counts(struct result *result, struct counts *counts, const json_t *events,
			bool is_strict)
{
	const json_t *first = json_array_get(events, 0);

	if (!json_is_array(events) || json_array_size(events) > TARE_MAX_EVENTS)
		return false;
	if (json_object_get(first, "values"))
		counts->spread = SPREAD_OVER_RUNS;
	else if (json_object_get(first, "median"))
		counts->spread = SPREAD_OVER_CALLS;
	result_keep_counts(result, counts, NULL, json_array_size(events));
	for (size_t i = 0; i < counts->count; i++) {
		read_spread(result, &counts->items[i], json_array_get(events, i), counts->spread);
		if (!read_event(&counts->items[i], json_array_get(events, i), is_strict))
			return false;
	}
	return true;
}

static bool read_region(struct result *result, const json_t *object, bool is_strict)
{
	int64_t calls = count_in(object, "calls");
	int64_t unfinished_calls = count_in(object, "unfinished_calls");
	struct region_result region = {
		.name = result_keep_string(result, string_in(object, "name")),
		.backend = keep_member(result, object, "backend"),
		.calls = calls < 0 ? CALLS_UNKNOWN : (uint64_t)calls,
		.unfinished_calls = unfinished_calls < 0 ? 0 : (uint64_t)unfinished_calls,
		.is_per_cpu = json_is_true(json_object_get(object, "per_cpu")),
	};
	bool is_sound =
		read_counts(result, &region.counts, json_object_get(object, "events"), is_strict);

	result->has_failed = result->has_failed || !ARRAY_ADD(result->regions, region);
	return is_sound && (!is_strict || region.counts.count);
}

static void read_origin(struct result *result, const json_t *document)
{
	const json_t *words = json_object_get(document, "command");
	const char **command =
		json_is_array(words)
			? result_allocate(result, json_array_size(words) + 1, sizeof(char *))
			: NULL;

	for (size_t i = 0; command && i < json_array_size(words); i++)
		command[i] =
			result_keep_string(result, json_string_value(json_array_get(words, i)));
	result->command = command;
	result->backend = keep_member(result, document, "backend");
	result->cpu = keep_member(result, document, "cpu");
	result->host = keep_member(result, document, "host");
	result->cpu_level = keep_member(result, document, "cpu_level");
	result->rank = count_in(document, "rank");
	result->exit_status = count_in(document, "exit_status");
	result->signal = count_in(document, "signal");
	result->is_reproducible = json_is_true(json_object_get(document, "reproducible"));
}

int read_stat(struct result *result, const json_t *document, bool is_strict)
{
	const json_t *events = json_object_get(document, "events");
	const json_t *regions = json_object_get(document, "regions");
	const json_t *notes = json_object_get(document, "notes");

	result->is_of_regions = json_is_array(regions);
	if (!events && !result->is_of_regions)
		return fail(TARE_EINVAL, "'%s' has no events; save it again", result->file);

	bool is_sound = !events || read_counts(result, &result->totals, events, is_strict);
	for (size_t i = 0; is_sound && i < json_array_size(regions); i++)
		is_sound = read_region(result, json_array_get(regions, i), is_strict);
	if (!is_sound)
		return fail(TARE_EINVAL,
			    "'%s' is damaged: each event needs a name, a quality and a whole "
			    "number; run 'tare stat' again",
			    result->file);
	foreach (region, result->regions)
		if (is_strict && region->calls == CALLS_UNKNOWN)
			return fail(TARE_EINVAL,
				    "'%s' is damaged: region '%s' has no number of calls; run "
				    "'tare stat' again",
				    result->file, region->name);
	read_origin(result, document);
	for (size_t i = 0; i < json_array_size(notes); i++)
		if (json_is_string(json_array_get(notes, i)))
			notes_add(&result->notes, "%s",
				  json_string_value(json_array_get(notes, i)));
	return result->has_failed || result->notes.has_failed ? fail_out_of_memory() : 0;
}
