/* Counting a whole program on the msr backend, whose counts belong to CPUs and not to tasks. */
#ifndef LAUNCH_RUNS_MSR_H
#define LAUNCH_RUNS_MSR_H

#include "launch/launch.h"

#include <sched.h>

/* Call it between `create` and the fork. An empty set means one CPU: the plan's, or this one. */
int msr_run_take_cpus(struct run *run, const cpu_set_t *cpus);
/* As `read`, for one of the CPUs. False past the last. */
bool msr_run_read_cpu(struct run *run, uint32_t index, uint32_t *cpu,
		      struct event_result events[TARE_MAX_EVENTS]);

extern const struct backend msr_backend;
extern const struct run_operations msr_run;

#endif
