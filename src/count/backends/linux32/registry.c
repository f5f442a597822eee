/* The backends on 32-bit Linux, and what the folder linux/ needs of the tracer here. */
#include "count/backends/step/step.h"
#include "os/linux/linux.h"

const struct backend *const backends[] = { &perf_backend, &step_backend, &clock_backend, NULL };
const struct backend *const backends_on_request[] = { NULL };
const char backend_names[] = "auto, perf, step or clock";

/* Tracers share nothing. */
void linux_tracer_after_fork(void)
{
}

void linux_call_preserving(void (*function)(void *), void *argument)
{
	step_call_preserving(function, argument);
}
