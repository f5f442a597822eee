/* The process that runs a job. An int is 0 or a TARE_E* code, with the error set. */
#pragma once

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

/* All that tare and a worker share. It holds no pointers: a worker need not be a fork. */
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

enum ending {
	ENDED_WELL,
	ENDED_REFUSED, /* the input was bad */
	ENDED_FAILED,  /* the code crashed, hung or the like */
	ENDED_INTERRUPTED
};

/*
 * Runs the board's job in a new worker. Unless it ended well, the error is set. The progress bar
 * counts from `first_ns`, and allows `later_s` for the jobs to come.
 */
enum ending job_run(struct board *board, enum job_depth depth, int64_t first_ns, double later_s);

/*
 * The platform defines these five. The board is zeroed, shared with workers to come, and lasts
 * until tare exits; or it is NULL. From then on a write that fails is an error, and never a signal.
 */
struct board *worker_map_board(void);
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

/* How a worker loads each kind of subject. What these make lasts until it ends. */
int function_load(const char *library, const char *symbol, tare_bench_function *function);
/* Before a duel: sees to it that neither library will run the other's code. The names must last. */
int function_load_rivals(const char *old, const char *new);
/* Leaves `has_copies` false if the function cannot be moved. */
void function_vary_placement(tare_bench_function function, struct placements *placements);
/* Assembles the job's snippet, with as many copies in a pass as suit its size and speed. */
int snippet_load(struct board *board, struct source *source);
/* When a run fails, the source sets the board's exit status. */
int program_load(struct board *board, struct source *source);
