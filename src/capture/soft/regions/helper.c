#include "regions.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STANDARD_FDS 3

struct reply {
	int error;
	char message[ERROR_BYTES];
};

struct helper {
	struct helper_job *job;
	int socket_fd;
	struct recording_writer *writer;
	struct collector *collector;
};

static void send_reply(int socket_fd, int error)
{
	struct reply reply = { .error = error };

	snprintf(reply.message, sizeof(reply.message), "%s", error ? tare_last_error() : "");
	send(socket_fd, &reply, sizeof(reply), MSG_NOSIGNAL);
}

static int await_reply(int socket_fd)
{
	struct reply reply;
	ssize_t bytes;

	do
		bytes = recv(socket_fd, &reply, sizeof(reply), 0);
	while (bytes < 0 && errno == EINTR);
	if (bytes != sizeof(reply))
		return fail(
			TARE_EIO,
			"the process that writes the recording is gone or did not start; see that "
			"nothing kills it, and the limits in 'ulimit -a'");
	return reply.error ? fail(reply.error, "%s", reply.message) : 0;
}

static void close_between(uint32_t first, uint32_t last)
{
	if (first > last || !syscall(SYS_close_range, first, last, 0))
		return;
	for (int64_t fd = first, limit = sysconf(_SC_OPEN_MAX); fd <= last && fd < limit; fd++)
		close((int)fd);
}

/* Leaves the standard descriptors, and two that may be among them or -1. */
static void close_all_but(int one, int other)
{
	const int kept[] = { one < other ? one : other, one < other ? other : one };
	uint32_t first = STANDARD_FDS;

	for (size_t i = 0; i < ARRAY_COUNT(kept); i++) {
		if (kept[i] < STANDARD_FDS)
			continue;
		close_between(first, (uint32_t)kept[i] - 1);
		first = (uint32_t)kept[i] + 1;
	}
	close_between(first, UINT32_MAX);
}

/* It must hold none of the program's pipes open, and not die with the program's group. */
static int leave_program(struct helper *helper)
{
	int socket_fd = fcntl(helper->socket_fd, F_DUPFD, STANDARD_FDS);
	int named_fd = linux_descriptor_named(helper->job->path);
	bool was_open[STANDARD_FDS];

	helper->socket_fd = socket_fd < 0 ? helper->socket_fd : socket_fd;
	setsid();
	prctl(PR_SET_NAME, "tare-recording");
	close_all_but(helper->socket_fd, named_fd);
	for (int fd = 0; fd < STANDARD_FDS; fd++)
		was_open[fd] = fd != helper->socket_fd && fcntl(fd, F_GETFD) >= 0;

	/* The path may be /dev/stdout. */
	int error = recording_create(&helper->writer, helper->job->path);
	for (int fd = 0; fd < STANDARD_FDS; fd++)
		if (was_open[fd])
			close(fd);
	if (named_fd >= STANDARD_FDS)
		close(named_fd);
	return error;
}

static uint32_t quality_of(const struct event *event)
{
	if (!event_is_traceable(event))
		return TARE_INVALID;
	return event->id >= EVENT_SIM_BRANCH_MISSES ? TARE_SIMULATED : TARE_EXACT;
}

static int begin_file(struct helper *helper)
{
	struct helper_job *job = helper->job;
	const struct collector_settings *settings = &job->settings;
	const char *const command[] = { program_invocation_name };
	struct recording_run run = {
		.mode = settings->mode,
		.flags = RUN_IS_OF_REGION | (settings->wants_call_paths ? RUN_HAS_CALL_PATHS : 0) |
			 (settings->mode == RECORDING_TRACE ? RUN_IS_FILTERED : 0),
		.backend = "soft",
		.period = settings->jitter ? 0 : settings->period,
		.last = job->last,
		.word_count = 1,
		.command = command,
		.event_count = job->events.count,
	};

	for (uint32_t i = 0; i < job->events.count; i++) {
		run.event_names[i] = job->events.events[i].name;
		run.event_qualities[i] = quality_of(&job->events.events[i]);
	}

	int error = code_begin_recording(&helper->job->code, helper->writer, run);
	if (!error)
		error = collector_create(&helper->collector, settings, job->pool, job->capacity,
					 helper->writer);
	return error ? error : recording_publish(helper->writer);
}

static void end_file(struct helper *helper)
{
	const struct collector_result *result = collector_result(helper->collector);
	const struct event_list *list = &helper->job->events;
	struct recording_item item = { .kind = ITEM_END, .end = { 0 } };
	struct notes notes = { 0 };

	code_write_jit_names(&helper->job->code, helper->writer);
	code_note_idle_filter(&helper->job->code, &notes);
	if (!result->thread_count)
		notes_add(&notes,
			  "No call of the region was followed while it was being recorded.");
	notes_merge(&notes, &result->notes);
	write_notes(helper->writer, &notes);
	notes_free(&notes);
	for (uint32_t i = 0; i < list->count; i++)
		item.end.totals[i] =
			collector_total(result, &list->events[i], quality_of(&list->events[i]));
	recording_write(helper->writer, &item);
}

/* The socket has a byte when the program asks for the end, and closes if it dies or executes. */
static int collect(struct helper *helper)
{
	struct pollfd program = { helper->socket_fd, POLLIN, 0 };
	char byte;

	while (poll(&program, 1, 0) <= 0)
		collector_drain(helper->collector);

	int error = collector_finish(helper->collector, recv(helper->socket_fd, &byte, 1, 0) <= 0);
	if (!error && helper->job->code.lacks_memory)
		error = fail_out_of_memory();
	if (!error)
		end_file(helper);

	int closing_error = recording_close(helper->writer);
	return closing_error ? closing_error : error;
}

static _Noreturn void run_helper(struct helper_job *job, int socket_fd)
{
	struct helper helper = { .job = job, .socket_fd = socket_fd };
	int error = leave_program(&helper);

	if (!error)
		error = begin_file(&helper);
	if (error)
		recording_discard(helper.writer);
	send_reply(helper.socket_fd, error);
	if (!error)
		send_reply(helper.socket_fd, collect(&helper));
	_exit(0);
}

/* It is a grandchild, so that the program's own waiting for children never meets it. */
static void fork_twice(struct helper_job *job, int socket_fd)
{
	sigset_t all, former;

	/* None of the program's handlers may run in it. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);

	pid_t child = fork();
	if (!child && !fork())
		run_helper(job, socket_fd);
	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
}

int helper_start(struct helper_job *job)
{
	int ends[2];

	/* If /dev/fd/N is not open now, the socket could become it. */
	if (linux_descriptor_named(job->path) >= 0 && os_check_replaceable(job->path))
		return TARE_EIO;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(TARE_ENOMEM,
			    "cannot start a recording: %s; raise the limit on open files",
			    strerror(errno));
	fork_twice(job, ends[1]);
	close(ends[1]);

	int error = await_reply(ends[0]);
	if (error)
		close(ends[0]);
	return error ? error : ends[0];
}

int helper_finish(int socket_fd)
{
	send(socket_fd, "", 1, MSG_NOSIGNAL);

	int error = await_reply(socket_fd);
	close(socket_fd);
	return error;
}
