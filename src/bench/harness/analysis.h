/* Turns samples into a row: sets the disturbed ones aside, and says how far the rest agree. */
#ifndef BENCH_HARNESS_ANALYSIS_H
#define BENCH_HARNESS_ANALYSIS_H

#include "row.h"

/* One batch of calls. The times are per call. */
struct sample {
	double body_ns;
	double baseline_ns; /* the same batch with nothing in it */
	double idle_ns;	    /* how much of body_ns was not spent on a CPU; below 0 if on several */
	struct pace pace;
	uint32_t calls;
	uint8_t disturbances; /* a bit for each up to BY_COLD_START */
	bool has_waited;
};

/* A first call serves as a sample only if it was not much slower than the next. */
bool analysis_is_cold(const struct sample first[2]);
/*
 * Fills in the row's times and estimated cycles, and starts its flags and note afresh. Differences
 * under `resolution_cycles` are not held against it. Gives 0, or TARE_ENOMEM.
 */
int analysis_run(struct row *row, const struct sample *samples, uint32_t count,
		 double resolution_cycles);

#endif
