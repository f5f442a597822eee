#include "tally.h"

/* A list is searched from its start, so a region that is called often gets octaves. */
#define MOST_LISTED_CALLS 4096u
#define MOST_LISTS 16u
#define LIST_COUNT_UNIT (INT64_C(1) << LIST_COUNT_BITS)

_Static_assert(MOST_LISTED_CALLS < LIST_COUNT_UNIT, "a listed count cannot overflow");

static void *grow(void (*add)(void *), struct binding *binding, uint32_t event, int16_t rank)
{
	struct growth_request request = { binding, event, rank, NULL };
	uint32_t *flaw = &binding->tally->events[event].flaw;

	marker_call_preserving(add, &request);
	if (!request.record)
		*flaw = flaw_worse(*flaw, FLAW_OUT_OF_MEMORY);
	return request.record;
}

/* False if the value belongs in an octave. Otherwise `found` is its entry, or NULL if it is lost.
 */
static bool find_in_lists(int64_t **found, struct binding *binding, uint32_t index, int64_t value)
{
	const struct tally_event *event = &binding->tally->events[index];
	uint32_t lists = 0;
	int64_t entry;

	if (event->octaves || binding->tally->calls >= MOST_LISTED_CALLS ||
	    __builtin_mul_overflow(value, LIST_COUNT_UNIT, &entry))
		return false;
	for (struct value_list *list = event->lists; list; list = list->next, lists++) {
		for (int64_t *place = list->entries; place < list->entries + LIST_VALUES; place++) {
			if (!*place)
				*place = entry;
			if ((*place & -LIST_COUNT_UNIT) != entry)
				continue;
			*found = place;
			return true;
		}
	}
	if (lists == MOST_LISTS)
		return false;

	struct value_list *added = grow(tally_add_list, binding, index, 0);
	if (added)
		added->entries[0] = entry;
	*found = added ? added->entries : NULL;
	return true;
}

static struct octave *find_octave(struct binding *binding, uint32_t event, int16_t rank)
{
	struct octave *octave = binding->tally->events[event].octaves;

	while (octave && octave->rank != rank)
		octave = octave->next;
	return octave ? octave : grow(tally_add_octave, binding, event, rank);
}

/* Finds where the value's calls are counted, and widens a bucket's bounds. NULL if it is lost. */
static __attribute__((noinline)) uint64_t *find_calls(struct binding *binding, uint32_t event,
						      int64_t value)
{
	struct bound_event *recent = &binding->events[event];
	int64_t *entry;
	uint32_t place;

	if (!recent->octave && find_in_lists(&entry, binding, event, value))
		return (uint64_t *)entry;

	int16_t rank = octave_locate(value, &place);
	if (!recent->octave || recent->octave->rank != rank)
		recent->octave = find_octave(binding, event, rank);
	if (!recent->octave)
		return NULL;

	struct bucket *bucket = &recent->octave->buckets[place];
	if (!bucket->count || value < bucket->min)
		bucket->min = value;
	if (!bucket->count || value > bucket->max)
		bucket->max = value;
	return &bucket->count;
}

static void forget_recent_values(struct binding *binding)
{
	for (uint32_t i = 0; i < binding->event_count; i++) {
		binding->events[i].value = TARE_NO_VALUE;
		binding->events[i].calls = NULL;
	}
}

/* A list's entry has few bits for its count, so later calls must not go on adding to it. */
static inline __attribute__((always_inline)) void count_call(struct binding *binding,
							     struct tally *tally)
{
	binding->calls++;
	if (__builtin_expect(++tally->calls == MOST_LISTED_CALLS, 0))
		forget_recent_values(binding);
}

static void clear_tally(struct tally *tally)
{
	tally->calls = tally->flaw_address = 0;
	tally_open_calls(tally)->unfinished = 0;
	for (uint32_t i = 0; i < tally->event_count; i++) {
		struct tally_event *event = &tally->events[i];

		event->total = 0;
		event->flaw = FLAW_NONE;
		for (struct octave *octave = event->octaves; octave; octave = octave->next)
			for (uint32_t place = 0; place < OCTAVE_BUCKETS; place++)
				octave->buckets[place].count = 0;
		for (volatile struct value_list *list = event->lists; list; list = list->next)
			for (uint32_t place = 0; place < LIST_VALUES; place++)
				list->entries[place] = 0;
	}
	__atomic_store_n(&tally->is_stale, false, __ATOMIC_RELEASE);
}

void binding_clear(struct binding *binding)
{
	binding->has_last = false;
	binding->calls = binding->total.flaw_address = 0;
	for (uint32_t i = 0; i < binding->event_count; i++) {
		binding->events[i].total = 0;
		binding->total.flaws[i] = FLAW_NONE;
		binding->events[i].octave = NULL;
	}
	forget_recent_values(binding);
}

/* The binding's tally or NULL, cleared if it has been reset. */
static struct tally *current_tally(struct binding *binding)
{
	struct tally *tally = binding->tally;

	if (tally && __atomic_load_n(&tally->is_stale, __ATOMIC_ACQUIRE)) {
		clear_tally(tally);
		binding_clear(binding);
	}
	return tally;
}

void binding_spoil_sums(struct binding *binding, enum flaw flaw)
{
	struct tally *tally = current_tally(binding);

	for (uint32_t i = 0; tally && i < tally->event_count; i++) {
		binding->total.flaws[i] = flaw_worse(binding->total.flaws[i], flaw);
		tally->events[i].flaw = flaw_worse(tally->events[i].flaw, flaw);
	}
}

void binding_count_call(struct binding *binding)
{
	if (current_tally(binding))
		count_call(binding, binding->tally);
}

void binding_leave_unfinished(struct binding *binding)
{
	current_tally(binding);
	binding->open->unfinished++;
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
	int64_t value = binding->events[event].last;
	struct bound_event *recent = &binding->events[event];

	binding->events[event].total += value;
	tally->events[event].total += value;
	/* Exact counts often repeat from call to call, and then their place is already known. */
	if (!recent->calls || recent->value != value) {
		recent->calls = find_calls(binding, event, value);
		recent->value = recent->calls ? value : TARE_NO_VALUE;
	}
	if (recent->calls)
		++*recent->calls;
}

static __attribute__((noinline)) void record_in_full(struct binding *binding)
{
	struct tally *tally = current_tally(binding);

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
	count_call(binding, tally);
}

static __attribute__((noinline)) void record_from(struct binding *binding, uint32_t first_event)
{
	struct tally *tally = binding->tally;

	for (uint32_t i = first_event; i < tally->event_count; i++)
		add_value(binding, tally, i);
	binding->has_last = true;
	count_call(binding, tally);
}

static inline __attribute__((always_inline)) bool is_usual(const struct tally *tally,
							   const uint8_t *event_flaws)
{
	uint64_t flaws = 0;

#pragma GCC unroll 3
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i += sizeof(flaws)) {
		uint64_t eight;

		__builtin_memcpy(&eight, &event_flaws[i], sizeof(eight));
		flaws |= eight;
	}
	return !flaws && tally && !__atomic_load_n(&tally->is_stale, __ATOMIC_ACQUIRE);
}

/* False unless the value is that of the call before. No count is ever TARE_NO_VALUE. */
static inline __attribute__((always_inline)) bool
add_again(struct binding *binding, struct tally *tally, size_t event, int64_t value)
{
	if (__builtin_expect(binding->events[event].value != value, 0))
		return false;
	binding->events[event].total += value;
	tally->events[event].total += value;
	++*binding->events[event].calls;
	return true;
}

void binding_record(struct binding *binding)
{
	struct tally *tally = binding->tally;

	if (!is_usual(tally, binding->last.flaws)) {
		record_in_full(binding);
		return;
	}

	/* The usual case calls nothing, and so need save no register. */
	for (size_t i = 0, count = tally->event_count; i < count; i++) {
		if (!add_again(binding, tally, i, binding->events[i].last)) {
			record_from(binding, (uint32_t)i);
			return;
		}
	}
	binding->has_last = true;
	count_call(binding, tally);
}

static __attribute__((noinline)) void record_traced_from(struct binding *binding,
							 const struct reading *start,
							 const int64_t *counts,
							 uint32_t first_event)
{
	for (uint32_t i = first_event; i < binding->event_count; i++)
		binding->events[i].last = counts[binding->event_ids[i]] - start->values[i];
	if (first_event)
		record_from(binding, first_event);
	else
		binding_record(binding);
}

void binding_record_traced(struct binding *binding, const struct reading *start,
			   const int64_t *counts)
{
	struct tally *tally = binding->tally;
	size_t count = binding->event_count;

	reading_copy_flaws(&binding->last, start);
	if (!is_usual(tally, start->flaws)) {
		record_traced_from(binding, start, counts, 0);
		return;
	}
#pragma GCC unroll 24
	for (size_t i = 0; i < TARE_MAX_EVENTS; i++) {
		int64_t value = counts[binding->event_ids[i]] - start->values[i];

		binding->events[i].last = value;
		if (!add_again(binding, tally, i, value)) {
			record_traced_from(binding, start, counts, (uint32_t)i);
			return;
		}
		if (i + 1 == count)
			break;
	}
	binding->has_last = true;
	count_call(binding, tally);
}
