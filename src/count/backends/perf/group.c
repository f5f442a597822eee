/* Opens a group of events for the calling thread. */
#include "perf.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* Long enough for the kernel to give a waiting group its turn. */
#define SCHEDULING_WAIT_NS 30000000

/* The kernel keeps an event in its group until both of these are gone. */
static void close_last(struct perf_group *group, bool has_mapping, bool has_descriptor)
{
	group->count--;
	if (has_mapping && group->pages[group->count])
		perf_kernel_unmap(group->pages[group->count]);
	if (has_descriptor)
		perf_kernel_close(group->fds[group->count]);
}

void perf_group_close(struct perf_group *group, bool has_mappings, bool has_descriptors)
{
	while (group->count)
		close_last(group, has_mappings, has_descriptors);
}

/* Gives 0 or a negative errno. */
static int add_member(struct perf_group *group, struct perf_event_attr *attribute,
		      const struct event *event, uint32_t position)
{
	attribute->disabled = !group->count;
	attribute->read_format = PERF_FORMAT_GROUP | PERF_COUNT_FORMAT;

	int fd = perf_open_event(attribute, event, 0, group->count ? group->fds[0] : -1);
	if (fd < 0)
		return fd;
	group->fds[group->count] = fd;
	group->pages[group->count] = NULL;
	group->positions[group->count++] = (uint8_t)position;
	return 0;
}

static int64_t thread_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The kernel accepts a group that needs the watchdog's counter, and then never runs it. */
static bool gets_to_run(const struct perf_group *group)
{
	int64_t deadline = thread_time_ns() + SCHEDULING_WAIT_NS;
	struct perf_reading reading;

	while (perf_group_read(group, &reading) && !reading.running_ns)
		if (thread_time_ns() > deadline)
			return false;
	return true;
}

/* Closes members from the last until the rest run. */
static void shrink_to_fit(struct perf_group *group)
{
	perf_kernel_enable_group(group->fds[0]);
	while (group->count && !gets_to_run(group))
		close_last(group, true, true);
}

static int fail_too_many(uint32_t fitting, const struct event *first_left_out)
{
	int watchdog = 0;

	if (!fitting)
		return fail(
			TARE_ETOOMANY,
			"no counter is free for '%s'; stop another profiler that holds them, or "
			"see 'tare doctor'",
			first_left_out->name);
	perf_kernel_setting(PERF_WATCHDOG_PATH, NULL, &watchdog);
	return fail(
		TARE_ETOOMANY,
		"too many events: only the first %u hardware ones fit on this CPU's counters, and "
		"'%s' does not; count the rest in another run%s",
		fitting, first_left_out->name,
		watchdog ? ", or free the NMI watchdog's counter with 'sudo sysctl "
			   "kernel.nmi_watchdog=0'"
			 : "");
}

/* This comes before any read(), after which the kernel would give a new page a wrong offset. */
static void map_pages(struct perf_group *group)
{
	group->has_rdpmc = true;
	for (uint32_t i = 0; i < group->count; i++) {
		group->pages[i] = perf_kernel_map(group->fds[i]);
		group->has_rdpmc &= group->pages[i] && group->pages[i]->cap_user_rdpmc;
	}
}

static int add_members(struct perf_group *group, const struct plan *plan, uint32_t members,
		       const struct perf_pmus *pmus, uint32_t pmu)
{
	const struct event_list *list = &plan->events;
	struct perf_event_attr attribute;
	const struct event *left_out = NULL;

	for (uint32_t i = 0; i < list->count && !left_out; i++) {
		const struct event *event = &list->events[i];

		if (!(members >> i & 1) || !perf_encode(&attribute, event, pmus, pmu))
			continue;

		int error = add_member(group, &attribute, event, i);
		if (!error)
			continue;
		if (group->count && (error == -EINVAL || error == -ENOSPC) &&
		    !perf_end_trial(perf_open_event(&attribute, event, 0, -1)))
			left_out = event;
		else if (pmus->count == 1 || error == -EMFILE || error == -EACCES)
			return perf_fail_to_open(event, error);
	}
	if (!group->count)
		return 0;
	if (!plan->options.avoids_rdpmc && list->events[group->positions[0]].sources & FROM_PMU)
		map_pages(group);

	uint32_t accepted = group->count;
	/* On a hybrid processor, a group does not run while the thread is on the other kind of
	 * core. */
	if (pmus->count == 1)
		shrink_to_fit(group);
	else
		perf_kernel_enable_group(group->fds[0]);
	if (group->count < accepted)
		left_out = &list->events[group->positions[group->count]];
	return left_out ? fail_too_many(group->count, left_out) : 0;
}

int perf_group_open(struct perf_group *group, const struct plan *plan, uint32_t members,
		    const struct perf_pmus *pmus, uint32_t pmu)
{
	memset(group, 0, sizeof(*group));

	int error = add_members(group, plan, members, pmus, pmu);
	if (error)
		perf_group_close(group, true, true);
	return error;
}

uint32_t perf_counters_free(const struct event *event)
{
	struct perf_group group = { 0 };
	struct perf_event_attr attribute;
	struct perf_pmus pmus;

	perf_find_pmus(&pmus);
	perf_encode(&attribute, event, &pmus, 0);
	while (group.count < TARE_MAX_EVENTS && !add_member(&group, &attribute, event, 0))
		continue;
	if (group.count && pmus.count == 1)
		shrink_to_fit(&group);

	uint32_t count = group.count;
	perf_group_close(&group, true, true);
	return count;
}
