/* From the library's events to the ring-0 core's, for the backends that are built on it. */
#pragma once

#include "count/events/events.h"

#include "pmu/pmu.h"
#include "results/flaw/flaw.h"

#define CORE_PRESETS                                                                               \
	{                                                                                          \
		"instructions,branches,cycles,branch-misses,time", "branches,branch-misses",       \
			"cache-references,cache-misses"                                            \
	}

/* A list's hardware events as the core takes them. Clocks are left out. */
struct core_events {
	struct pmu_request request;
	uint8_t positions[PMU_MAX_EVENTS]; /* in the list, of each of the request's */
};

/* These give 0 or a TARE_E* code, with the error set. An event with no ring counts user mode. */
int core_events_from(struct core_events *events, const struct event_list *list);
/* Plans for that CPU. Events from presets that it cannot take are first removed from the list. */
int core_events_fit(struct core_events *events, struct event_list *list, struct pmu_plan *plan,
		    const struct pmu_caps *caps);
/* Sets the error for one of the core's, and gives the TARE_E* code. `event` may be NULL. */
int core_fail(int error, const struct event *event);
/* The list's event that is a plan's `failed_event`, or NULL. */
const struct event *core_culprit(const struct core_events *events, const struct event_list *list,
				 uint32_t failed_event);
/* Removes that from the list, if it came from a preset and is not the last. Tells if it did. */
bool core_drop_culprit(const struct core_events *events, struct event_list *list,
		       uint32_t failed_event);

/* What is wrong with a count, given the result of pmu_read and then of pmu_verify. */
static inline enum flaw core_flaw(int error)
{
	if (!error)
		return FLAW_NONE;
	return error == PMU_ETAKEN ? FLAW_COUNTER_TAKEN : FLAW_READ_FAILED;
}

/* No core retires more than 2^3 of an event in one tick of the TSC for long. */
static inline bool core_may_have_wrapped(uint64_t ticks, uint32_t width_bits)
{
	return ticks >> (width_bits - 3);
}
