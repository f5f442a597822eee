/*
 * How a backend records a whole program. Each has NAME_capture, which record.c calls in this order:
 *
 *	create; (ITEM_RUN is written); watch; drain, again and again while the program runs;
 *	conclude; (the notes are written); read; (the totals are written); destroy.
 *
 * What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/units.h"
#include "capture.h"
#include "unwinder.h"

struct recorder {
	const struct capture_request *request;
	struct recording_writer *writer;
	struct launch launch; /* the program runs natively, unless `create` calls launch_count */
	struct code code;     /* which observes the recording */
	const struct backend *backend;
	const struct capture_operations *operations;
	void *capture;		  /* the backend's own state; NULL for a timeline */
	enum recording_mode mode; /* a trace or samples, unless `create` changes it */
	/* Set by `create`. */
	struct plan plan;	   /* its events are the recording's; a trace has taken-branches */
	struct unwinder *unwinder; /* NULL unless samples bring a copy of the stack */
};

struct capture_operations {
	size_t bytes; /* of its state, which starts as zeros */
	/*
	 * Chooses the events, and writes nothing. TARE_ENOTSUP says that this backend
	 * cannot serve the request. NULL if it can serve none. `destroy` follows even a failure.
	 */
	int (*create)(void *capture, struct recorder *recorder);
	/* As a launch's. May be NULL. */
	int (*watch)(void *capture, int32_t child);
	/*
	 * Writes what has piled up, and returns within some 50 ms even if there is more. Gives the
	 * nanoseconds that may pass before the next call. Once the writer has failed, it must go on
	 * emptying buffers, so that the program runs to its end.
	 */
	int64_t (*drain)(void *capture);
	/* Writes all that is left, and adds what the user should know about it. */
	int (*conclude)(void *capture, struct notes *notes);
	/* As launch_read. */
	void (*read)(void *capture, struct event_result events[TARE_MAX_EVENTS]);
	void (*destroy)(void *capture);
	bool varies_period; /* even if the user gives one */
};

#define DECLARE_CAPTURE(name) extern const struct capture_operations name##_capture;
BACKENDS(DECLARE_CAPTURE)

/* Chooses the backend, and calls its `create`. A timeline has only a plan. */
int recorder_choose(struct recorder *recorder);
/* Undoes that. */
void recorder_dismiss(struct recorder *recorder);
/* For `create`: plans the user's events on its backend; or `usual`, for a trace or if none. */
int recorder_plan(struct recorder *recorder, const char *usual);
/* Refuses a period that is too short for a timer. */
int recorder_check_period(const struct recorder *recorder);

/* Adds the line that says what was recorded. */
void recorder_summarize(struct text *text, const struct recorder *recorder,
			const struct recording_tally *tally, const struct recording_end *end,
			const char *path);
