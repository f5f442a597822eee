/*
 * Recording a whole program from the outside, for `tare record` and `tare trace`. Each backend has
 * one table of operations, which extends its table in run.h. The command does this:
 *
 *	create; writes ITEM_RUN; watch (parent) and execute (child);
 *	drain, again and again while the child runs;
 *	finish; conclude; writes the totals from `read` and the notes from `note`; destroy.
 *
 * The backend writes everything between ITEM_RUN and those notes, always in the parent.
 */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "code.h"
#include "launch/launch.h"

/* The most of a stack that the kernel copies for a sample. */
#define CAPTURE_MAX_STACK_BYTES 65528u

/* It outlives the run. */
struct capture_request {
	enum recording_mode mode;
	const struct plan *plan; /* its events are the recording's; a trace has taken-branches */
	struct run_settings settings;
	bool wants_call_paths;

	/* RECORDING_SAMPLED. The soft backend samples the first event, and only counts the rest. */
	uint64_t period;    /* never 0 on soft */
	uint32_t frequency; /* samples a second, where the period is 0; 0 for the default */
	uint64_t jitter; /* each period is drawn evenly from period - jitter to period + jitter */
	uint64_t seed;
	bool wants_branch_stacks; /* fail where there is no LBR */
	uint32_t stack_bytes;	  /* to copy for each sample's callers; 0 for the default */
	struct code *code;	  /* which the command has observing the recording */

	/*
	 * RECORDING_TRACE. The writer keeps the last branches and filters by module and function.
	 * If `last` is not 0, the backend is free to drop all but that many of a thread's newest.
	 */
	uint64_t last;
	const char *region; /* trace only while the program has this region open; or NULL */
};

/* Those that give an int give 0 or a TARE_E* code, with the error set. */
struct capture_operations {
	/* All but its `create`, `times` and `task` are used, on the run that is made below. */
	const struct run_operations *run;
	/* TARE_ENOTSUP says that this backend cannot serve the request. It writes nothing. */
	int (*create)(struct run **run, const struct capture_request *request,
		      struct recording_writer *writer);
	/*
	 * Writes what has piled up, and returns within some 50 ms even if there is more. Gives the
	 * nanoseconds that may pass before the next call. Once the writer has failed, it must go on
	 * emptying buffers, so that the program runs to its end.
	 */
	int64_t (*drain)(struct run *run);
	/* After `finish`: writes all that is left. */
	int (*conclude)(struct run *run);
};

extern const struct capture_operations perf_capture, soft_capture, timer_capture;

/* Of a run of soft_capture's that traces one region: the NAME=VALUE that the program must get. */
const char *soft_capture_variable(const struct run *run);

/* A backend's sentences, for its `note`. All zeros is none. */
struct capture_notes {
	ARRAY(char *) sentences;
	bool has_failed;
};

/* It takes the text, and leaves it empty. */
static inline void capture_add_note(struct capture_notes *notes, struct text *text)
{
	if (text->has_failed || !ARRAY_ADD(notes->sentences, text->data)) {
		notes->has_failed = true;
		text_free(text);
	}
	*text = (struct text){ 0 };
}

static inline const char *capture_note_at(const struct capture_notes *notes, uint32_t index)
{
	return index < notes->sentences.count ? notes->sentences.items[index] : NULL;
}

static inline void capture_free_notes(struct capture_notes *notes)
{
	foreach (sentence, notes->sentences)
		free(*sentence);
	free(notes->sentences.items);
}

/* A run for perf_run that counts nothing, and only starts the program as it is. */
static inline int capture_create_native(struct run **run, const struct capture_request *request)
{
	static const struct plan no_events = { .backend = &clock_backend };

	return perf_run.create(run, &no_events, &request->settings);
}

#endif
