/* Explains what a job did with the virtual PMU: what it counted, how well, and its mistakes. */
#pragma once

#include "launch/launch.h"
#include "output/output.h"
#include "symbols/symbols.h"
#include "vpmu/vpmu.h"

#include <limits.h>

#define MAX_CALLERS 3u

/* All zeros is none. The first is where it happened, and the rest are guesses. */
struct places {
	struct place {
		struct symbols *symbols; /* which owns the frames' strings */
		char module[PATH_MAX];	 /* empty if it is not known */
		uint64_t address, function_start;
		struct source_frame frames[SYMBOLS_MAX_FRAMES];
		size_t frame_count;
	} items[1 + MAX_CALLERS];
	size_t count;
};

/* report.c. `stand_in_for` says why another CPU than this machine's was used, or is NULL. */
void run_write_report(struct text *text, const struct output *output, const struct launch *launch,
		      const char *cpu_name, const char *stand_in_for);

/* places.c */
void places_find(struct places *places, const struct virtual_fault *fault);
/* Writes a line for each frame, and the member "places". Then frees them. */
void places_finish(struct places *places, struct draft *draft);
