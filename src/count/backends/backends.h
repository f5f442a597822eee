/* The registry of backends: the sources of counts. */
#pragma once

#include "count/events/events.h"
#include "count/options.h"
#include "stuck.h"

/*
 * Each platform's backends, in the order that `auto` tries them. Naming one here is all that
 * registers it. The linker then asks for NAME_backend, which counts regions; and for the command on
 * 64-bit Linux, also for launch/'s NAME_run and capture/'s NAME_capture.
 */
#if defined(_WIN32)
#define COUNTING_BACKENDS(each) each(driver) each(step)
#elif defined(__i386__)
#define COUNTING_BACKENDS(each) each(perf) each(step)
#else
#define COUNTING_BACKENDS(each) each(perf) each(soft) each(msr)
#endif
#define BACKENDS(each) COUNTING_BACKENDS(each) each(clock)

#define BACKEND_IN_LIST(name) ", " #name
#define BACKEND_NAMES "auto" COUNTING_BACKENDS(BACKEND_IN_LIST) " or clock"

struct meter;
struct plan;

struct backend {
	const char *name;
	const char *presets[PRESETS];
	/* It runs the thread's code under the tracer, and reads no counters. */
	bool traces;
	bool steps; /* its tracer stops at every instruction, and has only the simplest events */
	bool is_per_cpu;    /* it counts whatever runs on a CPU, and not one thread */
	bool is_on_request; /* `auto` never tries it, and lists leave it out */
	/* Whether it can deliver the plan here. It may drop events that came from a preset. */
	int (*check)(struct plan *plan);
	/* What more it needs to count in this process, and not a whole program. May be NULL. */
	int (*check_regions)(void);
	/* What `tare stat` counts if @basic cannot work here, or else "". May be NULL. */
	const char *(*stand_in_events)(void);
	/* Gives the meter its sources, for this thread. One that traces has none. */
	int (*open)(struct meter *meter);
};

/* What a user asked for, and the backend that will count it. */
struct plan {
	const struct backend *backend;
	struct event_list events;
	struct options options;
};

#define DECLARE_BACKEND(name) extern const struct backend name##_backend;
BACKENDS(DECLARE_BACKEND)

/* All of them, then NULL. */
extern const struct backend *const backends[];

/* NULL if this platform has none of that name. */
const struct backend *backend_find(const char *name);
/* Its place in `backends`, and in every other table that is made from BACKENDS. */
uint32_t backend_position(const struct backend *backend);
