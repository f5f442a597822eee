/* The set behind TARE_REGION, and the report that $TARE_REPORT asks for at exit. */
#include "report.h"
#include "thread.h"
#include "words.h"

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

static const char *format_of(const char *path)
{
	const char *extension = strrchr(path, '.');

	if (extension && words_equal(extension, ".json"))
		return "json";
	return extension && words_equal(extension, ".csv") ? "csv" : "text";
}

static void report_at_exit(void)
{
	const char *pattern = os_environment("TARE_REPORT");
	const char *process_id = pattern ? strstr(pattern, "%p") : NULL;
	struct text path = { 0 };
	struct text message = { 0 };

	/* A forked child would overwrite its parent's report. */
	if (!pattern || !*pattern || (!process_id && state.process_id != os_process_id()))
		return;
	if (process_id)
		text_printf(&path, "%.*s%u%s", (int)(process_id - pattern), pattern,
			    os_process_id(), process_id + 2);
	else
		text_add(&path, pattern);
	text_printf(&message, "tare: %s\n", state.message);
	if (!path.has_failed && state.set)
		report_write_final(state.set, format_of(path.data), path.data);
	else if (!path.has_failed && !message.has_failed)
		os_replace_file(path.data, message.data, message.length);
	text_free(&path);
	text_free(&message);
}

/* Threads may race to open it. The first to finish wins, so that none waits under the lock. */
static void open_default(void)
{
	tare *set;
	int error = tare_open(&set, NULL, NULL);

	os_lock();
	bool is_first = !state.is_decided;
	if (is_first) {
		state.set = set;
		state.error = error;
		state.process_id = os_process_id();
		snprintf(state.message, sizeof(state.message), "%s",
			 error ? tare_last_error() : "");
		if (set) {
			set->set->is_default = true;
			set->set->has_lost_calls = state.has_lost_calls;
		}
		__atomic_store_n(&state.is_decided, true, __ATOMIC_RELEASE);
	}
	os_unlock();
	if (is_first)
		atexit(report_at_exit);
	else
		tare_close(set);
}

void default_set_lose_call(void)
{
	os_lock();
	state.has_lost_calls = true;
	if (state.set)
		state.set->set->has_lost_calls = true;
	os_unlock();
	ledger_tell_of_loss();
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
