#include "core.h"

#include "base/error.h"
#include "count/backends/stuck.h"

#include <string.h>

/* perf_event_attr's PERF_TYPE_RAW. Higher types are the kernel's names for each kind of core. */
#define FIRST_RAW_TYPE 4u

static uint32_t core_id(const struct event *event)
{
	static const enum event_id named[] = {
		[PMU_CYCLES] = EVENT_CYCLES,
		[PMU_INSTRUCTIONS] = EVENT_INSTRUCTIONS,
		[PMU_REF_CYCLES] = EVENT_REF_CYCLES,
		[PMU_CACHE_REFERENCES] = EVENT_CACHE_REFERENCES,
		[PMU_CACHE_MISSES] = EVENT_CACHE_MISSES,
		[PMU_BRANCHES] = EVENT_BRANCHES,
		[PMU_BRANCH_MISSES] = EVENT_BRANCH_MISSES,
	};

	for (uint32_t id = 0; id < ARRAY_COUNT(named); id++)
		if (named[id] == event->id)
			return id;
	return PMU_RAW;
}

static int check_event(const struct event *event)
{
	if (!(event->sources & FROM_PMU))
		return fail(TARE_ENOTSUP,
			    "'%s' is not an event of the hardware's counters; count it in another "
			    "run, with the backend left at auto",
			    event->name);
	if (event->id == EVENT_MODEL &&
	    (event->codes[0].type < FIRST_RAW_TYPE || event->codes[0].config1))
		return fail(TARE_ENOTSUP,
			    "'%s' needs more than an event select; use the perf backend",
			    event->name);
	return 0;
}

int core_events_from(struct core_events *events, const struct event_list *list)
{
	struct pmu_request *request = &events->request;

	memset(events, 0, sizeof(*events));
	request->flags = PMU_NO_CALIBRATION;
	for (uint32_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		if (event->sources == FROM_CLOCK)
			continue;
		if (check_event(event))
			return TARE_ENOTSUP;
		if (request->event_count == PMU_MAX_EVENTS)
			return core_fail(PMU_EFULL, event);
		events->positions[request->event_count] = (uint8_t)i;
		request->events[request->event_count++] = (struct pmu_event){
			.id = core_id(event),
			.code = event->codes[0].config,
			.rings = (event->rings == RING_KERNEL ? 0 : PMU_USER) |
				 (event->rings & RING_KERNEL ? PMU_KERNEL : 0),
		};
	}
	return 0;
}

/* The core cannot tell which of the kernel's types is this CPU's. */
static int check_hybrid(const struct event_list *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		if (event->id == EVENT_MODEL && event->codes[0].type != EVERY_CORE_TYPE)
			return fail(TARE_ENOTSUP,
				    "'%s' depends on the kind of core; give this core's code, as "
				    "in r412e, or use the perf backend",
				    event->name);
	}
	return 0;
}

int core_events_fit(struct core_events *events, struct event_list *list, struct pmu_plan *plan,
		    const struct pmu_caps *caps)
{
	if (caps->features & PMU_HAS_HYBRID && check_hybrid(list))
		return TARE_ENOTSUP;
	if (caps->features & PMU_HAS_HYPERVISOR)
		stuck_suspect_all(list);
	for (;;) {
		int error = core_events_from(events, list);

		if (error)
			return error;
		error = pmu_plan(plan, caps, &events->request);
		if (!error)
			return 0;
		if (!core_drop_culprit(events, list, plan->failed_event))
			return core_fail(error, core_culprit(events, list, plan->failed_event));
	}
}

const struct event *core_culprit(const struct core_events *events, const struct event_list *list,
				 uint32_t failed_event)
{
	return failed_event < events->request.event_count
		       ? &list->events[events->positions[failed_event]]
		       : NULL;
}

bool core_drop_culprit(const struct core_events *events, struct event_list *list,
		       uint32_t failed_event)
{
	const struct event *culprit = core_culprit(events, list, failed_event);

	if (!culprit || !culprit->is_from_preset || events->request.event_count == 1)
		return false;
	events_remove(list, events->positions[failed_event]);
	return true;
}

int core_fail(int error, const struct event *event)
{
	int code = TARE_ENOTSUP;

	if (error == PMU_EFULL || error == PMU_EBUSY)
		code = TARE_ETOOMANY;
	else if (error == PMU_EINVAL || error == PMU_ECODE || error == PMU_EPERIOD)
		code = TARE_EINVAL;
	if (event)
		return fail(code, "'%s': %s", event->name, pmu_error_text(error));
	return fail(code, "%s", pmu_error_text(error));
}
