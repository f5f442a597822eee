/* tare stat: runs a program, and reports what it cost. */
#include "stat/stat.h"

#include "commands.h"
#include "launch/linux/child.h"
#include "launch/linux/mailbox.h"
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
	const struct stat_writer *writer;
	struct environment environment;
	struct child child;
	struct stat_results results;
	/* The totals now, and at the end of the last interval. */
	struct counts latest;
	struct counts earlier;
};

static const struct stat_writer *writer_for(const struct stat_request *request)
{
	if (request->separator)
		return &stat_perf_csv_writer;
	if (request->output.format == FORMAT_JSON)
		return &stat_json_writer;
	return request->output.format == FORMAT_CSV ? &stat_csv_writer : &stat_text_writer;
}

static void read_counts(struct session *session)
{
	const struct child *child = &session->child;
	struct counts *counts = &session->latest;

	memset(counts, 0, sizeof(*counts));
	counts->count = session->plan.events.count;
	counts->end_ns = os_time_ns() - child->start_ns;
	child_read(child, &session->plan.events, counts->events);
	for (uint32_t i = 0; i < counts->count; i++) {
		if (counts->events[i].quality != TARE_INVALID)
			counts->enabled_ns[i] = counts->running_ns[i] = (uint64_t)counts->end_ns;
		if (child->operations->times)
			child->operations->times(child->run, i, &counts->enabled_ns[i],
						 &counts->running_ns[i]);
	}
}

static void end_interval(struct session *session)
{
	const struct output *output = &session->request.output;
	struct counts difference;

	counts_subtract(&difference, &session->latest, &session->earlier);
	session->writer->interval(&session->results, &difference, !session->earlier.count);
	session->earlier = session->latest;
	if (session->writer->is_live && !output->path &&
	    !output_write(output, &session->results.intervals))
		text_free(&session->results.intervals);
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
	struct stat_results *results = &session->results;
	struct run *run = session->child.run;
	const char *note;

	read_counts(session);
	if (session->request.interval_ms)
		end_interval(session);

	int error = results_add_run(results, &session->latest);
	for (uint32_t i = 0; !error && (note = operations->note(run, i)); i++)
		error = results_add_note(results, note);
	if (!error && operations == &msr_run && !session->request.repeats)
		error = results_add_cpus(results, run,
					 session->child.was_outlived ? RUN_CUT_SHORT : 0);
	return error ? error : results_add_tasks(results, operations, run);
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
	if (!session->results.wait_status || WIFSIGNALED(child->wait_status))
		session->results.wait_status = child->wait_status;
	return status;
}

static int count_program(struct session *session)
{
	struct stat_results *results = &session->results;
	uint32_t repeats = session->request.repeats;
	char note[128];

	do {
		int status = run_once(session, &session->plan);

		if (status)
			return status;
	} while (results->run_count < repeats && !session->child.was_told_to_stop &&
		 !WIFSIGNALED(results->wait_status));
	results_finish(results);
	if (results->run_count >= repeats)
		return 0;
	snprintf(note, sizeof(note), "A signal ended the series during run %u of %u.",
		 results->run_count, repeats);
	return results_add_note(results, note) ? EXIT_OWN_FAILURE : 0;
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
static int fix_addresses(struct stat_results *results)
{
	bool is_fixed =
		personality((unsigned)personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) >= 0;

	return results_add_note(results,
				is_fixed ? "The environment and addresses were fixed; the CPU's "
					   "features and random bytes were the host's."
					 : "Only the environment was fixed, since personality() is "
					   "refused here; addresses may vary.");
}

static int note_missing_calls(struct session *session)
{
	struct stat_results *results = &session->results;
	int error = 0;

	if (session->child.was_outlived)
		error = results_add_note(results, "A child outlived the program; the calls that it "
						  "had not finished by then are left out.");
	if (error || results->regions.regions || !session->plan.backend->traces)
		return error;
	return results_add_note(results, "A 32-bit program has no soft backend: give it only "
					 "'-e instructions,branches', with no --backend or "
					 "--reproducible.");
}

/* The program counts itself, so it runs with nothing counted from outside. */
static int count_regions(struct session *session)
{
	static const struct plan nothing = { .backend = &clock_backend,
					     .options.pin_cpu = PIN_NOT };
	struct mailbox mailbox = { 0 };

	if (session->request.settings.is_reproducible && fix_addresses(&session->results))
		return EXIT_OWN_FAILURE;

	int status =
		pass_request(session, &mailbox) ? EXIT_OWN_FAILURE : run_once(session, &nothing);
	if (!status && regions_collect(&session->results, &mailbox))
		status = EXIT_OWN_FAILURE;
	if (!status && note_missing_calls(session))
		status = EXIT_OWN_FAILURE;
	mailbox_remove(&mailbox);
	return status;
}

static int write_report(const struct session *session)
{
	struct text text = { .has_failed = session->results.intervals.has_failed };

	session->writer->report(&text, &session->results);
	return output_deliver(&session->request.output, &text) ? EXIT_OWN_FAILURE : 0;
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
	session->writer = writer_for(request);
	session->results.request = request;
	session->results.plan = &session->plan;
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
	struct session session = { 0 };
	int status = run_session(&session, words);
	int wait_status = session.results.wait_status;

	results_free(&session.results);
	environment_free(&session.environment);
	stat_request_free(&session.request);
	return status ? output_error(status) : child_imitate_end(wait_status);
}
