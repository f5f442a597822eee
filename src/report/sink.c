#include "sink.h"

#include "report/profile/memory.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_BYTES (1u << 16)

static char temporary[PATH_MAX];

static int fail_to_write(const struct sink *sink)
{
	if (!sink->path)
		return fail(TARE_EIO, "cannot write to standard output: %s; send it elsewhere",
			    strerror(errno));
	return fail(TARE_EIO, "cannot write '%s': %s; choose another path, or fix that", sink->path,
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
	int error = recording_file_open(&sink->file, sink->path);

	if (error)
		return error;
	if (sink->file.temporary.length) {
		snprintf(temporary, sizeof(temporary), "%s", sink->file.temporary.data);
		remove_on_signals();
	}
	sink->stream = fdopen(sink->file.fd, "w");
	if (!sink->stream)
		return fail_to_write(sink);
	sink->file.fd = -1;
	return 0;
}

int sink_open(struct sink *sink, const char *path)
{
	static char buffer[BUFFER_BYTES];

	*sink = (struct sink){ path ? NULL : stdout, path, .file.fd = -1 };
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

static int close_stream(const struct sink *sink, int error)
{
	fflush(sink->stream);
	error = error ? error : sink_check(sink);
	if (!error && sink->file.temporary.length && fsync(fileno(sink->stream)) && errno != EINVAL)
		error = fail_to_write(sink);
	if (sink->path && fclose(sink->stream) && !error)
		error = fail_to_write(sink);
	return error;
}

int sink_close(struct sink *sink, int error)
{
	error = sink->stream ? close_stream(sink, error) : error;
	error = error ? error : recording_file_publish(&sink->file);
	recording_file_free(&sink->file);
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
