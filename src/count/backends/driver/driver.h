/*
 * The driver backend: the counters of the CPU that the thread is pinned to, whatever runs there.
 *
 * A CPU has one owner, so a thread's sets share one lease, which counts the events of them all.
 */
#pragma once

#include "count/markers/meter.h"
#include "link.h"

/* Only its thread reads or restarts it. The two lists need the backend's lock. */
struct lease {
	struct driver_link link;
	const struct thread *thread;
	PROCESSOR_NUMBER processor;
	uint32_t starts;
	uint64_t verified_ticks;
	uint8_t flaw; /* the counters are gone, until the next start */
	struct driver_source *sources;
	struct lease *next;
};

/* The meter's innermost source, which only reads. */
struct driver_source {
	struct source reader;
	struct lease *lease;
	struct core_events events;
	uint8_t slots[PMU_MAX_EVENTS]; /* in the lease's setup, of each of the events */
	bool uses_rdpmc;
	/* Of the present segment. */
	uint32_t starts;
	uint64_t start_ticks;
	uint8_t flaw;
	uint64_t before[PMU_MAX_EVENTS];
	struct driver_source *next;
};

/* The source that lies outside the clocks, and finds the flaws. */
struct driver_judge {
	struct source source;
	struct driver_source *judged;
};

void driver_reader_start(struct source *reader);
void driver_reader_stop(struct source *reader, struct meter *meter);
void driver_judge_start(struct source *judge);
void driver_judge_stop(struct source *judge, struct meter *meter);

/* A vectored handler. RDPMC faults if the program has moved the thread to another CPU. */
LONG CALLBACK driver_forgive_rdpmc(EXCEPTION_POINTERS *exception);
