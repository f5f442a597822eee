/* The parts of keeping a tally that allocate, and so run outside a marker's fast path. */
#include "tally.h"

#include "count/count.h"
#include "lifeline.h"

#include <stdio.h>

void tally_describe(struct tally *tally, const struct tare *region)
{
	const struct plan *plan = &region->set->plan;

	tally->event_count = plan->events.count;
	snprintf(tally->name, sizeof(tally->name), "%s", region->name);
	snprintf(tally->backend, sizeof(tally->backend), "%s", plan->backend->name);
	for (uint32_t i = 0; i < plan->events.count; i++) {
		snprintf(tally->events[i].name, EVENT_NAME_BYTES, "%s",
			 plan->events.events[i].name);
		tally->events[i].quality = plan_quality(plan, i);
	}
}

static void *region_append(struct tare *region, size_t bytes)
{
	struct ledger *ledger = region_ledger(region);
	void *record = ledger_append(ledger, bytes);

	if (ledger->is_cut_off && region != &region->set->root)
		lifeline_tell_lost_region(region->name);
	return record;
}

static struct tally *add_tally(struct tare *region)
{
	struct ledger *ledger = region_ledger(region);
	size_t event_bytes = region->set->plan.events.count * sizeof(struct tally_event);
	struct tally *tally =
		region_append(region, sizeof(*tally) + event_bytes + sizeof(struct open_calls));

	if (!tally)
		return NULL;
	tally->number = ledger->tally_count++;
	tally_describe(tally, region);
	ledger_publish(&tally->record, RECORD_TALLY);
	tally->next = region->tallies;
	__atomic_store_n(&region->tallies, tally, __ATOMIC_RELEASE);
	return tally;
}

struct tally *tally_take(struct tare *region)
{
	set_lock();
	struct tally *tally = region->tallies;

	while (tally && tally->is_taken)
		tally = tally->next;
	if (!tally)
		tally = add_tally(region);
	if (tally)
		tally->is_taken = true;
	else
		region_lose_call(region);
	markers_unlock();
	return tally;
}

void tally_add_octave(void *argument)
{
	struct growth_request *request = argument;
	struct tally *tally = request->binding->tally;
	struct tally_event *event = &tally->events[request->event];

	markers_lock();
	struct octave *octave = region_append(request->binding->region, sizeof(*octave));
	if (octave) {
		octave->tally_number = tally->number;
		octave->event = (uint16_t)request->event;
		octave->rank = request->rank;
		octave->next = event->octaves;
		ledger_publish(&octave->record, RECORD_OCTAVE);
		event->octaves = octave;
	}
	markers_unlock();
	request->record = octave;
}

void tally_add_list(void *argument)
{
	struct growth_request *request = argument;
	struct tally *tally = request->binding->tally;
	struct value_list **link = &tally->events[request->event].lists;

	/* At the end, so that no free entry comes before one that is in use. */
	while (*link)
		link = &(*link)->next;
	markers_lock();
	struct value_list *list = region_append(request->binding->region, sizeof(*list));
	if (list) {
		list->tally_number = tally->number;
		list->event = request->event;
		ledger_publish(&list->record, RECORD_VALUES);
	}
	markers_unlock();
	request->record = *link = list;
}
