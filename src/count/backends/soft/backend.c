/* Whether the translator can count a plan. */
#include "soft.h"

#include "base/error.h"

#include <errno.h>
#include <sys/mman.h>

static int check_events(const struct event_list *list)
{
	bool has_traced_event = false;

	for (uint32_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		if (event->sources == FROM_PMU)
			return fail(TARE_ENOTSUP,
				    "the soft backend cannot count '%s', which needs a PMU; use %s",
				    event->name,
				    event->id < NAMED_EVENTS
					    ? event_infos[event->id].without_pmu
					    : "an event that 'tare list' marks as soft");
		if (event->id < TRACED_EVENTS && event->rings & RING_KERNEL)
			return fail(
				TARE_ENOTSUP,
				"'%s' needs a PMU: the soft backend sees only user mode; use '%s'",
				event->name, event_infos[event->id].name);
		has_traced_event |= event->id < TRACED_EVENTS;
	}
	if (has_traced_event)
		return 0;
	return fail(TARE_ENOTSUP, "the soft backend cannot count '%s'; use the perf backend",
		    list->events[0].name);
}

#define WRITABLE_CODE (PROT_READ | PROT_WRITE | PROT_EXEC)

/* Gives 0 or an errno. */
static int try_to_map(int protection, int flags)
{
	void *page = mmap(NULL, 1, protection, flags | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return errno;
	munmap(page, 1);
	return 0;
}

static int check_regions(void)
{
	int cause = try_to_map(WRITABLE_CODE, MAP_PRIVATE);

	if (cause == ENOMEM)
		return fail_out_of_memory();
	if (cause)
		return fail(
			TARE_EACCES,
			"the soft backend needs memory that is writable and executable, which is "
			"refused here; allow it (SELinux: execmem; systemd: "
			"MemoryDenyWriteExecute)");
	return 0;
}

static int check(struct plan *plan)
{
	int error = check_events(&plan->events);

	/* A whole program's code cache can do with two views of shared memory. */
	if (error || !try_to_map(WRITABLE_CODE, MAP_PRIVATE) ||
	    !try_to_map(PROT_READ | PROT_EXEC, MAP_SHARED))
		return error;
	return check_regions();
}

const struct backend soft_backend = {
	.name = "soft",
	.presets = { "instructions,branches,taken-branches,conditional-branches,calls,loads,stores",
		     "branches,conditional-branches,taken-branches,calls,sim.branch-misses",
		     "loads,stores,sim.l1i-misses,sim.l1d-misses,"
		     "sim.llc-references,sim.llc-misses" },
	.traces = true,
	.check = check,
	.check_regions = check_regions,
};
