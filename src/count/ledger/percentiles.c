/* Turns merged histograms into each event's quality, minimum, median, p99 and maximum. */
#include "sum.h"

#include "count/backends/backends.h"

/* Takes the bucket's values to be evenly spread. Its first and last are known exactly. */
static int64_t value_in(const struct bucket *bucket, uint64_t position, bool *is_exact)
{
	uint64_t width = (uint64_t)bucket->max - (uint64_t)bucket->min;
	uint64_t last = bucket->count - 1;

	*is_exact = !width || position == 0 || position == last;
	if (position == last)
		return bucket->max;
	/* Small enough that the product below cannot overflow. */
	for (; last > UINT32_MAX; last /= 2)
		position /= 2;
	return (int64_t)((uint64_t)bucket->min + width / last * position +
			 width % last * position / last);
}

/* The value at this position, from 0, among the calls in rising order. May lower `quality`. */
static int64_t value_at(const struct event_sum *event, uint64_t position, uint32_t *quality)
{
	for (size_t i = 0; i < event->buckets.count; i++) {
		const struct bucket *bucket = &event->buckets.items[i];
		bool is_exact;

		if (position >= bucket->count) {
			position -= bucket->count;
			continue;
		}

		int64_t value = value_in(bucket, position, &is_exact);
		*quality = is_exact ? *quality : TARE_ESTIMATED;
		return value;
	}
	*quality = TARE_INVALID;
	return TARE_NO_VALUE;
}

static void finish_event(struct event_result *event, const struct event_sum *sum,
			 const struct region_sum *region)
{
	uint32_t flaw = sum->flaw, end_quality = TARE_EXACT;
	uint64_t count = 0;

	foreach (bucket, sum->buckets)
		count += bucket->count;
	if (region->unfinished_calls)
		flaw = flaw_worse(flaw, region->calls ? FLAW_UNFINISHED : FLAW_NEVER_ENDED);
	if (!count || !region->calls)
		flaw = flaw_worse(flaw, FLAW_NO_CALLS);
	memcpy(event->name, sum->name, sizeof(event->name));
	flaw_describe(flaw, region->flaw_address, event->reason);
	event->quality = flaw_quality(flaw, sum->quality);
	event->calls.median_quality = event->calls.p99_quality = event->quality;
	event->value = event->min = event->calls.median = event->calls.p99 = event->max =
		TARE_NO_VALUE;
	if (event->quality == TARE_INVALID)
		return;
	event->value = sum->total;
	/* By nearest rank, so that each is a value that some call really had. */
	event->min = value_at(sum, 0, &end_quality);
	event->calls.median = value_at(sum, (count - 1) / 2, &event->calls.median_quality);
	event->calls.p99 = value_at(sum, count - count / 100 - 1, &event->calls.p99_quality);
	event->max = value_at(sum, count - 1, &end_quality);
}

static bool add_region(struct result *result, const struct region_sum *sum)
{
	const struct backend *backend = backend_find(sum->backend);
	struct region_result region = {
		result_keep_string(result, sum->name[0] ? sum->name : UNNAMED_REGION),
		result_keep_string(result, sum->backend),
		sum->calls,
		sum->unfinished_calls,
		{ .spread = SPREAD_OVER_CALLS },
		backend && backend->is_per_cpu,
	};

	result_keep_counts(result, &region.counts, NULL, sum->event_count);
	for (size_t i = 0; i < region.counts.count; i++)
		finish_event(&region.counts.items[i], &sum->events[i], sum);
	return !result->has_failed && ARRAY_ADD(result->regions, region);
}

int ledger_sum_finish(struct ledger_sum *sum, struct result *result)
{
	const struct region_sum *region = sum->regions;

	while (region && add_region(result, region))
		region = region->next;

	int error = region ? fail_out_of_memory() : 0;
	result->is_of_regions = true;
	ledger_sum_free(sum);
	return error;
}
