/* All that tare and a worker share. It holds no pointers: a worker need not be a fork. */
#ifndef BENCH_SUBJECTS_BOARD_H
#define BENCH_SUBJECTS_BOARD_H

#include "subjects.h"

enum job_depth {
	JOB_RUN,
	JOB_ESTIMATE,
	JOB_CHECK /* only whether it can be loaded */
};

enum stage {
	STAGE_LOADING,
	STAGE_TIMING,
	STAGE_COUNTING,
	STAGE_DONE
};

struct board {
	struct job job; /* comes first, so that a job leads to its board */
	enum job_depth depth;
	volatile uint32_t should_stop;

	/* From the worker, as it goes. */
	volatile uint32_t stage;
	volatile uint32_t beats;  /* rises as long as calls return */
	volatile uint32_t end_ms; /* when it expects to end, after its start */
	volatile uint32_t row_count;
	struct row rows[METHODS];
	tare_comparison comparison;
	bool has_varied_placement;
	double estimate_s;
	int error;	 /* a TARE_E* code */
	int exit_status; /* what a program that failed would have tare exit with */
	char message[ERROR_BYTES];

	bool has_hung; /* from job_run */
};

static inline struct board *board_of(struct job *job)
{
	return (struct board *)job;
}

#endif
