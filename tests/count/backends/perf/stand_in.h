/*
 * A model of the kernel's perf_event interface and of a PMU, linked in place of perf_kernel.c.
 * Time and counts move only when a test moves them. rdpmc faults, and a handler answers it.
 */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include "count/backends/perf/kernel.h"

#include <stdint.h>

#define STAND_IN_CORE_TYPE 4u
#define STAND_IN_ATOM_TYPE 10u
#define STAND_IN_WIDTH_BITS 48u
#define STAND_IN_MAX_EVENTS 64

enum core_kind {
	CORE_BIG,
	CORE_ATOM,
	CORE_KINDS
};

enum guests {
	GUESTS_EITHER_WAY,
	GUESTS_MUST_BE_EXCLUDED, /* a host that hands its PMU to its guests */
	GUESTS_CANNOT_BE_EXCLUDED,
};

#define STAND_IN_RAW_EVENTS (1u << 31)

struct stand_in_reading {
	uint64_t value, enabled_ns, running_ns;
};

struct stand_in {
	/* The machine. */
	int open_error; /* the errno of every open, or 0 */
	int paranoid;
	bool has_perf;
	bool has_pmu;
	bool has_watchdog;
	bool has_rdpmc;
	bool has_time_base;
	bool is_hybrid;
	bool atom_lacks_branch_misses;
	enum guests guests;
	/* In a guest, each read of a counter takes one of every generic event. */
	bool is_guest;
	/* A bit for each generic event, or STAND_IN_RAW_EVENTS. Those open and run, and read 0. */
	uint32_t filtered;
	uint32_t counters;
	uint64_t preload; /* what a counter holds when an event is put on it */
	/* What an event that watches another process reads, on each kind of core. */
	struct stand_in_reading program[CORE_KINDS];
	/* Before each of so many rdpmc instructions, the kernel moves the events. */
	uint32_t rdpmcs_to_disturb;
	uint32_t glitch_period; /* at every so many calls of read(), each count leaps by a wrap */
	int read_error;		/* the errno of every read(), or 0 */

	/* What the code under test did. */
	uint32_t rdpmc_count;
	uint32_t bad_rdpmc_count; /* of a counter that holds none of its events */
	uint32_t read_count;
	uint32_t open_count; /* descriptors, less those closed */
	uint32_t map_count;  /* likewise */
};

extern volatile struct stand_in stand_in;

/* A plain machine: four counters of 48 bits, rdpmc, and paranoid level 2. */
void stand_in_reset(void);
/* Installs the handler again, since cmocka puts in its own before each test. */
void stand_in_trap_rdpmc(void);
/* False if rdpmc runs natively here, and so cannot be stood in for. */
bool stand_in_can_trap(void);
/* The thread runs for a while, and every hardware event happens `count` times. */
void stand_in_work(uint64_t count, uint64_t time_ns);
/* One instruction retires. */
void stand_in_retire(bool is_branch);
/* The kernel puts the events back on other counters, as after a context switch. */
void stand_in_reschedule(void);
/* PERF_EVENT_IOC_RESET, on every event. */
void stand_in_reset_counts(void);
/* Another user takes every counter, or gives them back. */
void stand_in_set_busy(bool is_busy);
void stand_in_migrate(enum core_kind core);
/* The errno with which the PMU refuses the event's `exclude_guest`, or 0. */
int stand_in_guest_refusal(const struct perf_event_attr *attribute);
/* The open events, in the order of their descriptors; NULL past the last. */
const struct perf_event_attr *stand_in_attribute(uint32_t position);

#endif
