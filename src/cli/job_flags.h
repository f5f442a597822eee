/* The flags that `tare bench` and `tare compare` share. An int is 0 or a TARE_E* code. */
#ifndef CLI_JOB_FLAGS_H
#define CLI_JOB_FLAGS_H

#include "base/flags.h"
#include "bench/report/report.h"
#include "bench/subjects/subjects.h"
#include "output/output.h"

/* A command numbers its own flags from JOB_FLAG_COUNT. */
enum job_flag {
	FLAG_HELP,
	FLAG_FORMAT,
	FLAG_OUTPUT,
	FLAG_EVENT,
	FLAG_TIMEOUT,
	FLAG_SETUP,
	FLAG_SHOW_OUTPUT,
	FLAG_OPTIONS,
	FLAG_BUDGET, /* from here on they are the harness's options */
	FLAG_WARM_UP,
	FLAG_METHOD,
	FLAG_PIN,
	FLAG_BACKEND,
	JOB_FLAG_COUNT
};

#define JOB_FLAGS                                                                                  \
	[FLAG_HELP] = { "--help", 'h', FLAG_PLAIN },                                               \
	[FLAG_FORMAT] = { "--format", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },                                      \
	[FLAG_EVENT] = { "--event", 'e', FLAG_WITH_VALUE },                                        \
	[FLAG_TIMEOUT] = { "--timeout", 0, FLAG_WITH_VALUE },                                      \
	[FLAG_SETUP] = { "--setup", 0, FLAG_WITH_VALUE },                                          \
	[FLAG_SHOW_OUTPUT] = { "--show-output", 0, FLAG_PLAIN },                                   \
	[FLAG_OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },                                      \
	[FLAG_BUDGET] = { "--budget", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_WARM_UP] = { "--warm-up", 0, FLAG_WITH_VALUE },                                      \
	[FLAG_METHOD] = { "--method", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_PIN] = { "--pin", 0, FLAG_WITH_VALUE },                                              \
	[FLAG_BACKEND] = { "--backend", 0, FLAG_WITH_VALUE }

struct job_request {
	struct job *job; /* the flags go into it */
	struct output output;
	bool has_output; /* with no path, it is "-" */
	bool wants_help;
};

/* Opens the job. */
int job_request_start(struct job_request *request);
int job_request_take(struct job_request *request, const struct flag_reader *reader, int flag);

#endif
