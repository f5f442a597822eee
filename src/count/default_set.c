/* The set behind TARE_REGION, and the report that $TARE_REPORT asks for at exit. */
#include "base/text.h"
#include "count/markers/thread.h"
#include "os/file.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
	bool is_decided;
	bool has_lost_calls;
	tare *set;
	int error;
	char message[ERROR_BYTES];
	uint32_t process_id;
} state;

/* False if this process is to write no report. */
static bool find_report_path(struct text *path)
{
	const char *pattern = os_environment("TARE_REPORT");
	const char *process_id = pattern ? strstr(pattern, "%p") : NULL;

	/* A forked child would overwrite its parent's report. */
	if (!pattern || !*pattern || (!process_id && state.process_id != os_process_id()))
		return false;
	if (process_id)
		text_printf(path, "%.*s%u%s", (int)(process_id - pattern), pattern, os_process_id(),
			    process_id + 2);
	else
		text_add(path, pattern);
	return !path->has_failed;
}

/* The library has no other way to speak. Whatever fails, no earlier run's report stays there. */
static void write_in_place_of_report(const char *path, const char *message)
{
	char line[ERROR_BYTES + sizeof("tare: \n")];

	snprintf(line, sizeof(line), "tare: %s\n", message);
	if (!os_replace_file(path, line, strlen(line)))
		return;
	os_discard_file(path);
	if (os_replace_file(path, line, strlen(line)))
		os_replace_file(path, "", 0);
}

static void write_report(const char *path)
{
	if (!set_write_final_report(state.set, path))
		return;
	/* On a full disk, the room that the file takes may be enough. */
	if (os_has_file(path)) {
		os_discard_file(path);
		if (!set_write_final_report(state.set, path))
			return;
	}
	write_in_place_of_report(path, tare_last_error());
}

static void report_at_exit(void)
{
	struct text path = { 0 };
	bool is_wanted = find_report_path(&path);

	if (is_wanted && state.set)
		write_report(path.data);
	else if (is_wanted)
		write_in_place_of_report(path.data, state.message);
	text_free(&path);
}

/* The program may never reach exit, or by then have lost the right to write the file. */
static void await_exit(void)
{
	struct text path = { 0 };

	if (find_report_path(&path) && os_has_file(path.data))
		write_in_place_of_report(
			path.data, "the latest run has not written its report: it is still "
				   "running, ended without calling exit, or can no longer write "
				   "here; use 'tare stat --regions'");
	text_free(&path);
	atexit(report_at_exit);
}

/* Threads may race to open it. The first to finish wins, so that none waits under the lock. */
static void open_default(void)
{
	tare *set;
	int error = tare_open(&set, NULL, NULL);

	markers_lock();
	bool is_first = !state.is_decided;
	if (is_first) {
		state.set = set;
		state.error = error;
		state.process_id = os_process_id();
		snprintf(state.message, sizeof(state.message), "%s",
			 error ? tare_last_error() : "");
		if (set) {
			set->set->is_default = true;
			set->set->loss = state.has_lost_calls ? FLAW_OUT_OF_MEMORY : FLAW_NONE;
		}
		__atomic_store_n(&state.is_decided, true, __ATOMIC_RELEASE);
	}
	markers_unlock();
	if (is_first)
		await_exit();
	else
		tare_close(set);
}

void default_set_lose_call(void)
{
	markers_lock();
	state.has_lost_calls = true;
	if (state.set)
		state.set->set->loss = FLAW_OUT_OF_MEMORY;
	markers_unlock();
	ledger_tell_of_loss();
}

struct set *default_set_if_open(void)
{
	return __atomic_load_n(&state.is_decided, __ATOMIC_ACQUIRE) && state.set ? state.set->set
										 : NULL;
}

int32_t tare_default(tare **out)
{
	if (!out)
		return fail(TARE_EINVAL,
			    "tare_default was given a null 'out'; pass a handle's address");
	*out = NULL;
	if (!thread_get())
		return TARE_ENOMEM;
	if (!__atomic_load_n(&state.is_decided, __ATOMIC_ACQUIRE))
		open_default();
	*out = state.set;
	return state.error ? fail(state.error, "%s", state.message) : 0;
}
