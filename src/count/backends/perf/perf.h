/* The perf backend's parts: what the system allows, how events are encoded, and groups of them. */
#pragma once

#include "count/markers/meter.h"
#include "kernel.h"

#define PERF_PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"
#define PERF_WATCHDOG_PATH "/proc/sys/kernel/nmi_watchdog"
#define PERF_DEVICES_PATH "/sys/bus/event_source/devices"

/* Each kind of core's group is read by its own system call, so their times never quite agree. */
#define HYBRID_SLACK_NS 50000u

struct perf_pmus {
	uint32_t count; /* 1 unless the processor is hybrid */
	uint32_t types[MAX_PMUS];
	const char *names[MAX_PMUS];
};

void perf_find_pmus(struct perf_pmus *pmus);

enum perf_access {
	PERF_WORKS,
	PERF_NO_PMU, /* the kernel's software events still work */
	PERF_PARANOID,
	PERF_SECCOMP,
	PERF_NOT_IN_KERNEL,
	PERF_DENIED, /* by something else, such as a security module */
	PERF_NO_DESCRIPTORS,
};

enum perf_access perf_diagnose(void);

extern const struct perf_advice {
	const char *cause;
	const char *remedy;
} perf_advice[]; /* for each perf_access */

/* Fills in what to count, on the PMU at that position. False if the event is another PMU's. */
bool perf_encode(struct perf_event_attr *attribute, const struct event *event,
		 const struct perf_pmus *pmus, uint32_t pmu);
/* perf_kernel_open, or another with its arguments. */
typedef int perf_opener(const struct perf_event_attr *attribute, int process, int where);
/* Opens it; but if the PMU cannot leave guests out, without asking for that. */
int perf_open_on_host(perf_opener *opener, const struct perf_event_attr *attribute, int process,
		      int where);
/* As perf_kernel_open, but leaves out kernel mode if that is refused and was only a default. */
int perf_open_event(struct perf_event_attr *attribute, const struct event *event, int process,
		    int leader);
/* Closes an event that was opened only to see if it can be. Gives 0, or the negative errno. */
static inline int perf_end_trial(int fd)
{
	if (fd >= 0)
		perf_kernel_close(fd);
	return fd < 0 ? fd : 0;
}

/* Whether getrusage has to count it, since perf may not see into the kernel. */
bool perf_needs_rusage(const struct event *event);
/* Sets the error for an event that failed to open, and gives its code. */
int perf_fail_to_open(const struct event *event, int kernel_error);
int perf_fail_as_filtered(const struct event *event);

/* The layout that read() gives for one event, with PERF_COUNT_FORMAT. */
struct perf_count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

#define PERF_COUNT_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static inline bool perf_count_read(int fd, struct perf_count *count)
{
	return perf_kernel_read(fd, count, sizeof(*count)) == (long)sizeof(*count);
}

#define PERF_FILTERED 1

/*
 * Gives 0 if any kind of core can count the event, and sets its `zero_flaw`. Or else it gives
 * PERF_FILTERED if a hypervisor keeps it at 0, or a negative errno.
 */
int perf_probe(struct event *event, const struct perf_pmus *pmus);

/* The layout that read() gives for a group. */
struct perf_reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t values[TARE_MAX_EVENTS];
};

/* Events of one PMU that the kernel runs together, or not at all. */
struct perf_group {
	uint32_t count;
	int fds[TARE_MAX_EVENTS];
	uint8_t positions[TARE_MAX_EVENTS]; /* in the set */
	const volatile struct perf_event_mmap_page *pages[TARE_MAX_EVENTS];
	bool has_rdpmc;
	struct perf_reading before;
	bool has_before;
	uint32_t idle_lock; /* the leader's page's lock when `before` was read */
};

/* Opens the events whose bit is set in `members`, for this thread, and starts them. */
int perf_group_open(struct perf_group *group, const struct plan *plan, uint32_t members,
		    const struct perf_pmus *pmus, uint32_t pmu);
void perf_group_close(struct perf_group *group, bool has_mappings, bool has_descriptors);
/* How many `event`s can be counted at once right now; 0 if none. */
uint32_t perf_counters_free(const struct event *event);

struct perf_source {
	struct source source;
	uint32_t members; /* a bit for each position in the set */
	uint32_t pmu_count;
	uint32_t group_count;
	struct perf_group groups[MAX_PMUS];
	bool expects_rdpmc;
	struct perf_group *fast; /* the group that this segment started on by rdpmc, or NULL */
	bool has_time_base;	 /* that group's times are up to the moment */
};

/* A struct perf_source's operations. */
void perf_source_start(struct source *source);
void perf_source_stop(struct source *source, struct meter *meter);
/* The same for a source that uses only `members`, and `groups[0].before`. */
void rusage_source_start(struct source *source);
void rusage_source_stop(struct source *source, struct meter *meter);

/* By system call. Touches no vector register. */
bool perf_group_read(const struct perf_group *group, struct perf_reading *reading);
/* value * enabled / running, without overflow or floating point. */
uint64_t perf_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns);
