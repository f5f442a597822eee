#include "sink.h"

#include "os.h"
#include "rows.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (1u << 16)

static char temporary[PATH_MAX + 64];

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

static FILE *open_file(struct sink *sink)
{
	struct stat former;
	bool exists = !stat(sink->path, &former);

	/* Whoever has a pipe or a descriptor open would not see a new file of the same name. */
	if ((exists && !S_ISREG(former.st_mode)) || !strncmp(sink->path, "/dev/std", 8) ||
	    !strncmp(sink->path, "/dev/fd/", 8) || !strncmp(sink->path, "/proc/", 6))
		return fopen(sink->path, "ae");
	if (!realpath(sink->path, sink->target))
		snprintf(sink->target, sizeof(sink->target), "%s", sink->path);
	snprintf(temporary, sizeof(temporary), "%.*s.tare-%d-%llx",
		 (int)(basename(sink->target) - sink->target), sink->target, getpid(),
		 (unsigned long long)os_time_ns());
	remove_on_signals();

	FILE *stream = fopen(temporary, "wxe");
	if (stream && exists)
		fchmod(fileno(stream), former.st_mode & 0777);
	return stream;
}

int sink_open(struct sink *sink, const char *path)
{
	static char buffer[BUFFER_BYTES];
	int error = path ? os_check_replaceable(path) : 0;

	*sink = (struct sink){ .path = path };
	if (error)
		return error;
	signal(SIGXFSZ, SIG_IGN);
	sink->stream = path ? open_file(sink) : stdout;
	if (!sink->stream)
		return fail_to_write(sink);
	setvbuf(sink->stream, buffer, _IOFBF, sizeof(buffer));
	return 0;
}

int sink_check(const struct sink *sink)
{
	if (sink->scratch.has_failed || memory_has_run_out())
		return fail_out_of_memory();
	return ferror(sink->stream) ? fail_to_write(sink) : 0;
}

int sink_close(struct sink *sink, int error)
{
	if (!sink->stream)
		return error;
	fflush(sink->stream);
	error = error ? error : sink_check(sink);
	if (!error && sink->target[0] && fsync(fileno(sink->stream)) && errno != EINVAL)
		error = fail_to_write(sink);
	if (sink->path && fclose(sink->stream) && !error)
		error = fail_to_write(sink);
	if (!error && sink->target[0] && rename(temporary, sink->target))
		error = fail_to_write(sink);
	if (error && sink->target[0])
		unlink(temporary);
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
