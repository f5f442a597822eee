/* Runs a program and writes a recording of it, for `tare record` and `tare trace`. */
#pragma once

#include "launch/launch.h"
#include "recording/recording.h"

/* The most of a stack that the kernel copies for a sample. */
#define CAPTURE_MAX_STACK_BYTES 65528u

/* What the user asked for. */
struct capture_request {
	struct launch_request launch;
	const char *perf_flag; /* one that only that backend can serve, or NULL */
	char *path; /* "-" is standard output; the program's then goes to standard error */
	bool is_quiet;
	bool wants_timeline; /* and nothing else */
	bool wants_call_paths;

	/* For samples. The soft backend samples the first event, and only counts the rest. */
	uint64_t period;    /* without one, the soft backend's profile is exact */
	uint64_t frequency; /* samples a second, where the period is 0; 0 for the default */
	uint64_t jitter; /* each period is drawn evenly from period - jitter to period + jitter */
	uint64_t seed;
	bool wants_branch_stacks; /* fail where there is no LBR */
	uint64_t stack_bytes;	  /* to copy for each sample's callers; 0 for the default */

	/* For a trace. The writer keeps the last branches, and filters by module and function. */
	bool is_trace;
	uint64_t last; /* if not 0, a backend may drop all but that many of a thread's newest */
	const char *region; /* trace only while the program has this region open; or NULL */
	ARRAY(const char *) modules, functions;
};

/*
 * Gives 0 once the recording is whole, however the program ended; or else the status to exit with.
 * Adds all that the user should be told, errors too, to `messages`.
 */
int capture_run(const struct capture_request *request, struct program_end *end,
		struct text *messages);
