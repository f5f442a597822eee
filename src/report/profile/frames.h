/* A recording's slowest frames, and what each region took of them. */
#ifndef REPORT_PROFILE_FRAMES_H
#define REPORT_PROFILE_FRAMES_H

#include "pairing.h"

#define WHOLE_RUN 0u
#define ALL_FRAMES UINT32_MAX

/* A region's part of a frame, over all threads that share the frame's clock. */
struct region_share {
	uint64_t frame; /* a position in `slowest` plus 1, WHOLE_RUN or ALL_FRAMES */
	uint64_t region;
	uint64_t calls;
	uint64_t total; /* recursive calls count once */
	/* All its calls, and all calls directly inside them. The difference is its own cost. */
	uint64_t gross, inner;
};

struct slow_frame {
	struct frame frame;
	uint64_t in_regions; /* on the thread that marked it */
};

struct frame_report {
	struct pairing pairing;		  /* for the axis, and the names of regions and threads */
	ARRAY(struct slow_frame) slowest; /* in the order of the run */
	struct map shares;
	struct map extents; /* for each clock, from its first frame mark to its last */
	uint64_t count, sum, min, median, p99, max;
	ARRAY(struct frame) frames; /* all, during the first pass */
};

/* Reads the file twice. Gives 0 or a TARE_E* code, with the error set; free the report anyway. */
int frames_read(struct frame_report *report, struct profile *profile, const struct input *input,
		size_t slowest_count);
void frames_free(struct frame_report *report);

static inline uint64_t interval_length(struct interval interval)
{
	return (uint64_t)(interval.end - interval.start);
}

#endif
