/* Chooses what records a request: the first backend that can, unless the user has named one. */
#include "request.h"

#include "count/backends/perf/perf.h"

#include <stdio.h>

#define MIN_TIMER_PERIOD_NS 10000u

static int create_plain(struct run **run, const struct capture_request *request,
			struct recording_writer *writer)
{
	(void)writer;
	return capture_create_native(run, request);
}

static int64_t drain_nothing(struct run *run)
{
	(void)run;
	return INT32_MAX;
}

static int conclude_nothing(struct run *run)
{
	(void)run;
	return 0;
}

/* For a timeline, which the program takes by itself. */
static const struct capture_operations no_capture = { &perf_run, create_plain, drain_nothing,
						      conclude_nothing };

static const char *options_of(const struct record_request *request)
{
	const char *text = request->shared.options.data;

	text = text ? text : getenv("TARE_OPTIONS");
	return text ? text : "";
}

/* NULL if the user has not said. */
static const char *events_of(const struct record_request *request)
{
	const char *text = request->shared.events.data;

	text = text ? text : getenv("TARE_EVENTS");
	return text && *text ? text : NULL;
}

static int plan_on(struct recorder *recorder, const struct record_request *request,
		   const char *backend, const char *events)
{
	struct text options = { 0 };

	text_printf(&options, "%s,backend=%s", options_of(request), backend);

	int error = options.has_failed ? fail_out_of_memory()
				       : plan_make(&recorder->plan, events, options.data);
	text_free(&options);
	return error;
}

static int start(struct recorder *recorder, const struct capture_operations *operations,
		 enum recording_mode mode, struct recording_writer *writer)
{
	recorder->operations = operations;
	recorder->request.mode = mode;
	return operations->create(&recorder->run, &recorder->request, writer);
}

static int check_period(const struct recorder *recorder)
{
	const struct event_list *list = &recorder->plan.events;
	uint64_t period = recorder->request.period;

	for (uint32_t i = 0; i < list->count && period && period < MIN_TIMER_PERIOD_NS; i++)
		if (list->events[i].id == EVENT_TIME || list->events[i].id == EVENT_TASK_CLOCK)
			return fail(
				TARE_EINVAL,
				"the period of '%s' is in nanoseconds, and the kernel's timer is "
				"not that fine; give -c %u or more",
				list->events[i].name, MIN_TIMER_PERIOD_NS);
	return 0;
}

static int try_perf(struct recorder *recorder, const struct record_request *request,
		    struct recording_writer *writer)
{
	const char *events = events_of(request);

	if (request->is_trace) {
		int error = plan_on(recorder, request, "perf", "time");

		if (!error)
			error = events_parse(&recorder->plan.events, "taken-branches",
					     clock_backend.presets);
		return error ? error : start(recorder, &perf_capture, RECORDING_TRACE, writer);
	}
	if (!events)
		events = perf_diagnose() == PERF_WORKS ? "cycles" : "time";

	int error = plan_on(recorder, request, "perf", events);
	if (!error)
		error = check_period(recorder);
	return error ? error : start(recorder, &perf_capture, RECORDING_SAMPLED, writer);
}

static int try_clock(struct recorder *recorder, const struct record_request *request,
		     struct recording_writer *writer)
{
	const char *events = events_of(request);
	const struct event_list *list = &recorder->plan.events;

	if (request->is_trace || request->capture.wants_branch_stacks)
		return fail(TARE_ENOTSUP, "the clock backend has no branches; use perf or soft");

	int error = plan_on(recorder, request, "clock", events ? events : "time");
	if (!error && (list->count > 1 || list->events[0].id != EVENT_TIME))
		error = fail(TARE_ENOTSUP, "the clock backend samples only 'time'; give -e time");
	if (!error)
		error = check_period(recorder);
	return error ? error : start(recorder, &timer_capture, RECORDING_SAMPLED, writer);
}

/* Where perf_event is refused, time can still be sampled. Failing that, the refusal stands. */
static int try_perf_or_clock(struct recorder *recorder, const struct record_request *request,
			     struct recording_writer *writer)
{
	char refusal[ERROR_BYTES];
	int error = try_perf(recorder, request, writer);

	if (error != TARE_EACCES)
		return error;
	snprintf(refusal, sizeof(refusal), "%s", tare_last_error());
	return try_clock(recorder, request, writer) ? fail(error, "%s", refusal) : 0;
}

static int try_soft(struct recorder *recorder, const struct record_request *request,
		    struct recording_writer *writer)
{
	enum recording_mode mode = request->capture.period ? RECORDING_SAMPLED : RECORDING_EXACT;
	const char *events = events_of(request);

	if (request->is_trace) {
		events = "taken-branches";
		mode = RECORDING_TRACE;
	} else if (!events) {
		events = mode == RECORDING_SAMPLED ? "instructions" : "@basic";
	}

	int error = plan_on(recorder, request, "soft", events);
	if (error)
		return error;

	const struct event *first = &recorder->plan.events.events[0];
	if (first->id >= TRACED_EVENTS)
		return fail(TARE_ENOTSUP,
			    "the soft backend cannot record '%s', since it translates the program; "
			    "record that by itself, on the perf backend",
			    first->name);
	return start(recorder, &soft_capture, mode, writer);
}

/* The program opens its own counters, so this only finds out early whether it can. */
static int try_timeline(struct recorder *recorder, const struct record_request *request,
			struct recording_writer *writer)
{
	const char *events = request->shared.events.data;
	int error = plan_make(&recorder->plan, events ? events : "time", options_of(request));

	if (error)
		return error;
	if (recorder->plan.events.count > 1)
		return fail(TARE_EINVAL, "a timeline runs along one event; give -e only one");
	return start(recorder, &no_capture, RECORDING_TIMELINE, writer);
}

static int try_each(struct recorder *recorder, const struct record_request *request,
		    struct recording_writer *writer)
{
	const char *events = events_of(request);
	char refusal[ERROR_BYTES];

	/* The branch trace store drops what tare does not take in time, so it has to be named. */
	if (request->is_trace || (!events && perf_diagnose() != PERF_WORKS))
		return try_soft(recorder, request, writer);
	if (events) {
		int error = plan_make(&recorder->plan, events, options_of(request));

		if (error || recorder->plan.backend->traces)
			return error ? error : try_soft(recorder, request, writer);
	}

	int error = (events ? try_perf_or_clock : try_perf)(recorder, request, writer);
	if (error != TARE_ENOTSUP && error != TARE_EACCES)
		return error;
	snprintf(refusal, sizeof(refusal), "%s", tare_last_error());

	int second_error = try_soft(recorder, request, writer);
	return second_error && events ? fail(error, "%s", refusal) : second_error;
}

static int fail_on_flag(const char *flag, const char *backend, const char *other)
{
	return fail(TARE_EINVAL,
		    "%s works only on the %s backend, and does not go with %s; leave one out", flag,
		    backend, other);
}

int recorder_create(struct recorder *recorder, const struct record_request *request,
		    struct recording_writer *writer)
{
	struct options options;
	int error = request->shared.events.has_failed || request->shared.options.has_failed
			    ? fail_out_of_memory()
			    : options_parse(&options, options_of(request));

	if (error)
		return error;
	recorder->request = request->capture;
	recorder->request.plan = &recorder->plan;
	if (request->wants_timeline)
		return try_timeline(recorder, request, writer);

	bool is_soft = options.backend && options.backend->traces;
	bool is_perf = options.backend && !is_soft;
	if (request->soft_flag && (is_perf || request->perf_flag))
		return fail_on_flag(request->soft_flag, "soft",
				    is_perf ? "another one" : request->perf_flag);
	if (request->perf_flag && is_soft)
		return fail_on_flag(request->perf_flag, "perf", "the soft one");
	if (is_perf && strcmp(options.backend->name, "perf") != 0 &&
	    options.backend != &clock_backend)
		return fail(TARE_ENOTSUP, "the %s backend cannot record; use perf, soft or clock",
			    options.backend->name);
	if (is_soft || request->soft_flag)
		return try_soft(recorder, request, writer);
	if (is_perf)
		return (options.backend == &clock_backend ? try_clock : try_perf)(recorder, request,
										  writer);
	return (request->perf_flag ? try_perf_or_clock : try_each)(recorder, request, writer);
}

const char *recorder_backend(const struct recorder *recorder)
{
	return recorder->operations == &perf_capture ? "perf" : recorder->plan.backend->name;
}
