/*
 * Counters that never move. A hypervisor may filter an event, and its counter then opens, runs and
 * reads 0. So in a VM a backend gives each event a `zero_flaw`, which says what a 0 is worth.
 */
#pragma once

#include "count/events/events.h"
#include "results/flaw/flaw.h"

struct meter;

/* Whether even an empty region has some of the event, before tare's share is taken off. */
static inline bool event_never_rests(const struct event *event)
{
	return event->rings != RING_KERNEL &&
	       (event->id == EVENT_INSTRUCTIONS || event->id == EVENT_BRANCHES ||
		event->id == EVENT_CYCLES);
}

/* For a hardware event in a VM. `has_moved` says that its counter has been seen to count. */
static inline void stuck_suspect(struct event *event, bool has_moved)
{
	if (event_never_rests(event))
		event->zero_flaw = FLAW_STUCK;
	else
		event->zero_flaw = has_moved ? FLAW_NONE : FLAW_NEVER_MOVED;
}

static inline void stuck_suspect_all(struct event_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->events[i].sources & FROM_PMU)
			stuck_suspect(&list->events[i], false);
}

/* Judges a total. `has_run` is false if the program may not have got as far as user mode. */
static inline enum flaw stuck_judge(const struct event *event, uint64_t total, bool has_run)
{
	if (total || !event->zero_flaw)
		return FLAW_NONE;
	return has_run ? (enum flaw)event->zero_flaw : FLAW_NEVER_MOVED;
}

/* Adds a source that judges what the meter's others have read, if any event is suspected. */
int stuck_source_open(struct meter *meter);
