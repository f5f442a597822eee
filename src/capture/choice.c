/* Chooses what records a request: the first backend that can, unless the user has named one. */
#include "recorder.h"

#include "count/backends/perf/perf.h"

#include <stdio.h>

#define MIN_TIMER_PERIOD_NS 10000u
#define CAPTURE_OF(name) &name##_capture,

/* Its counts belong to no instruction. */
const struct capture_operations msr_capture = { 0 };

int recorder_plan(struct recorder *recorder, const char *usual)
{
	const struct launch_request *request = &recorder->request->launch;
	const char *events = recorder->request->is_trace ? NULL : launch_request_events(request);

	return plan_make_on(&recorder->plan, recorder->backend, events ? events : usual,
			    request->options.data);
}

int recorder_check_period(const struct recorder *recorder)
{
	const struct event_list *list = &recorder->plan.events;
	uint64_t period = recorder->request->period;

	for (uint32_t i = 0; i < list->count && period && period < MIN_TIMER_PERIOD_NS; i++)
		if (list->events[i].id == EVENT_TIME || list->events[i].id == EVENT_TASK_CLOCK)
			return fail(
				TARE_EINVAL,
				"the period of '%s' is in nanoseconds, and the kernel's timer is "
				"not that fine; give -c %u or more",
				list->events[i].name, MIN_TIMER_PERIOD_NS);
	return 0;
}

void recorder_dismiss(struct recorder *recorder)
{
	if (recorder->capture)
		recorder->operations->destroy(recorder->capture);
	free(recorder->capture);
	unwinder_destroy(recorder->unwinder);
	recorder->capture = recorder->unwinder = NULL;
}

static int try_backend(struct recorder *recorder, const struct backend *backend)
{
	static const struct capture_operations *const captures[] = { BACKENDS(CAPTURE_OF) };

	recorder_dismiss(recorder);
	recorder->backend = backend;
	recorder->mode = recorder->request->is_trace ? RECORDING_TRACE : RECORDING_SAMPLED;
	recorder->operations = captures[backend_position(backend)];
	if (!recorder->operations->create)
		return fail(TARE_ENOTSUP, "the %s backend cannot record; use perf, soft or clock",
			    backend->name);
	recorder->capture = calloc(1, recorder->operations->bytes);
	return recorder->capture ? recorder->operations->create(recorder->capture, recorder)
				 : fail_out_of_memory();
}

/* If that one cannot either, the earlier refusal stands. */
static int try_instead(struct recorder *recorder, const struct backend *backend, int error)
{
	char refusal[ERROR_BYTES];

	snprintf(refusal, sizeof(refusal), "%s", tare_last_error());
	return try_backend(recorder, backend) ? fail(error, "%s", refusal) : 0;
}

/* Where perf_event is refused, time can still be sampled. */
static int try_samplers(struct recorder *recorder)
{
	int error = try_backend(recorder, &perf_backend);

	return error == TARE_EACCES ? try_instead(recorder, &clock_backend, error) : error;
}

static int try_each(struct recorder *recorder)
{
	const char *events = launch_request_events(&recorder->request->launch);

	/* The branch trace store drops what tare does not take in time, so it has to be named. */
	if (recorder->request->is_trace || (!events && perf_diagnose() != PERF_WORKS))
		return try_backend(recorder, &soft_backend);
	if (events) {
		int error = recorder_plan(recorder, events);

		if (error || recorder->plan.backend->traces)
			return error ? error : try_backend(recorder, recorder->plan.backend);
	}

	int error = events ? try_samplers(recorder) : try_backend(recorder, &perf_backend);
	if (error != TARE_ENOTSUP && error != TARE_EACCES)
		return error;
	return events ? try_instead(recorder, &soft_backend, error)
		      : try_backend(recorder, &soft_backend);
}

/* The program opens its own counters, so this only finds out early whether it can. */
static int plan_timeline(struct recorder *recorder)
{
	const struct launch_request *request = &recorder->request->launch;
	int error = plan_make(&recorder->plan, request->events.data ? request->events.data : "time",
			      request->options.data);

	if (!error && recorder->plan.events.count > 1)
		return fail(TARE_EINVAL, "a timeline runs along one event; give -e only one");
	recorder->backend = recorder->plan.backend;
	recorder->mode = RECORDING_TIMELINE;
	return error;
}

static int fail_on_flag(const char *flag, const char *backend, const char *other)
{
	return fail(TARE_EINVAL,
		    "%s works only on the %s backend, and does not go with %s; leave one out", flag,
		    backend, other);
}

int recorder_choose(struct recorder *recorder)
{
	const char *soft_flag = recorder->request->launch.soft_flag;
	const char *perf_flag = recorder->request->perf_flag;
	const struct backend *named;
	int error = launch_request_backend(&recorder->request->launch, &named);

	if (error)
		return error;
	if (recorder->request->wants_timeline)
		return plan_timeline(recorder);
	if (soft_flag && named && !named->traces)
		return fail_on_flag(soft_flag, "soft", "another one");
	if (soft_flag && perf_flag)
		return fail_on_flag(soft_flag, "soft", perf_flag);
	if (perf_flag && named && named->traces)
		return fail_on_flag(perf_flag, "perf", "the soft one");
	if (named || soft_flag)
		return try_backend(recorder, named ? named : &soft_backend);
	return perf_flag ? try_samplers(recorder) : try_each(recorder);
}
