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

/* On the PMU of that type. False if the code is another PMU's. */
static bool encode_code(struct perf_event_attr *attribute, const struct event_code *code,
			uint32_t type, bool is_hybrid)
{
	attribute->type = code->type == EVERY_CORE_TYPE ? type : code->type;
	attribute->config = code->config;
	attribute->config1 = code->config1;
	if (!is_hybrid)
		return true;
	if (attribute->type != PERF_TYPE_HARDWARE && attribute->type != PERF_TYPE_HW_CACHE)
		return attribute->type == type;
	attribute->config |= (uint64_t)type << PMU_TYPE_SHIFT;
	return true;
}

bool perf_encode(struct perf_event_attr *attribute, const struct event *event,
		 const struct perf_pmus *pmus, uint32_t pmu)
{
	bool is_hardware = event->sources & FROM_PMU;
	bool is_hybrid = is_hardware && pmus->count > 1;

	memset(attribute, 0, sizeof(*attribute));
	attribute->size = sizeof(*attribute);
	attribute->exclude_user = !(rings_of(event) & RING_USER);
	attribute->exclude_kernel = !(rings_of(event) & RING_KERNEL);
	attribute->exclude_hv = true;
	/* A host that hands its PMU to its guests refuses an event that would count in them. */
	attribute->exclude_guest = true;
	if (!is_hardware && pmu)
		return false;
	if (event->id < NAMED_EVENTS) {
		const struct event_code generic = { is_hardware ? PERF_TYPE_HARDWARE
								: PERF_TYPE_SOFTWARE,
						    generic_configs[event->id], 0 };

		return encode_code(attribute, &generic, pmus->types[pmu], is_hybrid);
	}
	for (uint32_t i = 0; i < event->code_count; i++)
		if (encode_code(attribute, &event->codes[i], pmus->types[pmu], is_hybrid))
			return true;
	return false;
}

int perf_open_on_host(perf_opener *opener, const struct perf_event_attr *attribute, int process,
		      int where)
{
	int fd = opener(attribute, process, where);

	if (fd != -EINVAL && fd != -EOPNOTSUPP)
		return fd;

	struct perf_event_attr with_guests = *attribute;
	with_guests.exclude_guest = false;

	/* If that fails too, guests were not the trouble, and the first error says what was. */
	int second_fd = opener(&with_guests, process, where);
	return second_fd < 0 ? fd : second_fd;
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
	int fd = perf_open_on_host(perf_kernel_open, attribute, process, leader);

	if (fd != -EACCES || event->rings || attribute->exclude_kernel ||
	    happens_in_kernel(attribute))
		return fd;
	attribute->exclude_kernel = true;
	return perf_open_on_host(perf_kernel_open, attribute, process, leader);
}

bool perf_needs_rusage(const struct event *event)
{
	const struct perf_pmus one = { .count = 1 };
	struct perf_event_attr attribute;

	if (event->id != EVENT_CONTEXT_SWITCHES)
		return false;
	perf_encode(&attribute, event, &one, 0);
	return perf_end_trial(perf_kernel_open(&attribute, 0, -1)) != 0;
}
