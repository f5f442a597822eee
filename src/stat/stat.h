/* Runs a program and reports what it cost, for `tare stat`. */
#pragma once

#include "launch/launch.h"
#include "output/output.h"

/* What the user asked for. */
struct stat_request {
	struct launch_request launch;
	struct output output;
	const char *separator; /* NULL unless perf's columns are wanted */
	uint64_t repeats;      /* 0 without -r */
	uint64_t interval_ms;
	bool wants_regions; /* in place of the whole program */
	bool wants_parts[PART_KINDS];
};

/*
 * Gives 0 once the report is written, however the program ended; or else the status to exit with,
 * with the error set. It may add to the request's events and options.
 */
int stat_run(struct stat_request *request, struct program_end *end);
/* For that: breaks the totals down by thread, by process and by CPU. Gives 0 or a TARE_E* code. */
int stat_add_parts(struct result *result, const struct launch *launch);
