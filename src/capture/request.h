/*
 * The parts of `tare record` and `tare trace`. What gives an int gives 0 or a TARE_E* code, with
 * the error set.
 */
#ifndef CAPTURE_REQUEST_H
#define CAPTURE_REQUEST_H

#include "capture.h"
#include "code.h"
#include "stat/request.h"

/* What the user asked for. */
struct record_request {
	bool is_trace;
	bool wants_help;
	bool wants_timeline;
	bool is_quiet;
	bool takes_standard_output; /* and the program's goes to standard error */
	const char *path;
	struct stat_request shared; /* from the flags that `tare stat` has too */
	ARRAY(char *) shared_words;
	struct capture_request capture; /* but for its mode and its plan */
	const char *soft_flag;		/* one that only that backend can serve, or NULL */
	const char *perf_flag;
	name_list modules;
	name_list functions;
};

extern const char record_help[], trace_help[];

int record_request_read(struct record_request *request, char **words);
void record_request_free(struct record_request *request);

/* A backend that is ready for the program. */
struct recorder {
	struct plan plan;
	struct capture_request request;
	const struct capture_operations *operations;
	struct run *run;
};

/* Chooses the events and the backend, and creates its run. */
int recorder_create(struct recorder *recorder, const struct record_request *request,
		    struct recording_writer *writer);
const char *recorder_backend(const struct recorder *recorder);

/* Adds the line that says what was recorded. */
void record_summarize(struct text *text, const struct recorder *recorder,
		      const struct recording_tally *tally, const struct recording_end *end,
		      const char *path);

#endif
