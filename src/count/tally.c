#include "tally.h"

/* Values below 128 have a bucket each; above, a bucket is at most 1/64 of its values wide. */
static int16_t locate(int64_t value, uint32_t *bucket)
{
	uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
	int rank = magnitude < OCTAVE_BUCKETS ? 0 : 58 - __builtin_clzll(magnitude);

	*bucket = (uint32_t)(magnitude >> (rank ? rank - 1 : 0)) % OCTAVE_BUCKETS;
	if (value >= 0)
		return (int16_t)rank;
	*bucket = OCTAVE_BUCKETS - 1 - *bucket;
	return (int16_t)(-1 - rank);
}

static struct octave *find_octave(struct binding *binding, uint32_t event, int16_t rank)
{
	struct octave *octave = binding->tally->events[event].octaves;

	while (octave && octave->rank != rank)
		octave = octave->next;
	if (octave)
		return octave;

	struct octave_request request = { binding, event, rank, NULL };
	os_call_preserving(tally_add_octave, &request);
	return request.octave;
}

/* Finds the value's bucket, and widens its bounds to take it. NULL means out of memory. */
static __attribute__((noinline)) struct bucket *find_bucket(struct binding *binding, uint32_t index,
							    int64_t value)
{
	struct tally_event *event = &binding->tally->events[index];
	uint32_t place;
	int16_t rank = locate(value, &place);

	if (!event->latest_octave || event->latest_octave->rank != rank)
		event->latest_octave = find_octave(binding, index, rank);
	if (!event->latest_octave) {
		event->flaw = flaw_worse(event->flaw, FLAW_OUT_OF_MEMORY);
		return NULL;
	}

	struct bucket *bucket = &event->latest_octave->buckets[place];
	if (!bucket->count || value < bucket->min)
		bucket->min = value;
	if (!bucket->count || value > bucket->max)
		bucket->max = value;
	return bucket;
}

static void clear_tally(struct tally *tally)
{
	tally->calls = tally->flaw_address = 0;
	for (uint32_t i = 0; i < tally->event_count; i++) {
		struct tally_event *event = &tally->events[i];

		event->total = 0;
		event->flaw = FLAW_NONE;
		for (struct octave *octave = event->octaves; octave; octave = octave->next)
			for (uint32_t place = 0; place < OCTAVE_BUCKETS; place++)
				octave->buckets[place].count = 0;
	}
	__atomic_store_n(&tally->is_stale, false, __ATOMIC_RELEASE);
}

void binding_clear(struct binding *binding)
{
	binding->has_last = false;
	binding->calls = binding->total.flaw_address = 0;
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++) {
		binding->total.values[i] = 0;
		binding->total.flaws[i] = FLAW_NONE;
		binding->recent[i].bucket = NULL;
	}
}

static void add_flaw(struct binding *binding, uint32_t event)
{
	struct tally *tally = binding->tally;
	uint8_t flaw = binding->last.flaws[event];

	binding->total.flaws[event] = flaw_worse(binding->total.flaws[event], flaw);
	tally->events[event].flaw = flaw_worse(tally->events[event].flaw, flaw);
	if (!binding->total.flaw_address)
		binding->total.flaw_address = binding->last.flaw_address;
	if (!tally->flaw_address)
		tally->flaw_address = binding->last.flaw_address;
}

static inline __attribute__((always_inline)) void add_value(struct binding *binding,
							    struct tally *tally, uint32_t event)
{
	int64_t value = binding->last.values[event];
	struct recent_value *recent = &binding->recent[event];

	binding->total.values[event] += value;
	tally->events[event].total += value;
	/* Exact counts often repeat from call to call, and then the bucket is already known. */
	if (__builtin_expect(!recent->bucket || recent->value != value, 0)) {
		recent->value = value;
		if (!(recent->bucket = find_bucket(binding, event, value)))
			return;
	}
	recent->bucket->count++;
}

static __attribute__((noinline)) void record_in_full(struct binding *binding)
{
	struct tally *tally = binding->tally;

	if (tally && __atomic_load_n(&tally->is_stale, __ATOMIC_ACQUIRE)) {
		clear_tally(tally);
		binding_clear(binding);
	}
	binding->has_last = true;
	/* The parent counts a call that began before a fork; it must not spoil the child's sums. */
	if (!tally || binding->last.flaws[0] == FLAW_FORKED)
		return;
	for (uint32_t i = 0; i < tally->event_count; i++) {
		if (binding->last.flaws[i])
			add_flaw(binding, i);
		if (!flaw_invalidates(binding->last.flaws[i]))
			add_value(binding, tally, i);
	}
	binding->calls++;
	tally->calls++;
}

void binding_record(struct binding *binding)
{
	struct tally *tally = binding->tally;
	uint64_t flaws = 0;

	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(flaws)) {
		uint64_t eight;

		__builtin_memcpy(&eight, &binding->last.flaws[i], sizeof(eight));
		flaws |= eight;
	}
	if (flaws || !tally || __atomic_load_n(&tally->is_stale, __ATOMIC_ACQUIRE)) {
		record_in_full(binding);
		return;
	}

	uint32_t count = tally->event_count;
#pragma GCC unroll 4
	for (uint32_t i = 0; i < count; i++)
		add_value(binding, tally, i);
	binding->has_last = true;
	binding->calls++;
	tally->calls++;
}
