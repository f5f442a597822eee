/* From tare's events to the kernel's. */
#include "perf.h"

#include <errno.h>
#include <string.h>

#define PMU_TYPE_SHIFT 32

static const uint8_t generic_configs[NAMED_EVENTS] = {
	[EVENT_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
	[EVENT_BRANCHES] = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	[EVENT_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
	[EVENT_REF_CYCLES] = PERF_COUNT_HW_REF_CPU_CYCLES,
	[EVENT_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
	[EVENT_CACHE_REFERENCES] = PERF_COUNT_HW_CACHE_REFERENCES,
	[EVENT_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
	[EVENT_PAGE_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS,
	[EVENT_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
	[EVENT_MAJOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
	[EVENT_CONTEXT_SWITCHES] = PERF_COUNT_SW_CONTEXT_SWITCHES,
	[EVENT_CPU_MIGRATIONS] = PERF_COUNT_SW_CPU_MIGRATIONS,
	[EVENT_TASK_CLOCK] = PERF_COUNT_SW_TASK_CLOCK,
};

/* Hardware events default to user mode, as exact counts are; the kernel's own to both. */
static uint32_t rings_of(const struct event *event)
{
	if (event->rings)
		return event->rings;
	return event->sources & FROM_KERNEL ? RING_USER | RING_KERNEL : RING_USER;
}

bool perf_encode(struct perf_event_attr *attribute, const struct event *event,
		 const struct perf_pmus *pmus, uint32_t pmu)
{
	memset(attribute, 0, sizeof(*attribute));
	attribute->size = sizeof(*attribute);
	attribute->exclude_user = !(rings_of(event) & RING_USER);
	attribute->exclude_kernel = !(rings_of(event) & RING_KERNEL);
	attribute->exclude_hv = true;
	attribute->type = event->id == EVENT_RAW ? pmus->types[pmu] : event->type;
	attribute->config = event->config;
	attribute->config1 = event->config1;
	if (event->id < NAMED_EVENTS) {
		attribute->type =
			event->sources & FROM_PMU ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
		attribute->config = generic_configs[event->id];
	}
	if (!(event->sources & FROM_PMU))
		return pmu == 0;
	if (pmus->count == 1)
		return true;
	if (attribute->type != PERF_TYPE_HARDWARE && attribute->type != PERF_TYPE_HW_CACHE)
		return attribute->type == pmus->types[pmu];
	attribute->config |= (uint64_t)pmus->types[pmu] << PMU_TYPE_SHIFT;
	return true;
}

/* Left to user mode, these would quietly read 0. */
static bool happens_in_kernel(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_TRACEPOINT ||
	       (attribute->type == PERF_TYPE_SOFTWARE &&
		(attribute->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 attribute->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

int perf_open_event(struct perf_event_attr *attribute, const struct event *event, int process,
		    int leader)
{
	int fd = perf_kernel_open(attribute, process, leader);

	if (fd != -EACCES || event->rings || attribute->exclude_kernel ||
	    happens_in_kernel(attribute))
		return fd;
	attribute->exclude_kernel = true;
	return perf_kernel_open(attribute, process, leader);
}

bool perf_needs_rusage(const struct event *event)
{
	const struct perf_pmus one = { .count = 1 };
	struct perf_event_attr attribute;

	if (event->id != EVENT_CONTEXT_SWITCHES)
		return false;
	perf_encode(&attribute, event, &one, 0);

	int fd = perf_kernel_open(&attribute, 0, -1);
	if (fd >= 0)
		perf_kernel_close(fd);
	return fd < 0;
}
