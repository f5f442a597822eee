#include "stat.h"

#include "base/units.h"
#include "base/wording.h"
#include "os/clock.h"
#include "os/host.h"
#include "results/write/write.h"

#include <stdio.h>

struct session {
	struct stat_request *request;
	struct plan plan;
	struct launch launch;
	struct result result;
	struct result_writer writer;
	struct text text;
	/* The totals now, and at the end of the last interval. */
	struct event_result latest[TARE_MAX_EVENTS], earlier[TARE_MAX_EVENTS];
	bool has_earlier;
	int64_t interval_end_ns;
};

static int plan_on_soft(struct launch_request *request, struct plan *plan,
			const struct backend *named)
{
	char refusal[ERROR_BYTES];

	if (named && !named->traces)
		return fail(TARE_EINVAL,
			    "%s works only on the soft backend, not on %s; leave one out",
			    request->soft_flag, named->name);
	launch_request_set_option(request, "backend", TRACER_NAME);

	int error = request->options.has_failed
			    ? fail_out_of_memory()
			    : plan_make(plan, request->events.data, request->options.data);
	if (!error && !plan->backend->traces)
		error = fail(TARE_ENOTSUP, "that counts no clocks; ask for 'instructions'");
	if (error != TARE_ENOTSUP)
		return error;
	snprintf(refusal, sizeof(refusal), "%s", tare_last_error());
	return fail(error, "%s works only on the soft backend, and %s", request->soft_flag,
		    refusal);
}

static int make_plan(struct session *session)
{
	struct launch_request *request = &session->request->launch;
	const struct backend *named;
	int error = launch_request_backend(request, &named);

	if (error)
		return error;
	if (session->request->wants_parts[PART_CPU] && !(named && named->is_per_cpu))
		return fail(TARE_EINVAL,
			    "--cpus works only on the msr backend; add --backend msr, or "
			    "use --options pin=CPU");
	if (request->soft_flag)
		return plan_on_soft(request, &session->plan, named);
	if (named && named->stand_in_events && !launch_request_events(request))
		text_add(&request->events, named->stand_in_events());
	return plan_make(&session->plan, request->events.data, request->options.data);
}

static void end_interval(struct session *session)
{
	const struct output *output = &session->request->output;
	const struct result_format *format = session->writer.format;
	struct event_result events[TARE_MAX_EVENTS];
	struct part interval = { .end_ns = session->launch.end_ns - session->launch.start_ns,
				 .counts = { events, session->plan.events.count, SPREAD_NONE } };

	memcpy(events, session->latest, sizeof(events));
	for (size_t i = 0; session->has_earlier && i < interval.counts.count; i++)
		event_subtract(&events[i], &session->earlier[i]);
	if (format->write_interval)
		format->write_interval(&session->writer, &interval, !session->has_earlier);
	else
		result_add_part(&session->result, PART_INTERVAL, &interval);
	memcpy(session->earlier, session->latest, sizeof(session->earlier));
	session->has_earlier = true;
	if (format->write_interval && !output->path && !output_write(output, &session->text))
		text_free(&session->text);
}

static int64_t tick(void *context)
{
	struct session *session = context;
	int64_t period_ns = (int64_t)session->request->interval_ms * NS_PER_MS;

	if (!session->interval_end_ns)
		return session->interval_end_ns = session->launch.start_ns + period_ns;
	launch_read(&session->launch, session->latest);
	end_interval(session);
	/* Intervals that were missed, while tare was stopped, are not made up for. */
	return session->interval_end_ns +=
	       ((os_time_ns() - session->interval_end_ns) / period_ns + 1) * period_ns;
}

/* From here on, functions give 0 or an exit status, with the error set. */
static int count_once(struct session *session)
{
	int status =
		launch_count(&session->launch) ? EXIT_OWN_FAILURE : launch_run(&session->launch);

	if (status)
		return status;
	launch_read(&session->launch, session->latest);
	if (session->request->interval_ms)
		end_interval(session);
	return result_add_run(&session->result, session->latest, session->plan.events.count) ||
			       stat_add_parts(&session->result, &session->launch)
		       ? EXIT_OWN_FAILURE
		       : 0;
}

static int count_program(struct session *session, struct program_end *end)
{
	struct result *result = &session->result;
	struct launch *launch = &session->launch;

	launch->plan = &session->plan;
	launch->tick = session->request->interval_ms ? tick : NULL;
	do {
		int status = count_once(session);

		if (status)
			return status;
		/* A later run's success does not hide a failure. */
		if (!end->exit_status || launch->end.signal)
			*end = launch->end;
	} while (result->run_count < result->repeats && !launch->was_told_to_stop && !end->signal);
	result_average_runs(result);
	notes_merge(&result->notes, &launch->notes);
	if (result->run_count < result->repeats)
		notes_add(&result->notes, "A signal ended the series during run %u of %u.",
			  result->run_count, result->repeats);
	return 0;
}

static int pass_request(struct launch *launch, const struct launch_request *request)
{
	int error = launch_open_mailbox(launch, LEDGER_DIRECTORY_VARIABLE);

	if (!error && request->events.length)
		error = launch_put_variable(launch, "TARE_EVENTS=%s", request->events.data);
	if (!error && request->options.length)
		error = launch_put_variable(launch, "TARE_OPTIONS=%s", request->options.data);
	return error;
}

/* The program counts itself, so it runs with nothing counted from outside. */
static int count_regions(struct session *session, struct program_end *end)
{
	const struct event_list *list = &session->plan.events;
	struct result *result = &session->result;
	struct launch *launch = &session->launch;

	launch->fixes_addresses = launch->settings.is_reproducible;

	int status = pass_request(launch, &session->request->launch) ? EXIT_OWN_FAILURE
								     : launch_run(launch);
	if (status)
		return status;
	*end = launch->end;
	notes_merge(&result->notes, &launch->notes);
	if (mailbox_read_regions(&launch->mailbox, result) ||
	    result_keep_counts(result, &result->totals, NULL, list->count))
		return EXIT_OWN_FAILURE;
	for (uint32_t i = 0; i < list->count; i++) {
		memcpy(result->totals.items[i].name, list->events[i].name, EVENT_NAME_BYTES);
		event_invalidate(&result->totals.items[i],
				 "only regions were counted; " WHOLE_PROGRAM_REMEDY);
	}
	if (launch->was_outlived)
		notes_add(&result->notes, "A child outlived the program; the calls that it "
					  "had not finished by then are left out.");
	/* Only where there is a translator does a 32-bit program have another tracer than tare. */
	if (!result->regions.count && session->plan.backend->traces && launch_counts_programs)
		notes_add(&result->notes, "A 32-bit program has no soft backend: give it only "
					  "'-e instructions,branches', with no --backend or "
					  "--reproducible.");
	return 0;
}

static int prepare(struct session *session)
{
	struct stat_request *request = session->request;
	struct result *result = &session->result;

	os_clock_start();
	if (make_plan(session) || output_settle(&request->output, RESULT_FORMATS) ||
	    launch_request_put_variables(&request->launch, &session->launch))
		return EXIT_OWN_FAILURE;
	session->writer = (struct result_writer){
		request->separator ? &result_as_perf_csv : result_format_of(request->output.format),
		&session->text, output_has_colour(&request->output), request->separator
	};
	result->command = (const char *const *)request->launch.command;
	result->backend = session->plan.backend->name;
	result->is_reproducible = request->launch.settings.is_reproducible;
	result->cpu_level = cpu_level_names[request->launch.settings.cpu_level];
	result->repeats = (uint32_t)request->repeats;
	memcpy(result->wants_parts, request->wants_parts, sizeof(result->wants_parts));
	launch_take_signals();
	return 0;
}

static int write_report(struct session *session, const struct program_end *end)
{
	struct result *result = &session->result;

	result->cpu = host_cpu_brand();
	result->host = host_name();
	result->rank = host_rank() == HOST_NO_RANK ? TARE_NO_VALUE : host_rank();
	result->ending = end->cause;
	if (end->signal)
		result->signal = end->signal;
	else
		result->exit_status = end->exit_status;
	result_write(&session->writer, result);
	return output_deliver(&session->request->output, &session->text) ? EXIT_OWN_FAILURE : 0;
}

int stat_run(struct stat_request *request, struct program_end *end)
{
	struct session session = { .request = request,
				   .launch = { .command = request->launch.command,
					       .settings = request->launch.settings,
					       .context = &session },
				   .result = EMPTY_RESULT };
	int status = prepare(&session);

	*end = (struct program_end){ 0 };
	if (!status)
		status = (request->wants_regions ? count_regions : count_program)(&session, end);
	/* First, so that the counters are given back even if the report has to wait for a reader.
	 */
	launch_free(&session.launch);
	if (!status)
		status = write_report(&session, end);
	result_free(&session.result);
	text_free(&session.text);
	return status;
}
