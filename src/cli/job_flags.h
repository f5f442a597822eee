/* The flags that `tare bench` and `tare compare` share. An int is 0 or a TARE_E* code. */
#pragma once

#include "bench/subjects/subjects.h"
#include "output/output.h"

/* A command numbers its own flags from JOB_FLAG_COUNT. */
enum job_flag {
	FLAG_TIMEOUT = HARNESS_FLAG_COUNT,
	FLAG_SETUP,
	FLAG_SHOW_OUTPUT,
	JOB_FLAG_COUNT
};

/* clang-format off */
#define JOB_FLAGS HARNESS_FLAGS,                              \
	[FLAG_TIMEOUT] = { "--timeout", 0, FLAG_WITH_VALUE }, \
	[FLAG_SETUP] = { "--setup", 0, FLAG_WITH_VALUE },     \
	[FLAG_SHOW_OUTPUT] = { "--show-output", 0, FLAG_PLAIN }
/* clang-format on */

/* Start with the job open, and the output's descriptor set. */
struct job_request {
	struct job *job; /* the flags go into it */
	struct output output;
	bool has_output; /* with no path, it is "-" */
	bool wants_help;
};

int job_request_take(struct job_request *request, const struct flag_reader *reader, int flag);
