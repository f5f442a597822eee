/* Tries an event out. In a VM, that includes doing what must make it happen. */
#include "perf.h"

#include "stuck.h"

#include <errno.h>

#define ROUNDS 8u
#define LINE_BYTES 64u
#define FLUSHED_LINES 16u
#define COIN_TOSSES 64u

/* Misses every cache, and branches on the top bit of a linear congruential generator. */
static void provoke_misses(void)
{
	volatile uint8_t lines[FLUSHED_LINES][LINE_BYTES];
	uint32_t state = (uint32_t)__builtin_ia32_rdtsc();

	for (uint32_t i = 0; i < FLUSHED_LINES; i++) {
		lines[i][0] = 0;
		__builtin_ia32_clflush((const void *)lines[i]);
		__builtin_ia32_mfence();
		state += lines[i][0];
	}
	for (uint32_t i = 0; i < COIN_TOSSES; i++) {
		state = state * 1664525 + 1013904223;
		__asm__ volatile("test %0, %0\n js 1f\n nop\n 1:" : : "r"(state) : "cc");
	}
}

/* What a raw code counts is unknown, and the kernel cannot be made to miss. */
static bool can_be_provoked(const struct event *event)
{
	return event->id < NAMED_EVENTS &&
	       (event->rings != RING_KERNEL || event->id <= EVENT_REF_CYCLES);
}

/* `fd` is counting the event for this thread. */
static bool is_filtered(struct event *event, int fd)
{
	struct perf_count count = { 0 };

	if (!(event->sources & FROM_PMU) || !perf_kernel_is_guest())
		return false;
	for (uint32_t round = 0; round < ROUNDS && !count.value; round++) {
		provoke_misses();
		if (!perf_count_read(fd, &count))
			count = (struct perf_count){ 0 };
	}
	stuck_suspect(event, count.value != 0);
	/* A counter that was shared may have been off for all of that. */
	return !count.value && can_be_provoked(event) && count.running_ns &&
	       count.running_ns == count.enabled_ns;
}

int perf_probe(struct event *event, const struct perf_pmus *pmus)
{
	struct perf_event_attr attribute;
	int fd = -ENOENT;

	if (event->sources == FROM_CLOCK || perf_needs_rusage(event))
		return 0;
	for (uint32_t pmu = 0; pmu < pmus->count && fd < 0; pmu++) {
		if (!perf_encode(&attribute, event, pmus, pmu))
			continue;
		attribute.read_format = PERF_COUNT_FORMAT;
		fd = perf_open_event(&attribute, event, 0, -1);
	}
	if (fd < 0)
		return fd;

	int result = is_filtered(event, fd) ? PERF_FILTERED : 0;
	perf_kernel_close(fd);
	return result;
}
