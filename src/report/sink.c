#include "sink.h"

#include "report/profile/rows.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#define BUFFER_BYTES (1u << 16)

static char temporary[PATH_MAX];

static int fail_to_write(const struct sink *sink)
{
	if (sink->path)
		return os_file_fail(&sink->file, errno);
	return fail(TARE_EIO, "cannot write to standard output: %s; send it elsewhere",
		    strerror(errno));
}

static void remove_and_die(int number)
{
	unlink(temporary);
	signal(number, SIG_DFL);
	raise(number);
}

/* An export may take minutes and gigabytes, so Ctrl-C must not leave it lying about. */
static void remove_on_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		if (signal(numbers[i], remove_and_die) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
}

static int open_file(struct sink *sink)
{
	int error = os_check_replaceable(sink->path);

	if (error || (error = os_file_open(&sink->file, sink->path, true)))
		return error;
	if (sink->file.temporary.length) {
		snprintf(temporary, sizeof(temporary), "%s", sink->file.temporary.data);
		remove_on_signals();
	}
	sink->stream = fdopen((int)sink->file.handle, "w");
	sink->file.is_borrowed = sink->stream;
	return sink->stream ? 0 : fail_to_write(sink);
}

int sink_open(struct sink *sink, const char *path)
{
	static char buffer[BUFFER_BYTES];

	*sink = (struct sink){ path ? NULL : stdout, path, .file.handle = OS_NO_HANDLE };
	signal(SIGXFSZ, SIG_IGN);

	int error = path ? open_file(sink) : 0;
	if (!error)
		setvbuf(sink->stream, buffer, _IOFBF, sizeof(buffer));
	return error;
}

int sink_check(const struct sink *sink)
{
	if (sink->scratch.has_failed || memory_has_run_out())
		return fail_out_of_memory();
	return ferror(sink->stream) ? fail_to_write(sink) : 0;
}

static int close_stream(struct sink *sink, int error)
{
	fflush(sink->stream);
	error = error ? error : sink_check(sink);
	error = error ? error : os_file_sync(&sink->file);
	if (sink->path && fclose(sink->stream) && !error)
		error = fail_to_write(sink);
	return error;
}

int sink_close(struct sink *sink, int error)
{
	error = sink->stream ? close_stream(sink, error) : error;
	error = error ? error : os_file_publish(&sink->file);
	os_file_free(&sink->file);
	text_free(&sink->scratch);
	return error;
}

void sink_put(struct sink *sink, void (*add)(struct text *, const char *), const char *string)
{
	sink->scratch.length = 0;
	add(&sink->scratch, string);
	if (sink->scratch.length)
		fwrite(sink->scratch.data, 1, sink->scratch.length, sink->stream);
}
