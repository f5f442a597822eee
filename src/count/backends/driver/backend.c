#include "driver.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Not markers_lock, since a source is closed both with that and without. */
static SRWLOCK lock = SRWLOCK_INIT;
static struct lease *leases;
static void *fault_handler;

/* Events from presets that this CPU cannot take are removed from the list. */
static int fit(const struct driver_link *link, struct event_list *list)
{
	for (;;) {
		struct driver_setup setup = { .cpu = link->setup.cpu };
		struct driver_placement placement;
		struct core_events events;
		int error = core_events_from(&events, list);

		if (error)
			return error;
		link_set_events(&setup, &events.request);
		error = link_place(link, DRIVER_CHECK, &setup, &placement);
		if (error || !placement.error)
			return error;
		if (!core_drop_culprit(&events, list, placement.failed_event))
			return link_fail_to_place(&placement, &events, list);
	}
}

/* The advice of core_events_from is for Linux, where other backends have these. */
static int check_sources(const struct event_list *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		if (!(event->sources & (FROM_PMU | FROM_CLOCK)))
			return fail(
				TARE_ENOTSUP,
				"'%s' is not an event of the hardware's counters; see 'tare list' "
				"for what each backend has on Windows",
				event->name);
	}
	return 0;
}

static int check(struct plan *plan)
{
	struct driver_link link = { .setup.cpu = windows_current_cpu() };
	int error = check_sources(&plan->events);

	if (!error)
		error = link_open(&link);
	if (error)
		return error;
	/* A CPU that does not exist is for os_pin to explain. */
	if (plan->options.pin_cpu >= 0 && (uint32_t)plan->options.pin_cpu < link.facts.cpu_count)
		link.setup.cpu = (uint32_t)plan->options.pin_cpu;
	if (link.facts.flags & DRIVER_IS_GUEST)
		stuck_suspect_all(&plan->events);
	error = fit(&link, &plan->events);
	link_close(&link);
	return error;
}

/* Finds each of the source's events in the setup, or else adds it. False if there is no room. */
static bool merge(struct driver_setup *setup, const struct driver_source *source, uint8_t *slots)
{
	for (uint32_t i = 0; i < source->events.request.event_count; i++) {
		struct driver_event event = link_event(&source->events.request.events[i]);
		uint32_t slot = 0;

		while (slot < setup->event_count &&
		       memcmp(&setup->events[slot], &event, sizeof(event)) != 0)
			slot++;
		if (slot == DRIVER_MAX_EVENTS)
			return false;
		if (slot == setup->event_count)
			setup->events[setup->event_count++] = event;
		slots[i] = (uint8_t)slot;
	}
	setup->flags |= source->uses_rdpmc ? DRIVER_WANTS_RDPMC : 0;
	return true;
}

static int fail_beside_others(void)
{
	return fail(TARE_ETOOMANY, "the events do not fit on the counters beside those of this "
				   "thread's other sets; close one first");
}

/* With the events of the sets that are open now, and the newcomer's. */
static int restart(struct lease *lease, struct driver_source *newcomer)
{
	struct driver_link *link = &lease->link;
	struct driver_setup setup = { .cpu = link->setup.cpu };
	struct driver_placement placement;
	struct driver_counts counts;
	uint8_t unused[PMU_MAX_EVENTS];
	bool fits = merge(&setup, newcomer, newcomer->slots);

	for (const struct driver_source *source = lease->sources; source; source = source->next)
		fits = fits && merge(&setup, source, unused);

	int error = fits ? link_place(link, DRIVER_CHECK, &setup, &placement) : 0;
	if (error || !fits || placement.error)
		return error ? error : fail_beside_others();
	for (struct driver_source *source = lease->sources; source; source = source->next)
		merge(&setup, source, source->slots);
	link->setup = setup;
	link_ask(link, DRIVER_STOP, NULL, 0, &counts, sizeof(counts), sizeof(counts));
	error = link_place(link, DRIVER_START, &setup, &link->placement);
	if (!error && link->placement.error)
		error = link_fail(link->placement.error, link->placement.absence, NULL);
	lease->starts++;
	lease->flaw = error ? FLAW_COUNTER_TAKEN : FLAW_NONE;
	return error;
}

static int join(struct lease *lease, struct driver_source *source)
{
	struct driver_setup setup = lease->link.setup;

	if (!lease->flaw && merge(&setup, source, source->slots) &&
	    !memcmp(&setup, &lease->link.setup, sizeof(setup)))
		return 0;
	return restart(lease, source);
}

/* It becomes the first of the leases. */
static int make_lease(struct driver_source *source, const struct meter *meter)
{
	struct lease *lease = calloc(1, sizeof(*lease));

	if (!lease)
		return fail_out_of_memory();
	merge(&lease->link.setup, source, source->slots);

	int error = link_start(&lease->link, !meter->pin);
	if (!error && lease->link.placement.error)
		error = link_fail(lease->link.placement.error, lease->link.placement.absence, NULL);
	if (!error && !leases &&
	    !(fault_handler = AddVectoredExceptionHandler(1, driver_forgive_rdpmc)))
		error = fail_out_of_memory();
	if (error) {
		link_close(&lease->link);
		free(lease);
		return error;
	}
	GetCurrentProcessorNumberEx(&lease->processor);
	lease->thread = meter->thread;
	lease->next = leases;
	leases = lease;
	return 0;
}

static int take_lease(struct driver_source *source, const struct meter *meter)
{
	uint32_t cpu = windows_current_cpu();
	struct lease *lease = leases;

	while (lease && (lease->thread != meter->thread || lease->link.setup.cpu != cpu))
		lease = lease->next;

	int error = lease ? join(lease, source) : make_lease(source, meter);
	if (!error) {
		source->lease = lease ? lease : leases;
		source->next = source->lease->sources;
		source->lease->sources = source;
	}
	return error;
}

static void end_lease(struct lease *lease)
{
	struct lease **link = &leases;

	while (*link != lease)
		link = &(*link)->next;
	*link = lease->next;
	link_close(&lease->link);
	free(lease);
	if (!leases)
		RemoveVectoredExceptionHandler(fault_handler);
}

static void close_reader(struct source *reader, bool has_mappings, bool has_descriptors)
{
	struct driver_source *source = (struct driver_source *)reader;

	(void)has_mappings, (void)has_descriptors;
	if (!source->lease)
		return;

	struct driver_source **link = &source->lease->sources;
	AcquireSRWLockExclusive(&lock);
	while (*link != source)
		link = &(*link)->next;
	*link = source->next;
	if (!source->lease->sources)
		end_lease(source->lease);
	ReleaseSRWLockExclusive(&lock);
}

static int open_meter(struct meter *meter)
{
	static const struct source reader = { driver_reader_start, driver_reader_stop,
					      close_reader };
	static const struct source judging = { driver_judge_start, driver_judge_stop, NULL };
	const struct plan *plan = &meter->set->plan;
	struct driver_source *source = meter_add_source(meter, sizeof(*source), reader);
	int error =
		source ? core_events_from(&source->events, &plan->events) : fail_out_of_memory();

	if (error)
		return error;
	source->uses_rdpmc = !plan->options.avoids_rdpmc;
	AcquireSRWLockExclusive(&lock);
	error = take_lease(source, meter);
	ReleaseSRWLockExclusive(&lock);
	if (error || (error = clock_source_open(meter)))
		return error;

	struct driver_judge *judge = meter_add_source(meter, sizeof(*judge), judging);
	if (!judge)
		return fail_out_of_memory();
	judge->judged = source;
	return 0;
}

const struct backend driver_backend = {
	.name = "driver",
	.presets = CORE_PRESETS,
	.is_per_cpu = true,
	.check = check,
	.open = open_meter,
};
