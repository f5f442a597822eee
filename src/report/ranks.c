/* Sums the events of many files, and tells how evenly they are spread over them. */
#include "report/views/views.h"
#include "results/write/write.h"

void ranks_add_events(json_t *object, const struct event_result *events, uint32_t count)
{
	struct result result = EMPTY_RESULT;
	struct text text = { 0 };
	struct json json = { .text = &text };
	json_t *whole = NULL;

	result.totals = (struct counts){ (struct event_result *)events, count, SPREAD_NONE };
	json_open_object(&json, NULL);
	result_write_json_summary(&json, &result);
	json_close(&json);
	if (memory_note(!text.has_failed))
		document_parse(&whole, text.data, text.length, 0, NULL);
	json_object_set(object, "events", json_object_get(whole, "events"));
	json_object_set(object, "ratios", json_object_get(whole, "ratios"));
	json_decref(whole);
	text_free(&text);
}

static void set_spread(json_t *object, json_t *min, double mean, json_t *max, size_t min_rank,
		       size_t max_rank)
{
	json_object_set_new(object, "min", min);
	json_object_set_new(object, "mean", json_real(mean));
	json_object_set_new(object, "max", max);
	set_count(object, "min_at", min_rank);
	set_count(object, "max_at", max_rank);
}

void ranks_add_spread(json_t *object, const struct spread *spread, size_t rank_count)
{
	set_spread(object, json_integer((json_int_t)spread->min),
		   (double)spread->sum / (double)rank_count, json_integer((json_int_t)spread->max),
		   spread->min_rank, spread->max_rank);
}

json_t *find_named(const json_t *array, const char *name)
{
	json_t *item;
	size_t i;

	json_array_foreach (array, i, item)
		if (!strcmp(document_member(item, "name"), name))
			return item;
	return NULL;
}

uint32_t ranks_quality_of(const json_t *event)
{
	uint32_t quality = 0;

	while (quality < TARE_INVALID &&
	       strcmp(tare_quality_name(quality), document_member(event, "quality")) != 0)
		quality++;
	return json_is_integer(json_object_get(event, "value")) ? quality : TARE_INVALID;
}

/* Unlike a cost, a measured value may be negative. */
struct signed_spread {
	int64_t min, max;
	size_t min_rank, max_rank;
};

static void spoil(struct event_result *sum, const json_t *rank, const char *reason)
{
	if (sum->quality != TARE_INVALID)
		snprintf(sum->reason, sizeof(sum->reason), "in '%s': %s",
			 document_member(rank, "file"), reason);
	sum->quality = TARE_INVALID;
	sum->value = TARE_NO_VALUE;
}

/* `holders` has what holds the events in each rank, or null for a region that it never entered. */
static void sum_event(struct event_result *sum, struct signed_spread *spread, const char *name,
		      const json_t *ranks, const json_t *holders)
{
	json_t *holder;
	size_t i;

	snprintf(sum->name, sizeof(sum->name), "%s", name);
	json_array_foreach (holders, i, holder) {
		const json_t *event = find_named(json_object_get(holder, "events"), name);
		uint32_t quality = json_is_null(holder) ? TARE_EXACT : ranks_quality_of(event);
		int64_t value = count_in(event, "value");

		if (quality == TARE_INVALID)
			spoil(sum, json_array_get(ranks, i),
			      event ? document_member(event, "reason") : "it was not asked for");
		if (sum->quality == TARE_INVALID)
			return;
		if (quality > sum->quality)
			snprintf(sum->reason, sizeof(sum->reason), "%s",
				 document_member(event, "reason"));
		sum->quality = quality > sum->quality ? quality : sum->quality;
		if (__builtin_add_overflow(sum->value, value, &sum->value))
			spoil(sum, json_array_get(ranks, i), "the sum is too large");
		if (!i || value < spread->min)
			*spread = (struct signed_spread){ value, i ? spread->max : value, i,
							  spread->max_rank };
		if (value > spread->max)
			*spread = (struct signed_spread){ spread->min, value, spread->min_rank, i };
	}
}

static void merge_events(json_t *merged, const json_t *ranks, const json_t *holders)
{
	struct event_result sums[TARE_MAX_EVENTS] = { 0 };
	struct signed_spread spreads[TARE_MAX_EVENTS] = { 0 };
	json_t *seen = json_object(), *holder, *event;
	uint32_t count = 0;
	size_t i, k;

	json_array_foreach (holders, i, holder) {
		json_array_foreach (json_object_get(holder, "events"), k, event) {
			const char *name = document_member(event, "name");

			if (count == TARE_MAX_EVENTS || json_object_get(seen, name))
				continue;
			json_object_set_new(seen, name, json_true());
			sum_event(&sums[count], &spreads[count], name, ranks, holders);
			count++;
		}
	}
	json_decref(seen);
	ranks_add_events(merged, sums, count);
	json_array_foreach (json_object_get(merged, "events"), i, event) {
		if (sums[i].quality != TARE_INVALID)
			set_spread(event, json_integer(spreads[i].min),
				   (double)sums[i].value / (double)json_array_size(ranks),
				   json_integer(spreads[i].max), spreads[i].min_rank,
				   spreads[i].max_rank);
		else
			json_object_update_new(event,
					       json_pack("{s:n, s:n, s:n}", "min", "mean", "max"));
	}
}

/* For each name, an array with that region in each rank. */
static json_t *gather_regions(const json_t *ranks)
{
	json_t *by_name = json_object(), *rank, *region;
	size_t i, k;

	json_array_foreach (ranks, i, rank) {
		json_array_foreach (json_object_get(rank, "regions"), k, region) {
			struct text key = { 0 };

			/* One name may be listed twice, with other events. */
			text_add(&key, document_member(region, "name"));
			while (!key.has_failed && json_is_object(json_array_get(
							  json_object_get(by_name, key.data), i)))
				text_add(&key, "\n");
			if (memory_note(!key.has_failed) && !json_object_get(by_name, key.data)) {
				json_t *holders = json_array();

				for (size_t left = json_array_size(ranks); left; left--)
					json_array_append_new(holders, json_null());
				json_object_set_new(by_name, key.data, holders);
			}
			json_array_set(json_object_get(by_name, key.data), i, region);
			text_free(&key);
		}
	}
	return by_name;
}

static json_t *merge_regions(const json_t *ranks)
{
	json_t *by_name = gather_regions(ranks), *regions = json_array(), *holders, *holder;
	const char *key;
	size_t i;

	json_object_foreach (by_name, key, holders) {
		json_t *region = json_object();

		json_array_foreach (holders, i, holder) {
			if (json_is_null(holder))
				continue;
			set_string(region, "name", document_member(holder, "name"));
			add_count(region, "calls", (uint64_t)count_in(holder, "calls"));
		}
		merge_events(region, ranks, holders);
		json_array_append_new(regions, region);
	}
	json_decref(by_name);
	return regions;
}

void ranks_merge(json_t *document, json_t *ranks)
{
	static const char *const shared[] = { "backend", "command", "exit_status", "signal" };
	json_t *first = json_array_get(ranks, 0), *rank;
	bool is_whole = true, has_regions = false;
	size_t i;

	if (json_array_size(ranks) == 1) {
		json_object_update(document, first);
		return;
	}
	for (size_t k = 0; k < ARRAY_COUNT(shared); k++) {
		json_t *value = json_object_get(first, shared[k]);

		json_array_foreach (ranks, i, rank)
			if (!json_equal(value, json_object_get(rank, shared[k])))
				value = json_null();
		json_object_set(document, shared[k], value);
	}
	json_array_foreach (ranks, i, rank) {
		is_whole &= json_is_true(json_object_get(rank, "is_whole"));
		has_regions |= json_is_array(json_object_get(rank, "regions"));
	}
	json_object_set_new(document, "is_whole", json_boolean(is_whole));
	merge_events(document, ranks, ranks);
	if (has_regions)
		json_object_set_new(document, "regions", merge_regions(ranks));
	json_object_set(document, "ranks", ranks);
}
