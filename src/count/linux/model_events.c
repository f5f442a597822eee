/* This CPU's own event names, from libpfm4. */
#include "error.h"
#include "events.h"
#include "lazy_library.h"
#include "libpfm.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static struct libpfm pfm;
static bool is_loaded, lacked_room;

static void load_once(void)
{
	__typeof__(pfm_initialize) *initialize;
	const struct lazy_function functions[] = {
		{ "pfm_initialize", &initialize },
		{ "pfm_get_os_event_encoding", &pfm.encode },
		{ "pfm_get_pmu_info", &pfm.pmu_info },
		{ "pfm_get_event_info", &pfm.event_info },
		{ "pfm_get_event_attr_info", &pfm.attribute_info },
		{ "pfm_get_event_next", &pfm.next_event },
		{ "pfm_strerror", &pfm.describe },
	};
	const char *problem = lazy_library_load("libpfm.so.4", functions, ARRAY_COUNT(functions));

	is_loaded = !problem && initialize() == PFM_SUCCESS;
	lacked_room = problem && lazy_library_lacked_room(problem);
}

const struct libpfm *libpfm_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_once);
	return is_loaded ? &pfm : NULL;
}

int model_event_find(struct event *event)
{
	struct perf_event_attr attribute = { 0 };
	pfm_perf_encode_arg_t argument = { .attr = &attribute, .size = sizeof(argument) };

	if (!libpfm_load() && lacked_room)
		return fail(TARE_ENOMEM,
			    "cannot look up the event '%s': there was no memory or descriptor to "
			    "load libpfm4 with; see the limits in 'ulimit -a'",
			    event->name);
	if (!is_loaded)
		return TARE_EUNKNOWN;

	int result = pfm.encode(event->name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOINIT)
		return TARE_EUNKNOWN;
	if (result != PFM_SUCCESS)
		return fail(TARE_EINVAL,
			    "the event '%s' is not complete or right: %s; see 'tare list %.*s'",
			    event->name, pfm.describe(result), (int)strcspn(event->name, ":"),
			    event->name);
	event->id = EVENT_MODEL;
	event->type = attribute.type;
	event->config = attribute.config;
	event->config1 = attribute.config1;
	event->sources =
		attribute.type == PERF_TYPE_SOFTWARE || attribute.type == PERF_TYPE_TRACEPOINT
			? FROM_KERNEL
			: FROM_PMU;
	if (!attribute.exclude_kernel)
		event->rings = RING_KERNEL | (attribute.exclude_user ? 0 : RING_USER);
	return 0;
}

static void visit_event(int index, model_event_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[EVENT_NAME_BYTES];

	if (pfm.event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	visit(context, event.name, event.desc);
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.attribute_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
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
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm.pmu_info((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm.next_event(index))
			visit_event(index, visit, context);
	}
	return true;
}
