/* Windows has no libpfm4, and so none of its names of events. */
#include "count/events/events.h"

int model_event_find(struct event *event, const char *base)
{
	(void)event, (void)base;
	return TARE_EUNKNOWN;
}

bool model_events_visit(model_event_visitor *visit, void *context)
{
	(void)visit, (void)context;
	return true;
}

int model_codes_visit(const char *pmu, model_code_visitor *visit, void *context)
{
	(void)pmu, (void)visit, (void)context;
	return TARE_ENOTSUP;
}
