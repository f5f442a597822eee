/*
 * Records a whole program under the translator. To trace one region, the program runs natively
 * instead, and its library finds the journals through the environment.
 */
#include "capture/capture.h"
#include "capture/soft/collector/collector.h"

#include "count/ledger/lifeline.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEVER_BEGAN                                                                                \
	"The program never began a region of that name, or cannot be traced. Check the name, and " \
	"that it is built for x86-64 with this version of libtare."

struct run {
	const struct capture_request *request;
	struct run *translated; /* soft_run's, unless only a region is traced */
	struct run *native;	/* perf_run's, if it is */
	struct journal_pool *pool;
	uint32_t capacity;
	int pool_fd;
	struct text variable;
	struct collector *collector;
};

static void destroy(struct run *run)
{
	collector_destroy(run->collector);
	if (run->translated)
		soft_run.destroy(run->translated);
	else if (run->pool)
		munmap(run->pool, journal_pool_bytes(run->capacity));
	if (run->native)
		perf_run.destroy(run->native);
	if (run->pool_fd >= 0)
		close(run->pool_fd);
	text_free(&run->variable);
	free(run);
}

static int create_own_pool(struct run *run)
{
	run->capacity = journal_pool_fit(true);
	run->pool_fd = run->capacity ? memfd_create("tare", MFD_CLOEXEC) : -1;
	if (run->pool_fd >= 0 && !ftruncate(run->pool_fd, (off_t)journal_pool_bytes(run->capacity)))
		run->pool = collector_map_pool(NULL, run->pool_fd, run->capacity);
	if (run->pool)
		return 0;
	return fail(
		TARE_ENOMEM,
		"cannot make the shared memory for the trace: %s; raise the limits on file size, "
		"open files and address space",
		strerror(run->capacity ? errno : ENOMEM));
}

static int check(const struct capture_request *request)
{
	const struct event *first = &request->plan->events.events[0];

	if (request->wants_branch_stacks)
		return fail(
			TARE_ENOTSUP,
			"the soft backend has no LBR; use 'tare trace', which keeps every branch");
	if (request->mode == RECORDING_SAMPLED && !event_is_traceable(first))
		return fail(TARE_ENOTSUP,
			    "the soft backend cannot sample '%s'; use the perf backend",
			    first->name);
	if (request->mode == RECORDING_SAMPLED && request->jitter >= request->period)
		return fail(TARE_EINVAL, "the jitter must be less than the period; lower it");
	if (request->region && (!*request->region || strlen(request->region) > TARE_MAX_NAME_BYTES))
		return fail(TARE_EINVAL, "a region's name has 1 to %u bytes; check it",
			    TARE_MAX_NAME_BYTES);
	return 0;
}

static int set_up(struct run *run, struct recording_writer *writer)
{
	const struct capture_request *request = run->request;
	struct collector_settings settings = {
		.mode = request->mode,
		.wants_call_paths = request->wants_call_paths && request->mode != RECORDING_TRACE,
		.is_of_whole_programs = !request->region,
		.period = request->period,
		.jitter = request->jitter,
		.seed = request->seed,
	};
	int error = request->region ? create_own_pool(run)
				    : soft_run_create_with_journals(&run->translated, request->plan,
								    &request->settings, &run->pool,
								    &run->capacity);

	collector_choose_events(&settings, &request->plan->events);
	if (!error)
		error = collector_create(&run->collector, &settings, run->pool, run->capacity,
					 writer);
	if (error || !request->region)
		return error;
	text_printf(&run->variable, WATCH_VARIABLE "=/proc/%d/fd/%d %" PRIu64 " %s", getpid(),
		    run->pool_fd, run->pool->identity, request->region);
	return run->variable.has_failed ? fail_out_of_memory()
					: capture_create_native(&run->native, request);
}

static int create(struct run **out, const struct capture_request *request,
		  struct recording_writer *writer)
{
	int error = check(request);

	if (error)
		return error;

	struct run *run = calloc(1, sizeof(*run));
	if (!run)
		return fail_out_of_memory();
	run->request = request;
	run->pool_fd = -1;
	error = set_up(run, writer);
	if (error)
		destroy(run);
	else
		*out = run;
	return error;
}

static int watch(struct run *run, pid_t child)
{
	return run->translated ? soft_run.watch(run->translated, child) : 0;
}

static void attend(struct run *run)
{
	if (run->translated)
		soft_run.attend(run->translated);
}

static int execute(struct run *run, const char *path, char *const argv[], char *const envp[])
{
	return run->translated ? soft_run.execute(run->translated, path, argv, envp)
			       : perf_run.execute(run->native, path, argv, envp);
}

static int64_t drain(struct run *run)
{
	collector_drain(run->collector);
	return 0;
}

static void finish(struct run *run, int wait_status, const struct rusage *usage)
{
	if (run->translated)
		soft_run.finish(run->translated, wait_status, usage);
}

static int conclude(struct run *run)
{
	return collector_finish(run->collector, true);
}

static void read_events(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	const struct collector_result *collected = collector_result(run->collector);
	const struct event_list *list = &run->request->plan->events;

	if (run->translated)
		soft_run.read(run->translated, events);
	for (uint32_t i = 0; i < list->count; i++) {
		if (!run->translated) {
			events[i] = (struct event_result){ .quality = TARE_EXACT };
			memcpy(events[i].name, list->events[i].name, sizeof(events[i].name));
		}
		if (events[i].quality == TARE_INVALID)
			continue;

		struct recording_total total =
			collector_total(collected, &list->events[i], events[i].quality);
		if (!run->translated && !collected->thread_count && total.quality != TARE_INVALID)
			total = (struct recording_total){ TARE_NO_VALUE, TARE_INVALID,
							  NEVER_BEGAN };
		events[i].value = total.value;
		events[i].quality = total.quality;
		if (total.reason)
			snprintf(events[i].reason, sizeof(events[i].reason), "%s", total.reason);
	}
}

static const char *note(struct run *run, uint32_t index)
{
	const struct collector_result *collected = collector_result(run->collector);

	if (index < collected->note_count)
		return collected->notes[index];
	index -= collected->note_count;
	if (run->translated)
		return soft_run.note(run->translated, index);
	return index || collected->thread_count ? NULL : NEVER_BEGAN;
}

const char *soft_capture_variable(const struct run *run)
{
	return run->variable.data;
}

static const struct run_operations operations = {
	.watch = watch,
	.execute = execute,
	.attend = attend,
	.finish = finish,
	.read = read_events,
	.note = note,
	.destroy = destroy,
};

const struct capture_operations soft_capture = {
	.run = &operations,
	.create = create,
	.drain = drain,
	.conclude = conclude,
};
