/* Tries an event out. In a VM, that includes doing what must make it happen. */
#include "perf.h"

#include "count/backends/stuck.h"

#include <errno.h>
#include <sys/mman.h>

#define ROUNDS 8u
#define FLUSHED_LINES 4u
#define COIN_TOSSES 64u
/* A simulated cache, as in `tare run`, ignores a flush; but it has seen few of so many lines. */
#define SPAN_BITS 26u

static uint32_t next_random(uint32_t *state)
{
	return *state = *state * 1664525 + 1013904223;
}

/* False if there was no room to. */
static bool miss_caches(uint32_t *state)
{
	const volatile char *span =
		mmap(NULL, 1u << SPAN_BITS, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (span == MAP_FAILED)
		return false;
	for (uint32_t i = 0; i < FLUSHED_LINES; i++) {
		const volatile char *line = span + (next_random(state) >> (32 - SPAN_BITS));

		__asm__ volatile("cmpb $0, %0\n clflush %0\n mfence\n cmpb $0, %0"
				 :
				 : "m"(*line)
				 : "cc");
	}
	munmap((void *)span, 1u << SPAN_BITS);
	return true;
}

static void miss_branches(uint32_t *state)
{
	for (uint32_t i = 0; i < COIN_TOSSES; i++)
		__asm__ volatile("test %0, %0\n js 1f\n nop\n 1:"
				 :
				 : "r"(next_random(state))
				 : "cc");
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
	uint32_t state = (uint32_t)__builtin_ia32_rdtsc();
	bool is_fair = can_be_provoked(event);
	struct perf_count count = { 0 };

	if (!(event->sources & FROM_PMU) || !perf_kernel_is_guest())
		return false;
	for (uint32_t round = 0; round < ROUNDS && !count.value; round++) {
		miss_branches(&state);
		if (!event_never_rests(event))
			is_fair &= miss_caches(&state);
		if (!perf_count_read(fd, &count))
			count = (struct perf_count){ 0 };
	}
	stuck_suspect(event, count.value != 0);
	/* A counter that was shared may have been off for all of that. */
	return !count.value && is_fair && count.running_ns && count.running_ns == count.enabled_ns;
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
