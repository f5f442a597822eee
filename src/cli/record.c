/* tare record and tare trace: run a program, and write a recording of it. */
#include "capture/crash.h"
#include "capture/timeline.h"
#include "commands.h"
#include "launch/linux/child.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* A kill loses about this much of the run. */
#define FLUSH_PERIOD_NS INT64_C(200000000)
#define START_POLL_NS INT64_C(2000000)

struct session {
	struct record_request request;
	struct recording_writer *writer;
	struct recorder recorder;
	struct environment environment;
	struct child child;
	struct code code;
	struct crashes crashes;
	struct mark_collector marks;
	struct text messages; /* for standard error */
};

/*
 * The file gets its name only once the program has begun. The child closes a pipe by its exec, or
 * else by its exit; a shared flag tells which.
 */
static struct {
	int pipe[2];
	volatile bool *is_in_exec;
	bool diverts_output;
	const struct run_operations *backend;
	struct run_operations operations;
} start = { .pipe = { -1, -1 } };

static int execute_and_tell(struct run *run, const char *path, char *const argv[],
			    char *const envp[])
{
	if (start.diverts_output && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	*start.is_in_exec = true;

	int cause = start.backend->execute(run, path, argv, envp);
	*start.is_in_exec = false;
	return cause;
}

/* Samplers take descriptors for each CPU, process and module. The child has been forked by now. */
static int watch_freely(struct run *run, pid_t child)
{
	symbols_raise_file_limit();
	return start.backend->watch(run, child);
}

static int watch_for_start(struct child *child, const struct run_operations *backend)
{
	start.is_in_exec =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (start.is_in_exec == MAP_FAILED || pipe2(start.pipe, O_CLOEXEC | O_NONBLOCK))
		return fail(TARE_ENOMEM,
			    "cannot start a process: %m; see the limits in 'ulimit -a'");
	start.backend = backend;
	start.operations = *backend;
	start.operations.execute = execute_and_tell;
	start.operations.watch = watch_freely;
	child->operations = &start.operations;
	return 0;
}

static bool has_started(void)
{
	char byte;

	return read(start.pipe[0], &byte, 1) == 0 && *start.is_in_exec;
}

static void observe(void *context, const struct recording_item *item)
{
	struct session *session = context;

	code_observe(&session->code, item);
	if (session->request.capture.last)
		crashes_observe(&session->crashes, item);
}

static bool wants(void *context, const struct recording_origin *origin, uint64_t address)
{
	return code_is_wanted(&((struct session *)context)->code, origin, address);
}

static int write_run(struct session *session)
{
	const struct record_request *request = &session->request;
	const struct recorder *recorder = &session->recorder;
	bool has_filter = request->modules.count || request->functions.count;
	bool period_varies = request->capture.jitter || recorder->operations == &timer_capture;
	struct recording_item item = { .kind = ITEM_RUN };
	struct recording_run *run = &item.run;

	*run = (struct recording_run){
		.mode = recorder->request.mode,
		.flags = (request->capture.wants_call_paths ? RUN_HAS_CALL_PATHS : 0) |
			 (has_filter || request->capture.region ? RUN_IS_FILTERED : 0),
		.backend = recorder_backend(recorder),
		.period = period_varies ? 0 : request->capture.period,
		.last = request->capture.last,
		.command = (const char *const *)request->shared.command,
		.event_count = recorder->plan.events.count,
	};
	recording_describe_host(run);
	while (run->command[run->word_count])
		run->word_count++;
	for (uint32_t i = 0; i < run->event_count; i++) {
		run->event_names[i] = recorder->plan.events.events[i].name;
		run->event_qualities[i] = plan_quality(&recorder->plan, i);
	}
	session->code.start_unix_ns = run->start_unix_ns;
	session->code.modules = request->modules;
	session->code.functions = request->functions;
	recording_set_filter(
		session->writer,
		&(struct recording_filter){ session, observe, has_filter ? wants : NULL });
	recording_write(session->writer, &item);
	return recording_flush(session->writer);
}

/* A program that is sampled runs natively, so its regions can be timed as well. */
static int ask_for_timeline(struct session *session)
{
	const struct recorder *recorder = &session->recorder;
	const struct text *options = &session->request.shared.options;
	struct environment *environment = &session->environment;
	const struct event *event = &recorder->plan.events.events[0];
	bool is_sole_aim = recorder->request.mode == RECORDING_TIMELINE;
	const char *axis = is_sole_aim && event->id != EVENT_TIME ? event->name : NULL;

	if (!is_sole_aim &&
	    (recorder->request.mode != RECORDING_SAMPLED || recorder->plan.backend->traces))
		return 0;

	int error = marks_start(&session->marks, session->writer, environment, axis,
				axis ? plan_quality(&recorder->plan, 0) : TARE_MEASURED);
	if (error == TARE_EIO && !is_sole_aim)
		error = 0;
	/* By default the regions would be translated, and the samples fall in the translation. */
	if (!error && (is_sole_aim || !getenv("TARE_EVENTS")))
		error = environment_set(environment, "TARE_EVENTS", axis ? axis : "time");
	if (!error && is_sole_aim && options->length)
		error = environment_set(environment, "TARE_OPTIONS", options->data);
	return error;
}

/* The lifeline carries the variable through `env -i`, and tells of processes that are cut off. */
static int ask_for_region(struct session *session)
{
	session->marks.mailbox.variable = WATCH_VARIABLE;
	return environment_put(&session->environment, soft_capture_variable(session->recorder.run));
}

static int make_environment(struct session *session)
{
	const struct stat_request *shared = &session->request.shared;
	struct environment *environment = &session->environment;
	int error = environment_start(environment, shared->settings.is_reproducible);

	if (!error)
		error = ask_for_timeline(session);
	if (!error)
		error = environment_put_all(environment, &shared->added_variables);
	if (!error && session->request.capture.region)
		error = ask_for_region(session);
	if (!error)
		mailbox_throw_lifeline(&session->marks.mailbox, environment);
	return error;
}

/* Ctrl-C must not leave a stray file, but must end the wait for a named pipe's reader. */
static int open_output(struct session *session)
{
	const char *path = session->request.path;
	struct stat status;
	bool is_pipe = !stat(path, &status) && S_ISFIFO(status.st_mode);

	if (!is_pipe)
		child_take_signals();

	int error = recording_create(&session->writer, path);
	if (is_pipe)
		child_take_signals();
	return error;
}

static int prepare(struct session *session)
{
	struct child *child = &session->child;

	if (os_start())
		return fail_out_of_memory();

	int error = open_output(session);
	session->request.capture.code = &session->code;
	if (!error)
		error = recorder_create(&session->recorder, &session->request, session->writer);
	if (!error)
		error = make_environment(session);
	if (!error)
		error = write_run(session);
	if (error)
		return error;
	child->command = session->request.shared.command;
	child->environment = session->environment.variables;
	child->pin_cpu = session->recorder.plan.options.pin_cpu;
	child->run = session->recorder.run;
	child->minds_survivors =
		!session->recorder.plan.backend->traces || session->request.capture.region;
	start.diverts_output = session->request.takes_standard_output;
	return watch_for_start(child, session->recorder.operations->run);
}

static void follow(struct session *session)
{
	int64_t flush_ns = os_time_ns() + FLUSH_PERIOD_NS;
	bool is_published = false;
	int64_t deadline_ns;

	close(start.pipe[1]);
	do {
		int64_t wait_ns = session->recorder.operations->drain(session->recorder.run);

		if (!is_published && (is_published = has_started()))
			recording_publish(session->writer);
		if (!is_published && wait_ns > START_POLL_NS)
			wait_ns = START_POLL_NS;
		if (os_time_ns() >= flush_ns) {
			marks_collect(&session->marks, false);
			recording_flush(session->writer);
			flush_ns = os_time_ns() + FLUSH_PERIOD_NS;
		}
		deadline_ns = os_time_ns();
		deadline_ns = wait_ns < flush_ns - deadline_ns ? deadline_ns + wait_ns : flush_ns;
		/* A stop is reported only while the clock backend is tracing the child. */
	} while (!child_wait(&session->child, deadline_ns) ||
		 WIFSTOPPED(session->child.wait_status));
}

static void add_message(struct session *session, const char *message)
{
	text_add(&session->messages, "tare: ");
	text_add_visible(&session->messages, message);
	text_add(&session->messages, "\n");
}

/* It frees the text. */
static void warn(struct session *session, struct text *note)
{
	if (note->length && !note->has_failed) {
		recording_write(session->writer,
				&(struct recording_item){ ITEM_NOTE, .note = note->data });
		add_message(session, note->data);
	}
	text_free(note);
}

static void write_notes(struct session *session)
{
	const struct run_operations *operations = session->child.operations;
	struct recording_item item = { .kind = ITEM_NOTE };
	struct text note = { 0 };

	for (uint32_t i = 0; (item.note = operations->note(session->child.run, i)); i++)
		recording_write(session->writer, &item);
	if (code_find_idle_filter(&session->code, &note))
		warn(session, &note);
	if (marks_find_fault(&session->marks, &note)) {
		warn(session, &note);
	} else if (session->request.wants_timeline && !recording_tally(session->writer)->marks) {
		text_add(&note, "The program passed no marker. Mark regions with "
				"TARE_REGION(\"name\"), and frames with tare_frame().");
		warn(session, &note);
	}
}

static void mark_missing_calls(const struct session *session, struct event_result *total)
{
	const char *region = session->request.capture.region;

	if (!region || !mailbox_lacks_calls(&session->marks.mailbox, region))
		return;
	total->value = TARE_NO_VALUE;
	total->quality = TARE_INVALID;
	snprintf(total->reason, sizeof(total->reason),
		 "a process that began the region could not reach tare, as after sudo, su or a "
		 "setuid program, so its calls are missing; run 'tare trace' on that process "
		 "itself");
}

/* The reasons point into `events`. */
static void find_end(struct session *session, struct recording_end *end,
		     struct event_result events[TARE_MAX_EVENTS])
{
	int status = session->child.wait_status;
	struct text message = { 0 };

	*end = (struct recording_end){
		.has_status = true,
		.exit_status = WIFEXITED(status) ? (uint32_t)WEXITSTATUS(status) : 0,
		.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0,
	};
	if (session->request.wants_timeline) {
		end->totals[0] = (struct recording_total){
			TARE_NO_VALUE, TARE_INVALID,
			"only regions were recorded; 'tare stat' counts the whole program"
		};
		return;
	}
	child_read(&session->child, &session->recorder.plan.events, events);
	mark_missing_calls(session, &events[0]);
	for (uint32_t i = 0; i < session->recorder.plan.events.count; i++)
		end->totals[i] = (struct recording_total){ events[i].value, events[i].quality,
							   events[i].reason };
	if (events[0].quality == TARE_INVALID)
		text_printf(&message, "'%s' has no total: %s", events[0].name, events[0].reason);
	else if (events[0].quality == TARE_ESTIMATED && events[0].reason[0])
		text_printf(&message, "the total of '%s' is estimated: %s", events[0].name,
			    events[0].reason);
	if (message.length)
		add_message(session, message.data);
	text_free(&message);
}

static int conclude(struct session *session)
{
	struct event_result events[TARE_MAX_EVENTS];
	struct recording_item item = { .kind = ITEM_END };
	struct recording_writer *writer = session->writer;
	int error = session->recorder.operations->conclude(session->recorder.run);

	if (!error && session->code.lacks_memory)
		error = fail_out_of_memory();
	if (error) {
		/* With no ITEM_END, what there is reads as cut short. */
		add_message(session, tare_last_error());
	} else {
		marks_collect(&session->marks, true);
		code_write_jit_names(&session->code, writer);
		write_notes(session);
		find_end(session, &item.end, events);
		recording_write(writer, &item);
		crashes_describe(&session->crashes, &session->code, item.end.signal,
				 &session->messages);
	}
	recording_flush(writer);

	struct recording_tally tally = *recording_tally(writer);
	session->writer = NULL;
	if (recording_close(writer)) {
		add_message(session, tare_last_error());
		return EXIT_OWN_FAILURE;
	}
	if (!error && !session->request.is_quiet)
		record_summarize(&session->messages, &session->recorder, &tally, &item.end,
				 session->request.path);
	return error || (session->request.wants_timeline && session->marks.has_lost_marks)
		       ? EXIT_OWN_FAILURE
		       : 0;
}

/* Gives 0 or an exit status, and has printed why. */
static int run_session(struct session *session, char **words)
{
	struct child *child = &session->child;

	if (record_request_read(&session->request, words))
		return output_error(EXIT_OWN_FAILURE);
	if (session->request.wants_help)
		return output_string(STDOUT_FILENO,
				     session->request.is_trace ? trace_help : record_help)
			       ? output_error(EXIT_OWN_FAILURE)
			       : 0;

	int status = prepare(session) ? EXIT_OWN_FAILURE : child_start(child);
	if (status)
		return output_error(status);
	follow(session);
	child->operations->finish(child->run, child->wait_status, &child->usage);
	status = child_release(child);
	if (status)
		return output_error(status);
	status = conclude(session);
	if (session->messages.length)
		output_string(STDERR_FILENO, session->messages.data);
	return status;
}

static int run_command_line(bool is_trace, char **words)
{
	static struct session session;

	session.request.is_trace = is_trace;

	int status = run_session(&session, words);
	if (session.recorder.run)
		session.recorder.operations->run->destroy(session.recorder.run);
	recording_discard(session.writer);
	marks_free(&session.marks);
	crashes_free(&session.crashes);
	code_free(&session.code);
	environment_free(&session.environment);
	text_free(&session.messages);
	record_request_free(&session.request);
	return status ? status : child_imitate_end(session.child.wait_status);
}

int record_command(char **words)
{
	return run_command_line(false, words);
}

int trace_command(char **words)
{
	return run_command_line(true, words);
}
