/* From the choice of a backend to the recording's last item. */
#include "crash.h"
#include "os/clock.h"
#include "timeline.h"

#include <sys/stat.h>

/* A kill loses about this much of the run. */
#define FLUSH_PERIOD_NS INT64_C(200000000)
#define START_POLL_NS INT64_C(2000000)

struct session {
	struct recorder recorder;
	const char *path;
	struct crashes crashes;
	struct mark_collector marks;
	bool is_published; /* the file gets its name only once the program has begun */
	int64_t flush_ns;
	struct text *messages;
};

static int write_run(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	const struct capture_request *request = recorder->request;
	bool period_varies =
		request->jitter || (recorder->capture && recorder->operations->varies_period);
	struct recording_run run = {
		.mode = recorder->mode,
		.flags = (request->wants_call_paths ? RUN_HAS_CALL_PATHS : 0) |
			 (request->region ? RUN_IS_FILTERED : 0),
		.backend = recorder->backend->name,
		.period = period_varies ? 0 : request->period,
		.last = request->last,
		.command = (const char *const *)request->launch.command,
		.event_count = recorder->plan.events.count,
	};

	while (run.command[run.word_count])
		run.word_count++;
	for (uint32_t i = 0; i < run.event_count; i++) {
		run.event_names[i] = recorder->plan.events.events[i].name;
		run.event_qualities[i] = plan_quality(&recorder->plan, i);
	}
	recorder->code.modules = (name_list){ request->modules.items, request->modules.count, 0 };
	recorder->code.functions =
		(name_list){ request->functions.items, request->functions.count, 0 };
	recorder->code.relay = request->last ? crashes_observe : NULL;
	recorder->code.context = &session->crashes;
	return code_begin_recording(&recorder->code, recorder->writer, run);
}

/* A program that is sampled runs natively, so its regions can be timed as well. */
static int ask_for_timeline(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	const struct text *options = &recorder->request->launch.options;
	const struct event *event = &recorder->plan.events.events[0];
	bool is_sole_aim = recorder->mode == RECORDING_TIMELINE;
	const char *axis = is_sole_aim && event->id != EVENT_TIME ? event->name : NULL;

	if (!is_sole_aim && (recorder->mode != RECORDING_SAMPLED || recorder->backend->traces))
		return 0;

	int error = marks_start(&session->marks, recorder->writer, &recorder->launch, axis,
				axis ? plan_quality(&recorder->plan, 0) : TARE_MEASURED);
	if (error == TARE_EIO && !is_sole_aim)
		error = 0;
	/* By default the regions would be translated, and the samples fall in the translation. */
	if (!error && (is_sole_aim || !getenv("TARE_EVENTS")))
		error = launch_put_variable(&recorder->launch, "TARE_EVENTS=%s",
					    axis ? axis : "time");
	if (!error && is_sole_aim && options->length)
		error = launch_put_variable(&recorder->launch, "TARE_OPTIONS=%s", options->data);
	return error;
}

/* Ctrl-C must not leave a stray file, but must end the wait for a named pipe's reader. */
static int open_output(struct session *session)
{
	struct stat status;
	bool is_pipe = !stat(session->path, &status) && S_ISFIFO(status.st_mode);

	if (!is_pipe)
		launch_take_signals();

	int error = recording_create(&session->recorder.writer, session->path);
	if (is_pipe)
		launch_take_signals();
	return error;
}

static int prepare(struct session *session)
{
	struct recorder *recorder = &session->recorder;

	os_clock_start();

	int error = open_output(session);
	if (!error)
		error = recorder_choose(recorder);
	if (!error)
		error = ask_for_timeline(session);
	if (!error)
		error = launch_request_put_variables(&recorder->request->launch, &recorder->launch);
	return error ? error : write_run(session);
}

/* Samplers take descriptors for each CPU, process and module. The child has been forked by now. */
static int watch(void *context, int32_t child)
{
	struct recorder *recorder = &((struct session *)context)->recorder;

	symbols_raise_file_limit();
	return recorder->capture && recorder->operations->watch
		       ? recorder->operations->watch(recorder->capture, child)
		       : 0;
}

static int64_t tick(void *context)
{
	struct session *session = context;
	struct recorder *recorder = &session->recorder;
	int64_t wait_ns = recorder->capture ? recorder->operations->drain(recorder->capture)
					    : FLUSH_PERIOD_NS;

	if (!session->is_published && (session->is_published = recorder->launch.has_begun))
		recording_publish(recorder->writer);
	if (!session->is_published && wait_ns > START_POLL_NS)
		wait_ns = START_POLL_NS;
	if (!session->flush_ns)
		session->flush_ns = recorder->launch.start_ns + FLUSH_PERIOD_NS;
	if (os_time_ns() >= session->flush_ns) {
		marks_collect(&session->marks, false);
		recording_flush(recorder->writer);
		session->flush_ns = os_time_ns() + FLUSH_PERIOD_NS;
	}

	int64_t now_ns = os_time_ns();
	return wait_ns < session->flush_ns - now_ns ? now_ns + wait_ns : session->flush_ns;
}

static void add_error(struct session *session)
{
	text_add(session->messages, "tare: ");
	text_add_visible(session->messages, tare_last_error());
	text_add(session->messages, "\n");
}

/* These are notes that are also shown at once. */
static void warn(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	struct notes warnings = { 0 };

	code_note_idle_filter(&recorder->code, &warnings);
	if (!marks_note_fault(&session->marks, &warnings) && recorder->request->wants_timeline &&
	    !recording_tally(recorder->writer)->marks)
		notes_add(&warnings, "The program passed no marker. Mark regions with "
				     "TARE_REGION(\"name\"), and frames with tare_frame().");
	write_notes(recorder->writer, &warnings);
	notes_write_text(session->messages, &warnings, "tare: ");
	notes_free(&warnings);
}

/* The reasons point into `events`. */
static void find_totals(struct session *session, struct recording_end *end,
			struct event_result events[TARE_MAX_EVENTS])
{
	const struct recorder *recorder = &session->recorder;
	struct notes doubt = { 0 };

	if (!recorder->capture) {
		end->totals[0] = (struct recording_total){
			TARE_NO_VALUE, TARE_INVALID,
			"only regions were recorded; 'tare stat' counts the whole program"
		};
		return;
	}
	recorder->operations->read(recorder->capture, events);
	launch_doubt(&recorder->launch, events);
	for (uint32_t i = 0; i < recorder->plan.events.count; i++)
		end->totals[i] = (struct recording_total){ events[i].value, events[i].quality,
							   events[i].reason };
	if (events[0].quality == TARE_INVALID)
		notes_add(&doubt, "'%s' has no total: %s", events[0].name, events[0].reason);
	else if (events[0].quality == TARE_ESTIMATED && events[0].reason[0])
		notes_add(&doubt, "the total of '%s' is estimated: %s", events[0].name,
			  events[0].reason);
	notes_write_text(session->messages, &doubt, "tare: ");
	notes_free(&doubt);
}

/* Writes all that comes before ITEM_END. */
static int write_rest(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	struct notes notes = { 0 };
	int error =
		recorder->capture ? recorder->operations->conclude(recorder->capture, &notes) : 0;

	unwinder_note(recorder->unwinder, &notes);
	notes_merge(&notes, &recorder->launch.notes);
	if (!error && (recorder->code.lacks_memory || notes.has_failed))
		error = fail_out_of_memory();
	if (!error) {
		marks_collect(&session->marks, true);
		code_write_jit_names(&recorder->code, recorder->writer);
		write_notes(recorder->writer, &notes);
		warn(session);
	}
	notes_free(&notes);
	return error;
}

static int conclude(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	struct recording_writer *writer = recorder->writer;
	struct event_result events[TARE_MAX_EVENTS];
	struct recording_item item = { ITEM_END,
				       .end = { .has_status = true,
						.exit_status = recorder->launch.end.exit_status,
						.signal = recorder->launch.end.signal } };
	int error = write_rest(session);

	if (error) {
		/* With no ITEM_END, what there is reads as cut short. */
		add_error(session);
	} else {
		find_totals(session, &item.end, events);
		recording_write(writer, &item);
		crashes_describe(&session->crashes, &recorder->code, item.end.signal,
				 session->messages);
	}
	recording_flush(writer);

	struct recording_tally tally = *recording_tally(writer);
	recorder->writer = NULL;
	if (recording_close(writer)) {
		add_error(session);
		return EXIT_OWN_FAILURE;
	}
	if (!error && !recorder->request->is_quiet)
		recorder_summarize(session->messages, recorder, &tally, &item.end, session->path);
	return error || (recorder->request->wants_timeline && session->marks.has_lost_marks)
		       ? EXIT_OWN_FAILURE
		       : 0;
}

int capture_run(const struct capture_request *request, struct program_end *end,
		struct text *messages)
{
	bool takes_standard_output = !strcmp(request->path, "-");
	struct session session = { .recorder.request = request,
				   .path = takes_standard_output ? "/dev/stdout" : request->path,
				   .messages = messages };
	struct recorder *recorder = &session.recorder;

	recorder->launch = (struct launch){ .command = request->launch.command,
					    .plan = &recorder->plan,
					    .settings = request->launch.settings,
					    .diverts_output = takes_standard_output,
					    .ignores_survivors = request->wants_timeline,
					    .context = &session,
					    .watch = watch,
					    .tick = tick };

	int status = prepare(&session) ? EXIT_OWN_FAILURE : launch_run(&recorder->launch);
	if (status)
		add_error(&session);
	else
		status = conclude(&session);
	*end = recorder->launch.end;
	recorder_dismiss(recorder);
	recording_discard(recorder->writer);
	launch_free(&recorder->launch);
	marks_free(&session.marks);
	crashes_free(&session.crashes);
	code_free(&recorder->code);
	return status;
}
