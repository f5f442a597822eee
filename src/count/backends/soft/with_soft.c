/* What the rest of this folder needs of the tracer, where that is the translator. */
#include "os/linux/linux.h"

void linux_tracer_after_fork(void)
{
	soft_region_forget_pool();
}

void linux_call_preserving(void (*function)(void *), void *argument)
{
	soft_call_preserving(function, argument);
}
