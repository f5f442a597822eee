#include "sum.h"

#include <stdlib.h>
#include <string.h>

#define FAIL_DAMAGED()                                                                             \
	fail(TARE_EINVAL, "the regions' results are damaged; look for a stray write in the "       \
			  "program")

static bool is_alike(const struct region_sum *region, const struct tally *tally)
{
	if (region->event_count != tally->event_count || strcmp(region->name, tally->name) != 0 ||
	    strcmp(region->backend, tally->backend) != 0)
		return false;
	for (uint32_t i = 0; i < tally->event_count; i++)
		if (strcmp(region->events[i].name, tally->events[i].name) != 0)
			return false;
	return true;
}

struct region_sum *ledger_sum_region(struct ledger_sum *sum, const struct tally *tally)
{
	uint64_t hash = map_hash(tally->name, strlen(tally->name)), serial = 0;
	struct map_entry *entry;

	do
		entry = map_entry(&sum->by_name, hash, serial++);
	while (entry->pointer && !is_alike(entry->pointer, tally));
	if (entry->pointer || sum->by_name.has_failed)
		return entry->pointer;

	struct region_sum *region =
		calloc(1, sizeof(*region) + tally->event_count * sizeof(*region->events));
	if (!region)
		return NULL;
	memcpy(region->name, tally->name, sizeof(region->name));
	memcpy(region->backend, tally->backend, sizeof(region->backend));
	region->event_count = tally->event_count;
	for (uint32_t i = 0; i < tally->event_count; i++) {
		memcpy(region->events[i].name, tally->events[i].name, EVENT_NAME_BYTES);
		region->events[i].quality = tally->events[i].quality;
	}
	*(sum->last_region ? &sum->last_region->next : &sum->regions) = region;
	return sum->last_region = entry->pointer = region;
}

static bool is_whole_tally(const struct ledger_sum *sum, const struct tally *tally)
{
	if (tally->record.bytes < sizeof(*tally) || tally->event_count > TARE_MAX_EVENTS ||
	    tally->record.bytes < sizeof(*tally) + tally->event_count * sizeof(*tally->events) ||
	    (tally->number && tally->number != sum->by_tally.count) ||
	    !memchr(tally->name, 0, sizeof(tally->name)) ||
	    !memchr(tally->backend, 0, sizeof(tally->backend)))
		return false;
	for (uint32_t i = 0; i < tally->event_count; i++)
		if (!memchr(tally->events[i].name, 0, EVENT_NAME_BYTES) ||
		    tally->events[i].quality > TARE_INVALID)
			return false;
	return true;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

void region_sum_spoil(struct region_sum *region, enum flaw flaw)
{
	for (uint32_t i = 0; i < region->event_count; i++)
		region->events[i].flaw = flaw_worse(region->events[i].flaw, flaw);
}

static void add_open_calls(const struct ledger_sum *sum, struct region_sum *region,
			   const struct tally *tally)
{
	const struct open_calls *open = tally_open_calls(tally);

	/* The first version's tallies end with their events. */
	if ((const char *)(open + 1) > (const char *)tally + tally->record.bytes)
		return;
	region->unfinished_calls += sum->is_live ? 0 : open->count;
	if (tally->is_stale)
		return;
	region->unfinished_calls += sum->is_of_finished_calls ? 0 : open->unfinished;
	if (open->is_doubted && !sum->is_live)
		region_sum_spoil(region, FLAW_MISPAIRED);
}

static int add_tally(struct ledger_sum *sum, const struct tally *tally, const char *only_name)
{
	if (!is_whole_tally(sum, tally))
		return FAIL_DAMAGED();
	if (!ARRAY_RESERVE(sum->by_tally, tally->number + (size_t)1))
		return fail_out_of_memory();
	/* Tally 0 begins another ledger. */
	sum->by_tally.count = tally->number + 1;
	sum->by_tally.items[tally->number] = NULL;
	if (only_name && strcmp(tally->name, only_name) != 0)
		return 0;

	struct region_sum *region = ledger_sum_region(sum, tally);
	if (!region)
		return fail_out_of_memory();
	add_open_calls(sum, region, tally);
	if (tally->is_stale)
		return 0;
	sum->by_tally.items[tally->number] = region;
	region->calls += tally->calls;
	if (!region->flaw_address)
		region->flaw_address = tally->flaw_address;
	for (uint32_t i = 0; i < tally->event_count; i++) {
		region->events[i].total =
			wrapping_sum(region->events[i].total, tally->events[i].total);
		region->events[i].flaw = flaw_worse(region->events[i].flaw, tally->events[i].flaw);
	}
	return 0;
}

/* Buckets with the same key cover the same values. */
static int32_t key_of(const struct bucket *bucket)
{
	uint32_t place;
	int16_t rank = octave_locate(bucket->min, &place);

	return rank * (int32_t)OCTAVE_BUCKETS + (int32_t)place;
}

static int merge_bucket(struct event_sum *event, struct bucket added)
{
	size_t low = 0, high = event->buckets.count;
	int32_t key = key_of(&added);

	if (!added.count)
		return 0;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (key_of(&event->buckets.items[middle]) < key)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < event->buckets.count && key_of(&event->buckets.items[low]) == key) {
		struct bucket *same = &event->buckets.items[low];

		same->min = added.min < same->min ? added.min : same->min;
		same->max = added.max > same->max ? added.max : same->max;
		same->count += added.count;
		return 0;
	}
	if (!ARRAY_ADD(event->buckets, added))
		return fail_out_of_memory();

	struct bucket *at = &event->buckets.items[low];
	memmove(at + 1, at, (event->buckets.count - 1 - low) * sizeof(*at));
	*at = added;
	return 0;
}

/* Sets `event` to what a part of a histogram belongs to, or to NULL if it is unwanted. */
static int find_event(struct event_sum **event, const struct ledger_sum *sum, uint32_t tally_number,
		      uint32_t index)
{
	if (tally_number >= sum->by_tally.count)
		return FAIL_DAMAGED();

	struct region_sum *region = sum->by_tally.items[tally_number];
	if (region && index >= region->event_count)
		return FAIL_DAMAGED();
	*event = region ? &region->events[index] : NULL;
	return 0;
}

static int add_octave(struct ledger_sum *sum, const struct octave *octave)
{
	struct event_sum *event = NULL;

	if (octave->record.bytes < sizeof(*octave))
		return FAIL_DAMAGED();

	int error = find_event(&event, sum, octave->tally_number, octave->event);
	for (uint32_t i = 0; event && !error && i < OCTAVE_BUCKETS; i++)
		error = merge_bucket(event, octave->buckets[i]);
	return error;
}

static int add_list(struct ledger_sum *sum, const struct value_list *list)
{
	struct event_sum *event = NULL;

	if (list->record.bytes < sizeof(*list))
		return FAIL_DAMAGED();

	int error = find_event(&event, sum, list->tally_number, list->event);
	for (uint32_t i = 0; event && !error && i < LIST_VALUES; i++) {
		int64_t entry = list->entries[i];
		int64_t value = entry >> LIST_COUNT_BITS;
		struct bucket calls = { (uint64_t)entry % (1u << LIST_COUNT_BITS), value, value };

		error = merge_bucket(event, calls);
	}
	return error;
}

int ledger_sum_add_chunk(struct ledger_sum *sum, const void *data, size_t bytes,
			 const char *only_name)
{
	const struct chunk *chunk = data;
	int error = 0;

	if (bytes < sizeof(*chunk) || chunk->magic != LEDGER_MAGIC || chunk->used_bytes > bytes)
		return FAIL_DAMAGED();
	if (chunk->version > LEDGER_VERSION_WITH_LISTS)
		return fail(TARE_ENOTSUP, "the program uses a newer libtare; upgrade this tare");
	for (size_t offset = sizeof(*chunk); offset < chunk->used_bytes && !error;) {
		const struct record *record = (const void *)((const char *)data + offset);
		size_t left = chunk->used_bytes - offset;

		if (left < sizeof(*record) || record->bytes < sizeof(*record) ||
		    record->bytes > left || record->bytes % sizeof(uint64_t))
			return FAIL_DAMAGED();
		if (record->kind == RECORD_TALLY)
			error = add_tally(sum, (const void *)record, only_name);
		else if (record->kind == RECORD_OCTAVE)
			error = add_octave(sum, (const void *)record);
		else if (record->kind == RECORD_VALUES)
			error = add_list(sum, (const void *)record);
		offset += record->bytes;
	}
	return error;
}

void ledger_sum_free(struct ledger_sum *sum)
{
	while (sum->regions) {
		struct region_sum *region = sum->regions;

		for (uint32_t i = 0; i < region->event_count; i++)
			free(region->events[i].buckets.items);
		sum->regions = region->next;
		free(region);
	}
	free(sum->by_tally.items);
	map_clear(&sum->by_name);
	memset(sum, 0, sizeof(*sum));
}
