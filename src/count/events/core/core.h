/* From the library's events to the ring-0 core's, for the backends that are built on it. */
#ifndef COUNT_EVENTS_CORE_H
#define COUNT_EVENTS_CORE_H

#include "count/events/events.h"

#include "pmu/pmu.h"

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

#endif
