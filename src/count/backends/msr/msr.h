/*
 * One CPU's counters, through the ring-0 core on /dev/cpu/N/msr. They count whatever runs on that
 * CPU. What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "count/events/core/core.h"
#include "count/markers/meter.h"

#include "ports/port_dev_cpu.h"

#include <sys/types.h>

/* A process that puts the registers back when this one is gone, however it goes. */
struct msr_guard {
	pid_t process_id;
	int fds[2]; /* ours and its own: it acts once ours is closed everywhere */
	void *stack;
};

struct msr_counters {
	uint32_t cpu;
	struct dev_cpu device;
	struct pmu_caps caps;
	struct core_events events;
	struct pmu_plan plan;
	struct pmu_session session;
	struct msr_guard guard;
	struct msr_counters *next;
};

/* The thread must be pinned. */
int msr_counters_open(struct msr_counters **counters, const struct event_list *list);
/* Puts the registers back; so does the end of the process. */
void msr_counters_close(struct msr_counters *counters);

int msr_guard_start(struct msr_counters *counters);
void msr_guard_end(struct msr_guard *guard);

/* As core_flaw, for one of these counters. */
static inline enum flaw msr_flaw(const struct msr_counters *counters, uint32_t event, int error)
{
	if (error)
		return core_flaw(error);
	return counters->plan.slots[event].notes & PMU_NOTE_APPROXIMATE ? FLAW_APPROXIMATE
									: FLAW_NONE;
}

struct msr_source {
	struct source source;
	struct msr_counters *counters;
	struct pmu_snapshot before;
	uint64_t start_ticks;
	int start_error;
};

void msr_source_start(struct source *source);
void msr_source_stop(struct source *source, struct meter *meter);
