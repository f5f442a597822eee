/* Chooses what records a request: the first backend that can, unless the user has named one. */
#include "recorder.h"

#include "count/backends/perf/perf.h"

#include <stdio.h>

#define MIN_TIMER_PERIOD_NS 10000u
#define CAPTURE_OF(name) &name##_capture,

/* Its counts belong to no instruction. */
const struct capture_operations msr_capture = { 0 };

const char *recorder_events(const struct recorder *recorder, const char *usual)
{
	const char *events = launch_request_events(&recorder->request->launch);

	return events ? events : usual;
}

int recorder_plan(struct recorder *recorder, const char *events)
{
	return plan_make_on(&recorder->plan, recorder->backend, events,
			    recorder->request->launch.options.data);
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

static int try_backend(struct recorder *recorder, const struct backend *backend)
{
	static const struct capture_operations *const captures[] = { BACKENDS(CAPTURE_OF) };

	recorder->backend = backend;
	recorder->operations = captures[backend_position(backend)];
	if (!recorder->operations->create)
		return fail(TARE_ENOTSUP, "the %s backend cannot record; use perf, soft or clock",
			    backend->name);
	return recorder->operations->create(recorder);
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
	const char *events = recorder_events(recorder, NULL);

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
	const char *events = recorder->request->launch.events.data;
	int error = recorder_plan(recorder, events ? events : "time");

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
