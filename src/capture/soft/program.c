/*
 * Records a whole program under the translator. To trace one region, the program runs natively
 * instead, and its library finds the journals through the environment.
 */
#include "capture/recorder.h"
#include "capture/soft/collector/collector.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEVER_BEGAN                                                                                \
	"The program never began a region of that name, or cannot be traced. Check the name, and " \
	"that it is built for x86-64 with this version of libtare."

struct capture {
	struct recorder *recorder;
	struct collector *collector;
	/* Only for a region. Otherwise the pool is the translator's. */
	struct journal_pool *pool;
	uint32_t capacity;
	int pool_fd;
};

static void destroy(void *state)
{
	const struct capture *capture = state;

	collector_destroy(capture->collector);
	if (capture->pool)
		munmap(capture->pool, journal_pool_bytes(capture->capacity));
	if (capture->pool_fd >= 0)
		close(capture->pool_fd);
}

static int choose_events(struct recorder *recorder)
{
	const struct capture_request *request = recorder->request;
	const struct event *first = &recorder->plan.events.events[0];
	const char *usual = request->period ? "instructions" : "@basic";
	int error = recorder_plan(recorder, request->is_trace ? "taken-branches" : usual);

	if (error)
		return error;
	if (!request->is_trace && !request->period)
		recorder->mode = RECORDING_EXACT;
	if (first->id >= TRACED_EVENTS)
		return fail(TARE_ENOTSUP,
			    "the soft backend cannot record '%s', since it translates the program; "
			    "record that by itself, on the perf backend",
			    first->name);
	if (request->wants_branch_stacks)
		return fail(
			TARE_ENOTSUP,
			"the soft backend has no LBR; use 'tare trace', which keeps every branch");
	if (request->region && strlen(request->region) > TARE_MAX_NAME_BYTES)
		return fail(TARE_EINVAL, "a region's name has 1 to %u bytes; check it",
			    TARE_MAX_NAME_BYTES);
	return 0;
}

static int collect_region(struct capture *capture, const struct collector_settings *settings)
{
	struct recorder *recorder = capture->recorder;
	uint32_t capacity = capture->capacity = journal_pool_fit(true);

	capture->pool_fd = capacity ? memfd_create("tare", MFD_CLOEXEC) : -1;
	if (capture->pool_fd >= 0 &&
	    !ftruncate(capture->pool_fd, (off_t)journal_pool_bytes(capacity)))
		capture->pool = collector_map_pool(NULL, capture->pool_fd, capacity);
	if (!capture->pool)
		return fail(TARE_ENOMEM,
			    "cannot make the shared memory for the trace: %s; raise the limits on "
			    "file size, open files and address space",
			    strerror(capacity ? errno : ENOMEM));

	int error = collector_create(&capture->collector, settings, capture->pool, capacity,
				     recorder->writer);
	if (error)
		return error;
	/* The lifeline carries it through `env -i`, and tells of processes that are cut off. */
	recorder->launch.mailbox.variable = WATCH_VARIABLE;
	return launch_put_variable(
		&recorder->launch, WATCH_VARIABLE "=/proc/%d/fd/%d %" PRIu64 " %s", getpid(),
		capture->pool_fd, capture->pool->identity, recorder->request->region);
}

static int create(void *state, struct recorder *recorder)
{
	struct capture *capture = state;
	const struct capture_request *request = recorder->request;
	struct launch *launch = &recorder->launch;
	int error = choose_events(recorder);
	struct collector_settings settings = {
		.mode = recorder->mode,
		.wants_call_paths = request->wants_call_paths,
		.is_of_whole_programs = !request->region,
		.period = request->period,
		.jitter = request->jitter,
		.seed = request->seed,
	};

	*capture = (struct capture){ recorder, .pool_fd = -1 };
	if (error)
		return error;
	collector_choose_events(&settings, &recorder->plan.events);
	if (request->region)
		return collect_region(capture, &settings);
	launch->settings.keeps_journals = true;
	error = launch_count(launch);
	return error ? error
		     : collector_create(&capture->collector, &settings, launch->journals,
					launch->journal_capacity, recorder->writer);
}

static int64_t drain(void *capture)
{
	collector_drain(((struct capture *)capture)->collector);
	return 0;
}

static int conclude(void *state, struct notes *notes)
{
	const struct capture *capture = state;
	int error = collector_finish(capture->collector, true);
	const struct collector_result *collected = collector_result(capture->collector);

	notes_merge(notes, &collected->notes);
	if (capture->pool && !collected->thread_count)
		notes_add(notes, NEVER_BEGAN);
	return error;
}

static void read_events(void *state, struct event_result events[TARE_MAX_EVENTS])
{
	const struct capture *capture = state;
	const struct collector_result *collected = collector_result(capture->collector);
	const struct recorder *recorder = capture->recorder;
	const char *region = recorder->request->region;

	launch_read(&recorder->launch, events);
	for (uint32_t i = 0; i < recorder->plan.events.count; i++) {
		if (region)
			events[i].quality = TARE_EXACT;
		if (events[i].quality == TARE_INVALID)
			continue;

		struct recording_total total = collector_total(
			collected, &recorder->plan.events.events[i], events[i].quality);
		events[i].value = total.value;
		events[i].quality = total.quality;
		if (total.reason)
			snprintf(events[i].reason, sizeof(events[i].reason), "%s", total.reason);
	}
	if (region && mailbox_lacks_calls(&recorder->launch.mailbox, region))
		event_invalidate(events, "a process that began the region could not reach tare, as "
					 "after sudo, su or a setuid program, so its calls are "
					 "missing; run 'tare trace' on that process itself");
	else if (region && !collected->thread_count && events->quality != TARE_INVALID)
		event_invalidate(events, NEVER_BEGAN);
}

const struct capture_operations soft_capture = {
	.bytes = sizeof(struct capture),
	.create = create,
	.drain = drain,
	.conclude = conclude,
	.read = read_events,
	.destroy = destroy,
};
