/*
 * One client's use of one CPU, from its start until its records are no longer wanted. A setup that
 * comes here has been checked. What gives an int gives one of the protocol's errors.
 */
#pragma once

#include "driver.h"
#include "queue.h"

struct driver_run {
	struct driver *driver;
	struct driver_setup setup;
	struct pmu_caps caps;
	struct pmu_request request;
	struct pmu_plan plan;
	struct pmu_session session;
	struct pmu_snapshot latest;
	uint64_t counts[PMU_MAX_EVENTS];
	struct queue samples, branches;
	void *trace_memory;
	uint32_t interrupted_process;
	bool is_running;
	int error; /* of the latest step on the CPU */
	int flaw;  /* the first error since the start, after which no count can be trusted */
};

/* NULL if there is no memory. */
struct driver_run *run_create(struct driver *driver, const struct driver_setup *setup);
/* Stops it first, if need be. Takes NULL. */
void run_destroy(struct driver_run *run);

/* Probes and plans, as if the CPU had no owner, and leaves it as it was. */
int run_check(struct driver_run *run);
int run_start(struct driver_run *run);
/* These two bring `counts` up to date. The second puts everything back, whatever it gives. */
int run_read(struct driver_run *run);
int run_stop(struct driver_run *run);
/* Moves what the CPU has traced to `branches`. */
int run_drain(struct driver_run *run);
