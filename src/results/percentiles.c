/* Turns merged histograms into each event's quality, minimum, median, p99 and maximum. */
#include "results.h"

#include <stdio.h>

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

/* The value at this position, from 0, among the calls in rising order. */
static int64_t value_at(const struct event_result *event, uint64_t position, uint32_t *quality)
{
	for (size_t i = 0; i < event->buckets.count; i++) {
		const struct bucket *bucket = &event->buckets.items[i];
		bool is_exact;

		if (position >= bucket->count) {
			position -= bucket->count;
			continue;
		}

		int64_t value = value_in(bucket, position, &is_exact);
		*quality = is_exact ? event->quality : TARE_ESTIMATED;
		return value;
	}
	*quality = TARE_INVALID;
	return TARE_NO_VALUE;
}

static uint64_t count_values(const struct event_result *event)
{
	uint64_t count = 0;

	for (size_t i = 0; i < event->buckets.count; i++)
		count += event->buckets.items[i].count;
	return count;
}

static void finish_event(struct event_result *event, const struct region_result *region)
{
	uint64_t count = count_values(event);
	uint32_t end_quality;

	if (region->unfinished_calls)
		event->flaw =
			flaw_worse(event->flaw, region->calls ? FLAW_UNFINISHED : FLAW_NEVER_ENDED);
	if (!count || !region->calls)
		event->flaw = flaw_worse(event->flaw, FLAW_NO_CALLS);
	event->quality = flaw_quality(event->flaw, event->quality);
	flaw_describe(event->flaw, region->flaw_address, event->reason);
	if (event->quality == TARE_INVALID) {
		event->value = event->min = event->median = event->p99 = event->max = TARE_NO_VALUE;
		event->median_quality = event->p99_quality = TARE_INVALID;
		return;
	}
	/* By nearest rank, so that each is a value that some call really had. */
	event->min = value_at(event, 0, &end_quality);
	event->median = value_at(event, (count - 1) / 2, &event->median_quality);
	event->p99 = value_at(event, count - count / 100 - 1, &event->p99_quality);
	event->max = value_at(event, count - 1, &end_quality);
}

void report_finish(struct report *report)
{
	for (struct region_result *region = report->regions; region; region = region->next) {
		if (!region->name[0])
			snprintf(region->name, sizeof(region->name), "%s", UNNAMED_REGION);
		for (uint32_t i = 0; i < region->event_count; i++)
			finish_event(&region->events[i], region);
	}
}
