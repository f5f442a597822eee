/* The backends on Windows, where libpfm4 and its names of events are not to be had. */
#include "count/backends/step/step.h"

extern const struct backend driver_backend;

const struct backend *const backends[] = { &driver_backend, &step_backend, &clock_backend, NULL };
const struct backend *const backends_on_request[] = { NULL };
const char backend_names[] = "auto, driver, step or clock";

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
