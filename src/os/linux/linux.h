/* What the files in this folder share. */
#ifndef OS_LINUX_H
#define OS_LINUX_H

#include "count/backends/backends.h"

#include "os/file.h"
#include "soft/soft.h"
#include "system_call.h"

extern const struct backend perf_backend;
extern const struct backend soft_backend;
extern const struct backend msr_backend;

/* Before the first tracer: has signal handlers see through it. */
void linux_follow_signals(void);
/* These two come with the tracer: from with_soft.c, or on i386 from linux32/with_step.c. */
void linux_tracer_after_fork(void);
void linux_call_preserving(void (*function)(void *), void *argument);

/* These two touch no vector register. `events` has a bit for each event_id. */
void soft_config_from(struct soft_config *config, uint32_t events, const struct options *options);
uint32_t flaw_of_obstacle(enum soft_obstacle obstacle);

#endif
