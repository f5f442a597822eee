/* tare_record, tare_trace and tare_finish_recording. */
#include "regions.h"

#include "base/words.h"
#include "os/host.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tare_profile.h>

#define OPTION_BYTES 1024u
#define MAX_THREADS 4096u

/* Whoever has set `owner_id` under markers_lock has the rest. A forked child's is not its own. */
static struct {
	uint32_t owner_id;
	bool is_running; /* and neither starting nor finishing */
	int socket_fd;
	uint64_t socket_inode;
	/* A thread may look at the pool until its next marker, so its addresses are kept. */
	struct journal_pool *pool;
	uint32_t capacity;
	bool finishes_at_exit;
} recorder;

static int read_number(const char *name, const char *value, uint64_t least, uint64_t most,
		       uint64_t *number)
{
	errno = 0;
	*number = strtoull(value, NULL, 10);
	if (*value && !value[strspn(value, "0123456789")] && !errno && *number >= least &&
	    *number <= most)
		return 0;
	return fail(TARE_EINVAL,
		    "the option '%s' cannot be '%s'; give a number from %" PRIu64 " to %" PRIu64,
		    name, value, least, most);
}

static int take_record_option(struct collector_settings *settings, const char *name,
			      const char *value)
{
	if (words_equal(name, "call-paths") && !*value) {
		settings->wants_call_paths = true;
		return 0;
	}
	if (words_equal(name, "period"))
		return read_number(name, value, 1, INT64_MAX, &settings->period);
	if (words_equal(name, "jitter"))
		return read_number(name, value, 0, INT64_MAX, &settings->jitter);
	if (words_equal(name, "seed"))
		return read_number(name, value, 0, UINT64_MAX, &settings->seed);
	return fail(
		TARE_EINVAL,
		"tare_record has no option '%s%s%s'; use call-paths, period=N, jitter=N or seed=N",
		name, *value ? "=" : "", value);
}

static int take_trace_option(struct helper_job *job, const char *name, const char *value)
{
	bool is_module = words_equal(name, "module");

	if (words_equal(name, "last"))
		return read_number(name, value, 1, RECORDING_MAX_LAST, &job->last);
	if (!*value || (!is_module && !words_equal(name, "function")))
		return fail(
			TARE_EINVAL,
			"tare_trace has no option '%s'; use last=N, module=NAME or function=NAME",
			name);

	name_list *patterns = is_module ? &job->code.modules : &job->code.functions;
	return ARRAY_ADD(*patterns, value) ? 0 : fail_out_of_memory();
}

/* The job points into `name`, which gets each of them and then an empty one. */
static int take_options(struct helper_job *job, const char *options, char *name)
{
	int error = 0;

	for (size_t length; !error && (length = words_next(&options, name, strlen(options) + 1));
	     name += length + 1) {
		char *value = name + strcspn(name, "=");

		if (length >= OPTION_BYTES)
			return fail(TARE_EINVAL, "an option is longer than %u bytes; shorten it",
				    OPTION_BYTES - 1);
		if (*value)
			*value++ = '\0';
		error = job->settings.mode == RECORDING_TRACE
				? take_trace_option(job, name, value)
				: take_record_option(&job->settings, name, value);
	}
	return error;
}

static int choose_events(struct helper_job *job)
{
	struct collector_settings *settings = &job->settings;

	job->events = job->region->set->plan.events;
	if (settings->mode == RECORDING_TRACE) {
		int error = events_parse(&job->events, "taken-branches", clock_backend.presets);

		if (error)
			return error;
	}
	if (!event_is_traceable(&job->events.events[0]))
		return fail(
			TARE_ENOTSUP,
			"the library cannot record '%s'; open the set with backend=soft, or use "
			"'tare record'",
			job->events.events[0].name);
	if (settings->jitter && settings->jitter >= settings->period)
		return fail(TARE_EINVAL,
			    "the jitter must be less than the period; give a period above it");
	if (settings->period)
		settings->mode = RECORDING_SAMPLED;
	collector_choose_events(settings, &job->events);
	return 0;
}

/* Leaves a header of zeros, which says that there is no reader. */
static void empty_pool(void)
{
	char *start = (char *)recorder.pool;
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;

	(void)mmap(start, JOURNAL_POOL_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
	(void)mmap(start + JOURNAL_POOL_BYTES, (size_t)recorder.capacity * JOURNAL_BYTES, PROT_NONE,
		   flags, -1, 0);
}

static int map_pool(struct helper_job *job)
{
	if (!recorder.pool) {
		uint32_t fitting = journal_pool_fit(false);

		recorder.capacity = fitting < MAX_THREADS ? fitting : MAX_THREADS;
	}
	job->capacity = recorder.capacity;
	job->pool =
		recorder.capacity ? collector_map_pool(recorder.pool, -1, recorder.capacity) : NULL;
	if (!job->pool)
		return fail_out_of_memory();
	recorder.pool = job->pool;
	return 0;
}

static int claim(void)
{
	set_lock();

	bool is_taken = recorder.owner_id == os_process_id() || watch_serves_command();
	if (!is_taken) {
		/* A child gives up its part in its parent's recording. */
		watch_stop_recording();
		recorder.owner_id = os_process_id();
		recorder.is_running = false;
	}
	markers_unlock();
	if (!is_taken)
		return 0;
	return fail(TARE_ETOOMANY, "this process is being recorded already; %s",
		    watch_serves_command() ? "run it without 'tare trace --region'"
					   : "call tare_finish_recording first");
}

static uint64_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

/* The program may have closed the socket, which ends the recording, and used its number again. */
static int finish(void)
{
	int error = inode_of(recorder.socket_fd) == recorder.socket_inode
			    ? helper_finish(recorder.socket_fd)
			    : fail(TARE_EIO,
				   "the program closed the recording's descriptor, which ended "
				   "it early; start it after closing descriptors");

	empty_pool();
	markers_lock();
	recorder.owner_id = 0;
	markers_unlock();
	return error;
}

/* Tells whether there was a recording of this process's own, which the caller must then finish. */
static bool stop(void)
{
	set_lock();

	bool was_running = recorder.owner_id == os_process_id() && recorder.is_running;
	if (was_running) {
		recorder.is_running = false;
		watch_stop_recording();
	}
	markers_unlock();
	return was_running;
}

static void finish_at_exit(void)
{
	if (stop())
		finish();
}

static int start(struct helper_job *job)
{
	int error = claim();

	if (error)
		return error;
	error = map_pool(job);

	int socket_fd = error ? error : helper_start(job);
	if (socket_fd < 0 && recorder.pool)
		empty_pool();
	if (socket_fd >= 0 && !recorder.finishes_at_exit)
		recorder.finishes_at_exit = !atexit(finish_at_exit);
	markers_lock();
	if (socket_fd >= 0) {
		recorder.socket_fd = socket_fd;
		recorder.socket_inode = inode_of(socket_fd);
		recorder.is_running = true;
		watch_start_recording(job->pool, job->region);
	} else {
		recorder.owner_id = 0;
	}
	markers_unlock();
	return socket_fd < 0 ? socket_fd : 0;
}

static int32_t record(tare *t, const char *pattern, const char *options, enum recording_mode mode)
{
	struct helper_job job = { .region = t, .settings.mode = mode };
	char *path = NULL;

	if (!t)
		return fail(TARE_EINVAL,
			    "a recording was given a null handle; check the result of tare_open");
	if (!pattern || !*pattern)
		return fail(TARE_EINVAL, "a recording was given no path; name the file to write");
	options = options ? options : "";

	char *words = malloc(strlen(options) + 2);
	int error = words ? take_options(&job, options, words) : fail_out_of_memory();
	if (!error)
		error = choose_events(&job);
	if (!error)
		error = host_expand_path(&path, pattern);
	job.path = path;
	if (!error)
		error = start(&job);
	free(words);
	free((void *)job.code.modules.items);
	free((void *)job.code.functions.items);
	free(path);
	return error;
}

int32_t tare_record(tare *t, const char *path, const char *options)
{
	return record(t, path, options, RECORDING_EXACT);
}

int32_t tare_trace(tare *t, const char *path, const char *options)
{
	return record(t, path, options, RECORDING_TRACE);
}

int32_t tare_finish_recording(void)
{
	if (!thread_get())
		return TARE_ENOMEM;
	if (stop())
		return finish();
	return fail(TARE_EINVAL, "this process has no recording to finish; start one with "
				 "tare_record or tare_trace");
}
