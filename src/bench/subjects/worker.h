/* The process that runs a job. There is one at a time. Each platform defines all but the last. */
#ifndef BENCH_SUBJECTS_WORKER_H
#define BENCH_SUBJECTS_WORKER_H

#include "board.h"

/*
 * Zeroed, and shared with workers to come. NULL if there is no memory. From here on, a write that
 * fails is an error, and never a signal.
 */
struct board *worker_map_board(void);
void worker_unmap_board(struct board *board);
/* Starts a process that calls worker_run. It has no input, and Ctrl-C does not reach it. */
int worker_start(struct board *board);
/* Tells whether it has ended. It may return early. */
bool worker_wait(uint32_t most_ms);
/* Ends it, and all that it started. Says how it ended, as in "crashed with SIGSEGV". */
void worker_end(char *how, size_t size);
/* Whether Ctrl-C or the like has come since the first worker started. */
bool worker_is_interrupted(void);

/* In the worker: does the job, and keeps the board current. */
void worker_run(struct board *board);

#endif
