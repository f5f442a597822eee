/* This CPU's own event names, from libpfm4. */
#include "base/error.h"
#include "count/events/events.h"
#include "count/events/libpfm.h"
#include "os/lazy_library.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static bool is_loaded, lacked_room;

static void load_once(void)
{
	const char *problem = lazy_library_try(LAZY_LIBPFM);

	is_loaded = !problem && pfm_initialize() == PFM_SUCCESS;
	lacked_room = problem && lazy_library_shortage(problem);
}

bool libpfm_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_once);
	return is_loaded;
}

/* Whether it is one of this machine's PMUs for the cores. */
static bool find_core_pmu(int number, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return pfm_get_pmu_info((pfm_pmu_t)number, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

/* Gives libpfm4's result. It changes nothing unless that is success. */
static int add_code(struct event *event, const char *name, struct perf_event_attr *out)
{
	struct perf_event_attr attribute = { 0 };
	pfm_perf_encode_arg_t argument = { .attr = &attribute, .size = sizeof(argument) };
	pfm_event_info_t info = { .size = sizeof(info) };
	int result =
		pfm_get_os_event_encoding(name, event->rings == RING_KERNEL ? PFM_PLM0 : PFM_PLM3,
					  PFM_OS_PERF_EVENT, &argument);

	if (result != PFM_SUCCESS)
		return result;
	*out = attribute;
	/* Intel's architectural events are the same on each kind of core. */
	if (pfm_get_event_info(argument.idx, PFM_OS_NONE, &info) == PFM_SUCCESS &&
	    info.pmu == PFM_PMU_INTEL_X86_ARCH)
		attribute.type = EVERY_CORE_TYPE;
	for (uint32_t i = 0; i < event->code_count; i++)
		if (event->codes[i].type == attribute.type)
			return result;
	if (event->code_count < MAX_PMUS)
		event->codes[event->code_count++] =
			(struct event_code){ attribute.type, attribute.config, attribute.config1 };
	return result;
}

/* libpfm4 looks a plain name up only in the first PMU that has it, so each is asked by name. */
static void add_core_codes(struct event *event, const char *base, struct perf_event_attr *attribute)
{
	char name[2 * EVENT_NAME_BYTES];
	pfm_pmu_info_t pmu;

	for (int number = PFM_PMU_NONE; number < LIBPFM_PMU_LIMIT; number++) {
		if (!find_core_pmu(number, &pmu))
			continue;
		snprintf(name, sizeof(name), "%s::%s", pmu.name, base);
		add_code(event, name, attribute);
	}
}

int model_event_find(struct event *event, const char *base)
{
	struct perf_event_attr attribute = { 0 };

	if (!libpfm_load() && lacked_room)
		return fail(TARE_ENOMEM,
			    "cannot look up the event '%s': there was no memory or descriptor to "
			    "load libpfm4 with; see the limits in 'ulimit -a'",
			    event->name);
	if (!is_loaded)
		return TARE_EUNKNOWN;

	int result = add_code(event, base, &attribute);
	if (!strstr(base, "::"))
		add_core_codes(event, base, &attribute);
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOINIT)
		return TARE_EUNKNOWN;
	if (!event->code_count)
		return fail(TARE_EINVAL,
			    "the event '%s' is not complete or right: %s; see 'tare list %.*s'",
			    event->name, pfm_strerror(result), (int)strcspn(event->name, ":"),
			    event->name);
	/* A name may have modifiers of its own, as in NAME:u:k. */
	if (attribute.exclude_host || (attribute.exclude_user && attribute.exclude_kernel))
		return fail(TARE_EINVAL,
			    "the event '%s' leaves out both of the program's rings; end it in "
			    "':u', ':k' or ':uk' instead",
			    event->name);
	if (event->rings || !attribute.exclude_kernel)
		event->rings |= (attribute.exclude_user ? 0 : RING_USER) |
				(attribute.exclude_kernel ? 0 : RING_KERNEL);
	event->id = EVENT_MODEL;
	event->sources =
		attribute.type == PERF_TYPE_SOFTWARE || attribute.type == PERF_TYPE_TRACEPOINT
			? FROM_KERNEL
			: FROM_PMU;
	return 0;
}

static void visit_event(int index, model_event_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[EVENT_NAME_BYTES];

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	visit(context, event.name, event.desc);
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK &&
		    snprintf(name, sizeof(name), "%s:%s", event.name, mask.name) <
			    (int)sizeof(name))
			visit(context, name, mask.desc);
	}
}

bool model_events_visit(model_event_visitor *visit, void *context)
{
	if (!libpfm_load())
		return false;
	for (int number = PFM_PMU_NONE; number < LIBPFM_PMU_LIMIT; number++) {
		pfm_pmu_info_t pmu;

		if (!find_core_pmu(number, &pmu))
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
			visit_event(index, visit, context);
	}
	return true;
}
