/* tare's side of one job: it starts a worker, watches it, and says how it ended. */
#ifndef BENCH_SUBJECTS_JOB_H
#define BENCH_SUBJECTS_JOB_H

#include "board.h"

enum ending {
	ENDED_WELL,
	ENDED_REFUSED, /* the input was bad */
	ENDED_FAILED,  /* the code crashed, hung or the like */
	ENDED_INTERRUPTED
};

/* Where the job stands among all of a command's, for the progress bar. */
struct job_place {
	int64_t start_ns;
	double later_s;
};

/* Runs the board's job in a new worker. Unless it ended well, the error is set. */
enum ending job_run(struct board *board, enum job_depth depth, const struct job_place *place);

#endif
