/* The perf backend: whether it can count a plan, and the sources that it gives a meter. */
#include "perf.h"

#include "base/error.h"
#include "base/wording.h"
#include "count/events/core/core.h"

#include <errno.h>

static int check_event(struct plan *plan, uint32_t index, const struct perf_pmus *pmus)
{
	struct event_list *list = &plan->events;
	struct event *event = &list->events[index];

	if (event->rings == RING_USER &&
	    (event->id == EVENT_CONTEXT_SWITCHES || event->id == EVENT_CPU_MIGRATIONS))
		return fail(TARE_EINVAL,
			    "'%s' would always be 0, as it happens in the kernel; use '%s'",
			    event->name, event_infos[event->id].name);
	if (!(event->sources & (FROM_PMU | FROM_KERNEL | FROM_CLOCK)))
		return fail(TARE_ENOTSUP,
			    "only the " TRACER_NAME
			    " backend counts '%s'; use that, and keep hardware events for "
			    "a separate run",
			    event->name);

	int error = perf_probe(event, pmus);
	if (!error)
		return 0;

	bool may_drop = event->is_from_preset && list->count > 1;
	/* Better the tracer's count of such an event than a preset without it. */
	bool suits_tracer = event->id < TRACED_EVENTS && !plan->options.backend;
	if (error == PERF_FILTERED && (!may_drop || suits_tracer))
		return perf_fail_as_filtered(event);
	if (!may_drop || error == -EMFILE || perf_diagnose() != PERF_WORKS)
		return perf_fail_to_open(event, error);
	events_remove(list, index);
	return 0;
}

static int check(struct plan *plan)
{
	struct event_list *list = &plan->events;
	struct perf_pmus pmus;

	perf_find_pmus(&pmus);
	/* Events that no other backend has go first, since theirs is the error worth reading. */
	for (uint32_t pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < list->count;) {
			uint32_t count = list->count;
			bool is_unique = list->events[i].id >= TRACED_EVENTS ||
					 list->events[i].rings & RING_KERNEL;
			int error = is_unique == !pass ? check_event(plan, i, &pmus) : 0;

			if (error)
				return error;
			i += list->count == count;
		}
	}
	return 0;
}

static void close_source(struct source *base, bool has_mappings, bool has_descriptors)
{
	struct perf_source *source = (struct perf_source *)base;

	for (uint32_t i = 0; i < source->group_count; i++)
		perf_group_close(&source->groups[i], has_mappings, has_descriptors);
}

/* With no PMUs, it is the source that asks getrusage. */
static int add_source(struct meter *meter, uint32_t members, const struct perf_pmus *pmus)
{
	static const struct source by_perf = { perf_source_start, perf_source_stop, close_source };
	static const struct source by_rusage = { rusage_source_start, rusage_source_stop, NULL };

	if (!members)
		return 0;

	struct perf_source *source =
		meter_add_source(meter, sizeof(*source), pmus->count ? by_perf : by_rusage);
	if (!source)
		return fail_out_of_memory();
	source->members = members;
	source->pmu_count = pmus->count;
	for (uint32_t pmu = 0; pmu < pmus->count; pmu++) {
		struct perf_group *group = &source->groups[source->group_count];
		int error = perf_group_open(group, &meter->set->plan, members, pmus, pmu);

		if (error)
			return error;
		source->group_count += group->count > 0;
		source->expects_rdpmc |= group->has_rdpmc;
	}
	return 0;
}

/* The kernel's own events have no counter to rdpmc, so they are a group apart, read outermost. */
static int open_meter(struct meter *meter)
{
	const struct event_list *list = &meter->set->plan.events;
	const struct perf_pmus software = { .count = 1 }, none = { .count = 0 };
	uint32_t hardware_members = 0, software_members = 0, rusage_members = 0;
	struct perf_pmus pmus;

	for (uint32_t i = 0; i < list->count; i++) {
		if (list->events[i].sources & FROM_PMU)
			hardware_members |= 1u << i;
		else if (perf_needs_rusage(&list->events[i]))
			rusage_members |= 1u << i;
		else if (list->events[i].sources & FROM_KERNEL)
			software_members |= 1u << i;
	}
	perf_find_pmus(&pmus);

	int error = add_source(meter, hardware_members, &pmus);
	if (!error)
		error = clock_source_open(meter);
	if (!error)
		error = add_source(meter, software_members, &software);
	return error ? error : add_source(meter, rusage_members, &none);
}

static const char *stand_in_events(void)
{
	return perf_diagnose() == PERF_NO_PMU ? "task-clock,context-switches,page-faults,time" : "";
}

const struct backend perf_backend = {
	.name = "perf",
	.presets = CORE_PRESETS,
	.check = check,
	.stand_in_events = stand_in_events,
	.open = open_meter,
};
