#include "count.h"

#include "base/error.h"
#include "os/process.h"

#include <stdio.h>

static const char *or_environment(const char *text, const char *variable, const char *fallback)
{
	if (!text)
		text = os_environment(variable);
	return text && *text ? text : fallback;
}

static bool only_from(const struct event_list *list, uint32_t sources)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (!(list->events[i].sources & sources) || list->events[i].rings & RING_KERNEL)
			return false;
	return true;
}

static int try_backend(struct plan *plan, const struct backend *backend, const char *events)
{
	int error = events_parse(&plan->events, events, backend->presets);

	if (error)
		return error;
	/* Clocks need no backend's help, and must work where every one is blocked. */
	plan->backend = only_from(&plan->events, FROM_CLOCK) ? &clock_backend : backend;
	return plan->backend->check(plan);
}

/* Whether a tracer's refusal says more than the refusals of the backends before it. */
static bool suits_tracer(const struct plan *plan)
{
	return only_from(&plan->events, FROM_TRACER | FROM_SIMULATOR | FROM_CLOCK | FROM_KERNEL) &&
	       !only_from(&plan->events, FROM_CLOCK | FROM_KERNEL);
}

static int try_each(struct plan *plan, const char *events)
{
	char refusal[ERROR_BYTES];
	char earlier_error[ERROR_BYTES];
	int error = 0;

	snprintf(earlier_error, sizeof(earlier_error), "%s", tare_last_error());
	for (const struct backend *const *backend = backends; *backend; backend++) {
		if ((*backend)->is_on_request)
			continue;

		int result = try_backend(plan, *backend, events);
		if (!result) {
			error_set("%s", earlier_error);
			return 0;
		}
		if (result == TARE_EUNKNOWN || result == TARE_EINVAL)
			return result;
		if (!error || ((*backend)->traces && suits_tracer(plan))) {
			error = result;
			snprintf(refusal, sizeof(refusal), "%s", tare_last_error());
		}
	}
	return fail(error, "%s", refusal);
}

int plan_make_on(struct plan *plan, const struct backend *backend, const char *events,
		 const char *options)
{
	int error = options_parse(&plan->options, or_environment(options, "TARE_OPTIONS", ""));

	if (error)
		return error;
	if (backend)
		plan->options.backend = backend;
	events = or_environment(events, "TARE_EVENTS", "@basic");
	return plan->options.backend ? try_backend(plan, plan->options.backend, events)
				     : try_each(plan, events);
}

int plan_make(struct plan *plan, const char *events, const char *options)
{
	return plan_make_on(plan, NULL, events, options);
}

uint32_t plan_quality(const struct plan *plan, uint32_t event)
{
	uint32_t sources = plan->events.events[event].sources;

	if (!plan->backend->traces)
		return TARE_MEASURED;
	if (sources & FROM_SIMULATOR)
		return TARE_SIMULATED;
	return sources & FROM_TRACER ? TARE_EXACT : TARE_INVALID;
}
