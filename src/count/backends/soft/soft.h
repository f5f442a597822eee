/* Between the library's terms and the translator's. */
#pragma once

#include "count/backends/backends.h"
#include "soft/soft.h"

/* Before the first tracer: has signal handlers see through it. */
void soft_backend_follow_signals(void);

/* These two touch no vector register. `events` has a bit for each event_id. */
void soft_config_from(struct soft_config *config, uint32_t events, const struct options *options);
uint32_t flaw_of_obstacle(enum soft_obstacle obstacle);
