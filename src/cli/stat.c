/* tare stat: runs a program, and reports what it cost. */
#include "stat/stat.h"

#include "commands.h"
#include "launch/linux/child.h"
#include "launch/linux/mailbox.h"
#include "recording/writer/writer.h"
#include "results/write/write.h"
#include "stat/portable.h"

#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/wait.h>

#define NS_PER_MS INT64_C(1000000)
#define PERSONALITY_QUERY 0xffffffffu

struct session {
	struct stat_request request;
	struct plan plan;
	struct result_writer writer;
	struct text text;
	struct environment environment;
	struct child child;
	struct result result;
	int wait_status;
	/* The totals now, and at the end of the last interval. */
	struct event_result latest[TARE_MAX_EVENTS], earlier[TARE_MAX_EVENTS];
	int64_t latest_ns;
	bool has_earlier;
};

static const struct result_format *format_for(const struct stat_request *request)
{
	if (request->separator)
		return &result_as_perf_csv;
	if (request->output.format == FORMAT_JSON)
		return &result_as_json;
	return request->output.format == FORMAT_CSV ? &result_as_csv : &result_as_text;
}

static void read_counts(struct session *session)
{
	const struct child *child = &session->child;

	memset(session->latest, 0, sizeof(session->latest));
	session->latest_ns = os_time_ns() - child->start_ns;
	child_read(child, &session->plan.events, session->latest);
	for (uint32_t i = 0; i < session->plan.events.count; i++) {
		struct event_result *event = &session->latest[i];

		if (event->quality != TARE_INVALID)
			event->enabled_ns = event->running_ns = (uint64_t)session->latest_ns;
		if (child->operations->times)
			child->operations->times(child->run, i, &event->enabled_ns,
						 &event->running_ns);
	}
}

static void end_interval(struct session *session)
{
	const struct output *output = &session->request.output;
	const struct result_format *format = session->writer.format;
	struct event_result events[TARE_MAX_EVENTS];
	struct part interval = { .end_ns = session->latest_ns,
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

static void wait_for_child(struct session *session)
{
	int64_t period_ns = session->request.interval_ms * NS_PER_MS;
	struct child *child = &session->child;
	int64_t deadline_ns = period_ns ? child->start_ns + period_ns : CHILD_NO_DEADLINE;

	while (!child_wait(child, deadline_ns) && period_ns) {
		read_counts(session);
		end_interval(session);
		/* Intervals that were missed, while tare was stopped, are not made up for. */
		deadline_ns += ((os_time_ns() - deadline_ns) / period_ns + 1) * period_ns;
	}
}

static int gather(struct session *session)
{
	const struct run_operations *operations = session->child.operations;
	struct result *result = &session->result;
	struct run *run = session->child.run;
	const char *note;

	read_counts(session);
	if (session->request.interval_ms)
		end_interval(session);

	int error = result_add_run(result, session->latest, session->plan.events.count);
	for (uint32_t i = 0; !error && (note = operations->note(run, i)); i++)
		notes_add(&result->notes, "%s", note);
	if (!error && operations == &msr_run && !session->request.repeats)
		error = stat_add_cpus(result, &session->plan, run,
				      session->child.was_outlived ? RUN_CUT_SHORT : 0);
	return error ? error : stat_add_tasks(result, &session->plan, operations, run);
}

static const struct run_operations *operations_for(const struct backend *backend)
{
	if (backend == &msr_backend)
		return &msr_run;
	return backend->traces ? &soft_run : &perf_run;
}

/* From here on, functions give 0 or an exit status, with the error set. */
static int run_once(struct session *session, const struct plan *plan)
{
	struct child *child = &session->child;

	child->command = session->request.command;
	child->environment = session->environment.variables;
	child->pin_cpu = plan->options.pin_cpu;
	child->operations = operations_for(plan->backend);
	child->minds_survivors = !plan->backend->traces;
	if (child->operations->create(&child->run, plan, &session->request.settings))
		return EXIT_OWN_FAILURE;

	int status = child->operations == &msr_run &&
				     msr_run_take_cpus(child->run, &session->request.cpus)
			     ? EXIT_OWN_FAILURE
			     : child_start(child);
	if (!status) {
		wait_for_child(session);
		child->operations->finish(child->run, child->wait_status, &child->usage);
		status = child_release(child);
	}
	if (!status && !session->request.wants_regions && gather(session))
		status = EXIT_OWN_FAILURE;
	child->operations->destroy(child->run);
	/* A later run's success does not hide a failure. */
	if (!session->wait_status || WIFSIGNALED(child->wait_status))
		session->wait_status = child->wait_status;
	return status;
}

static int count_program(struct session *session)
{
	struct result *result = &session->result;
	uint32_t repeats = session->request.repeats;

	do {
		int status = run_once(session, &session->plan);

		if (status)
			return status;
	} while (result->run_count < repeats && !session->child.was_told_to_stop &&
		 !WIFSIGNALED(session->wait_status));
	result_average_runs(result);
	if (result->run_count < repeats)
		notes_add(&result->notes, "A signal ended the series during run %u of %u.",
			  result->run_count, repeats);
	return 0;
}

static int pass_request(struct session *session, struct mailbox *mailbox)
{
	const struct stat_request *request = &session->request;
	struct environment *environment = &session->environment;
	int error = mailbox_make(mailbox, environment, LEDGER_DIRECTORY_VARIABLE);

	if (!error && request->events.length)
		error = environment_set(environment, "TARE_EVENTS", request->events.data);
	if (!error && request->options.length)
		error = environment_set(environment, "TARE_OPTIONS", request->options.data);
	if (!error)
		mailbox_throw_lifeline(mailbox, environment);
	return error;
}

/* A program that runs natively can be given no more than this, and its environment. */
static void fix_addresses(struct result *result)
{
	bool is_fixed =
		personality((unsigned)personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) >= 0;

	notes_add(&result->notes,
		  is_fixed ? "The environment and addresses were fixed; the CPU's "
			     "features and random bytes were the host's."
			   : "Only the environment was fixed, since personality() is "
			     "refused here; addresses may vary.");
}

static void note_missing_calls(struct session *session)
{
	struct result *result = &session->result;

	if (session->child.was_outlived)
		notes_add(&result->notes, "A child outlived the program; the calls that it "
					  "had not finished by then are left out.");
	if (!result->regions.count && session->plan.backend->traces)
		notes_add(&result->notes, "A 32-bit program has no soft backend: give it only "
					  "'-e instructions,branches', with no --backend or "
					  "--reproducible.");
}

/* The program counts itself, so it runs with nothing counted from outside. */
static int count_regions(struct session *session)
{
	static const struct plan nothing = { .backend = &clock_backend,
					     .options.pin_cpu = PIN_NOT };
	struct mailbox mailbox = { 0 };

	if (session->request.settings.is_reproducible)
		fix_addresses(&session->result);

	int status =
		pass_request(session, &mailbox) ? EXIT_OWN_FAILURE : run_once(session, &nothing);
	if (!status && regions_collect(&session->result, &session->plan, &mailbox))
		status = EXIT_OWN_FAILURE;
	note_missing_calls(session);
	mailbox_remove(&mailbox);
	return status;
}

static int write_report(struct session *session)
{
	struct result *result = &session->result;
	struct recording_run run = { 0 };
	int status = session->wait_status;
	char ending[96];

	recording_describe_host(&run);
	result->cpu = run.cpu;
	result->host = run.host;
	result->rank = run.rank < 0 ? TARE_NO_VALUE : run.rank;
	if (WIFSIGNALED(status)) {
		result->signal = WTERMSIG(status);
		snprintf(ending, sizeof(ending), "signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
		result->ending = result_keep_string(result, ending);
	} else {
		result->exit_status = WEXITSTATUS(status);
	}
	result_write(&session->writer, result);
	return output_deliver(&session->request.output, &session->text) ? EXIT_OWN_FAILURE : 0;
}

static void describe_request(struct result *result, const struct stat_request *request)
{
	result->command = (const char *const *)request->command;
	result->is_reproducible = request->settings.is_reproducible;
	result->cpu_level = cpu_level_names[request->settings.cpu_level];
	result->repeats = request->repeats;
	result->wants_parts[PART_INTERVAL] = request->interval_ms;
	result->wants_parts[PART_THREAD] = request->wants_threads;
	result->wants_parts[PART_PROCESS] = request->wants_processes;
	result->wants_parts[PART_CPU] = CPU_COUNT(&request->cpus);
}

static int prepare(struct session *session)
{
	struct stat_request *request = &session->request;
	struct environment *environment = &session->environment;

	if (os_start())
		return fail(EXIT_OWN_FAILURE, "out of memory; free some, or raise the limit");
	if (stat_request_plan(request, &session->plan) ||
	    output_settle(&request->output, FORMAT_CSV) ||
	    environment_start(environment, request->settings.is_reproducible) ||
	    environment_put_all(environment, &request->added_variables))
		return EXIT_OWN_FAILURE;
	session->writer =
		(struct result_writer){ format_for(request), &session->text,
					output_has_colour(&request->output), request->separator };
	session->result.backend = session->plan.backend->name;
	describe_request(&session->result, request);
	child_take_signals();
	return 0;
}

static int run_session(struct session *session, char **words)
{
	if (stat_request_read(&session->request, words))
		return EXIT_OWN_FAILURE;
	if (session->request.wants_help)
		return output_string(STDOUT_FILENO, stat_help) ? EXIT_OWN_FAILURE : 0;

	int status = prepare(session);
	if (status)
		return status;
	status = session->request.wants_regions ? count_regions(session) : count_program(session);
	return status ? status : write_report(session);
}

int stat_command(char **words)
{
	struct session session = { .result = EMPTY_RESULT };
	int status = run_session(&session, words);
	int wait_status = session.wait_status;

	result_free(&session.result);
	text_free(&session.text);
	environment_free(&session.environment);
	stat_request_free(&session.request);
	return status ? output_error(status) : child_imitate_end(wait_status);
}
