/* Whether stepping can count a plan. */
#include "step.h"

#include "base/wording.h"

static int check_event(const struct event *event)
{
	if (event->sources == FROM_PMU)
		return fail(TARE_ENOTSUP,
			    "the step backend cannot count '%s', which needs a PMU; use "
			    "the " HARDWARE_NAME " backend, and see 'tare doctor'",
			    event->name);
	if (event->id >= STEP_EVENTS && event->id < TRACED_EVENTS)
		return fail(TARE_ENOTSUP,
			    "'%s' needs the soft backend, which is only on 64-bit Linux; count "
			    "'instructions' or 'branches' here",
			    event->name);
	if (event->id < STEP_EVENTS && event->rings & RING_KERNEL)
		return fail(TARE_ENOTSUP,
			    "'%s' needs a PMU: the step backend sees only user mode; use '%s'",
			    event->name, event_infos[event->id].name);
	return 0;
}

static int check(struct plan *plan)
{
	const struct event_list *list = &plan->events;
	bool has_stepped_event = false;

	for (uint32_t i = 0; i < list->count; i++) {
		int error = check_event(&list->events[i]);

		if (error)
			return error;
		has_stepped_event |= list->events[i].id < STEP_EVENTS;
	}
	if (has_stepped_event)
		return step_host_check();
	return fail(TARE_ENOTSUP, "the step backend cannot count '%s'; 'tare list' shows what can",
		    list->events[0].name);
}

const struct backend step_backend = {
	.name = "step",
	.presets = { "instructions,branches,taken-branches,conditional-branches,calls",
		     "branches,conditional-branches,taken-branches,calls", "cache-misses" },
	.traces = true,
	.steps = true,
	.check = check,
};
