/* Reads groups of counters from within a marker: by rdpmc where it can, and else by read(). */
#include "os/linux/system_call.h"
#include "perf.h"

#include <sys/resource.h>
#include <sys/syscall.h>

/* Under a debugger each step is a context switch, and no attempt would ever succeed. */
#define MAX_ATTEMPTS 8u

enum attempt {
	READ_DONE,
	READ_TORN, /* the kernel changed a page meanwhile */
	READ_OFF,  /* the group is not on the counters now */
};

/*
 * The kernel loads a counter with a negative number, so it is sign-extended. But a page that was
 * written between a read() and the next context switch, as a reset does, has an offset that is too
 * low by one wrap of the counter. No true count is negative, so that shows.
 */
static inline __attribute__((always_inline)) uint64_t
count_from(const volatile struct perf_event_mmap_page *page, uint64_t counter)
{
	uint32_t width_bits = page->pmc_width;
	uint32_t spare_bits = (64u - width_bits) % 64;
	uint64_t count =
		(uint64_t)((int64_t)(counter << spare_bits) >> spare_bits) + (uint64_t)page->offset;

	return count + (count >> 63 << width_bits % 64);
}

/* With a constant `count` this is straight-line code, so it adds no mispredicted branch. */
static inline __attribute__((always_inline)) enum attempt
read_counters(const struct perf_group *group, uint64_t *values, uint32_t count)
{
	uint32_t locks[TARE_MAX_EVENTS], indexes[TARE_MAX_EVENTS];
	uint32_t changed = 0;
	bool is_on = true;

#pragma GCC unroll 8
	for (uint32_t i = 0; i < count; i++) {
		locks[i] = group->pages[i]->lock;
		indexes[i] = group->pages[i]->index;
		is_on &= (indexes[i] != 0) & group->pages[i]->cap_user_rdpmc;
	}
	if (!is_on)
		return READ_OFF;
	__asm__ volatile("lfence" : : : "memory");
#pragma GCC unroll 8
	for (uint32_t i = 0; i < count; i++) {
		uint32_t low, high;

		__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(indexes[i] - 1));
		values[i] = (uint64_t)high << 32 | low;
	}
	__asm__ volatile("lfence" : : : "memory");
#pragma GCC unroll 8
	for (uint32_t i = 0; i < count; i++) {
		values[i] = count_from(group->pages[i], values[i]);
		changed |= (group->pages[i]->lock ^ locks[i]) | (locks[i] & 1);
	}
	return changed ? READ_TORN : READ_DONE;
}

static enum attempt attempt_rdpmc(const struct perf_group *group, uint64_t *values)
{
	switch (group->count) {
	case 1:
		return read_counters(group, values, 1);
	case 2:
		return read_counters(group, values, 2);
	case 3:
		return read_counters(group, values, 3);
	case 4:
		return read_counters(group, values, 4);
	case 5:
		return read_counters(group, values, 5);
	case 6:
		return read_counters(group, values, 6);
	default:
		return read_counters(group, values, group->count);
	}
}

static bool read_by_rdpmc(const struct perf_group *group, uint64_t *values)
{
	enum attempt attempt = READ_TORN;

	for (uint32_t i = 0; i < MAX_ATTEMPTS && attempt == READ_TORN; i++)
		attempt = attempt_rdpmc(group, values);
	return attempt == READ_DONE;
}

/* The page has the times as of the last switch. Tells if it could bring them up to now. */
static bool read_times(const struct perf_group *group, struct perf_reading *reading)
{
	const volatile struct perf_event_mmap_page *page = group->pages[0];
	bool has_time_base;
	uint32_t lock;

	do {
		uint64_t since = 0;

		lock = page->lock;
		has_time_base = page->cap_user_time;
		if (has_time_base) {
			uint64_t ticks = __builtin_ia32_rdtsc();
			uint32_t shift = page->time_shift;

			since = page->time_offset + (ticks >> shift) * page->time_mult +
				((ticks & ((UINT64_C(1) << shift) - 1)) * page->time_mult >> shift);
		}
		reading->enabled_ns = page->time_enabled + since;
		reading->running_ns = page->time_running + since;
	} while (page->lock != lock);
	return has_time_base;
}

bool perf_group_read(const struct perf_group *group, struct perf_reading *reading)
{
	size_t bytes = offsetof(struct perf_reading, values) + group->count * sizeof(uint64_t);

	return perf_kernel_read(group->fds[0], reading, bytes) == (long)bytes &&
	       reading->count == group->count;
}

/* The counts of the other kind of core stand still, so their last reading usually holds. */
static void refresh_idle_group(struct perf_group *group, bool may_reuse)
{
	uint32_t lock = group->has_rdpmc ? group->pages[0]->lock : 0;
	bool is_idle = group->has_rdpmc && !group->pages[0]->index;

	if (may_reuse && is_idle && group->has_before && group->idle_lock == lock)
		return;
	group->has_before = perf_group_read(group, &group->before);
	group->idle_lock = is_idle ? lock : ~lock;
}

void perf_source_start(struct source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	struct perf_group *fast = NULL;

	for (uint32_t i = 0; i < source->group_count; i++)
		if (source->groups[i].has_rdpmc && source->groups[i].pages[0]->index)
			fast = &source->groups[i];
	for (uint32_t i = 0; i < source->group_count; i++)
		if (&source->groups[i] != fast)
			refresh_idle_group(&source->groups[i], fast != NULL);
	source->fast = fast;
	if (!fast)
		return;
	fast->has_before = true;
	fast->idle_lock = ~fast->pages[0]->lock;
	source->has_time_base = read_times(fast, &fast->before);
	if (read_by_rdpmc(fast, fast->before.values))
		return;
	source->fast = NULL;
	for (uint32_t i = 0; i < source->group_count; i++)
		refresh_idle_group(&source->groups[i], false);
}

uint64_t perf_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
	for (; enabled_ns > UINT32_MAX; enabled_ns /= 2)
		running_ns /= 2;
	running_ns += !running_ns;
	return value / running_ns * enabled_ns + value % running_ns * enabled_ns / running_ns;
}

/* What one event did in a segment, over all the groups that have it. */
struct share {
	uint64_t value;
	uint64_t enabled_ns; /* of the last such group */
	uint64_t running_ns;
	uint32_t groups;
	uint32_t groups_that_ran;
};

static void sum_event(struct share *share, const struct perf_source *source,
		      const struct perf_reading *after, uint32_t position)
{
	share->value = share->enabled_ns = share->running_ns = 0;
	share->groups = share->groups_that_ran = 0;
	for (uint32_t g = 0; g < source->group_count; g++) {
		const struct perf_group *group = &source->groups[g];

		for (uint32_t i = 0; i < group->count; i++) {
			if (group->positions[i] != position)
				continue;
			share->value += after[g].values[i] - group->before.values[i];
			share->running_ns += after[g].running_ns - group->before.running_ns;
			share->enabled_ns = after[g].enabled_ns - group->before.enabled_ns;
			share->groups++;
			share->groups_that_ran += after[g].running_ns != group->before.running_ns;
		}
	}
}

static enum flaw judge(const struct perf_source *source, struct share *share, uint64_t enabled_ns)
{
	uint64_t slack_ns = source->pmu_count > 1 && share->running_ns ? HYBRID_SLACK_NS : 0;

	/* Its own group's times were read together, so they agree to the nanosecond. */
	if (share->groups < source->pmu_count &&
	    (!share->groups || share->running_ns < share->enabled_ns))
		return FLAW_UNCOUNTED_CORE;
	if (share->running_ns + slack_ns >= enabled_ns) {
		if (share->groups_that_ran > 1)
			return FLAW_CHANGED_CORE;
		return source->expects_rdpmc ? FLAW_UNCALIBRATED : FLAW_NONE;
	}
	if (!share->running_ns || (source->fast && !source->has_time_base))
		return FLAW_NOT_SCHEDULED;
	share->value = perf_scale(share->value, enabled_ns, share->running_ns);
	return FLAW_MULTIPLEXED;
}

static void stop_slowly(const struct perf_source *source, struct meter *meter)
{
	struct perf_reading after[MAX_PMUS];
	uint32_t reference = source->fast ? (uint32_t)(source->fast - source->groups) : 0;
	bool is_read = source->group_count > 0;

	for (uint32_t i = 0; i < source->group_count; i++)
		is_read &= perf_group_read(&source->groups[i], &after[i]) &&
			   source->groups[i].has_before;
	for (uint32_t members = source->members; members; members &= members - 1) {
		uint32_t position = (uint32_t)__builtin_ctz(members);
		struct share share;

		meter->segment_flaws[position] = FLAW_READ_FAILED;
		if (!is_read)
			continue;
		sum_event(&share, source, after, position);
		meter->segment_flaws[position] = (uint8_t)judge(
			source, &share,
			after[reference].enabled_ns - source->groups[reference].before.enabled_ns);
		meter->segment[position] = (int64_t)share.value;
	}
}

static bool has_lost_time(const struct perf_group *group)
{
	const volatile struct perf_event_mmap_page *page = group->pages[0];
	uint64_t lost_ns;
	uint32_t lock;

	do {
		lock = page->lock;
		lost_ns = page->time_enabled - page->time_running;
	} while (page->lock != lock);
	return lost_ns != group->before.enabled_ns - group->before.running_ns;
}

void perf_source_stop(struct source *base, struct meter *meter)
{
	const struct perf_source *source = (struct perf_source *)base;
	const struct perf_group *fast = source->fast;
	uint32_t uncounted = source->members;
	uint64_t values[TARE_MAX_EVENTS];

	if (!fast || !read_by_rdpmc(fast, values) || has_lost_time(fast)) {
		stop_slowly(source, meter);
		return;
	}
	for (uint32_t i = 0; i < fast->count; i++) {
		meter->segment[fast->positions[i]] = (int64_t)(values[i] - fast->before.values[i]);
		uncounted &= ~(1u << fast->positions[i]);
	}
	for (; uncounted; uncounted &= uncounted - 1)
		meter->segment_flaws[__builtin_ctz(uncounted)] = FLAW_UNCOUNTED_CORE;
}

static uint64_t context_switches(void)
{
	struct rusage usage;

	usage.ru_nvcsw = usage.ru_nivcsw = 0;
	linux_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
	return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

void rusage_source_start(struct source *base)
{
	((struct perf_source *)base)->groups[0].before.values[0] = context_switches();
}

void rusage_source_stop(struct source *base, struct meter *meter)
{
	const struct perf_source *source = (struct perf_source *)base;
	uint64_t switches = context_switches() - source->groups[0].before.values[0];

	for (uint32_t members = source->members; members; members &= members - 1)
		meter->segment[__builtin_ctz(members)] = (int64_t)switches;
}
