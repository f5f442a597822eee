/*
 * Users' code runs in a worker process, so that tare outlives a crash or a hang and can tell of it.
 * The two share only a board, which holds no pointers: a worker need not be a fork.
 */
#ifndef BENCH_SUBJECTS_JOB_H
#define BENCH_SUBJECTS_JOB_H

#include "bench/bench.h"

#include <stddef.h>

#define JOB_PATH_BYTES 4096u
#define JOB_SYMBOL_BYTES 2048u
#define JOB_TEXT_BYTES (256u << 10)
#define JOB_LIST_BYTES 2560u
#define EXIT_INTERRUPTED 130

enum job_kind {
	JOB_FUNCTION,
	JOB_SNIPPET,
	JOB_PROGRAM,
	JOB_DUEL
};

enum job_depth {
	JOB_RUN,
	JOB_ESTIMATE,
	JOB_CHECK /* only whether it can be loaded */
};

enum syntax {
	SYNTAX_ANY,
	SYNTAX_INTEL,
	SYNTAX_ATT
};

struct function_name {
	char library[JOB_PATH_BYTES];
	char symbol[JOB_SYMBOL_BYTES];
};

struct job {
	enum job_kind kind;
	enum job_depth depth;
	char name[TARE_MAX_NAME_BYTES + 1];
	char events[JOB_LIST_BYTES]; /* empty for the defaults */
	char options[JOB_LIST_BYTES];
	double timeout_s; /* for one call */
	bool shows_output;
	uint64_t bytes, items;

	struct function_name functions[2]; /* the second is for a duel */
	char setup[JOB_SYMBOL_BYTES];	   /* in the same library; may be empty */
	double threshold;
	bool varies_placement;

	char text[JOB_TEXT_BYTES]; /* a snippet; or a program's words, each ending in a NUL */
	char init[JOB_TEXT_BYTES];
	enum syntax syntax;
	uint32_t word_count;
	bool ignores_failure;
};

enum stage {
	STAGE_LOADING,
	STAGE_TIMING,
	STAGE_COUNTING,
	STAGE_DONE
};

enum ending {
	ENDED_WELL,
	ENDED_REFUSED, /* the input was bad */
	ENDED_FAILED,  /* the code crashed, hung or the like */
	ENDED_INTERRUPTED
};

struct board {
	struct job job;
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

/* Where the job stands among all of a command's, for the progress bar. */
struct job_place {
	int64_t start_ns;
	double later_s;
};

/* Splits LIBRARY:FUNCTION. Gives 0 or a TARE_E* code, as job_copy_text does. */
int job_read_function(struct function_name *name, const char *word);
int job_copy_text(char *to, size_t size, const char *text, const char *what);
/* Cuts the name short if need be. */
void job_set_name(struct job *job, const char *name);
/* Runs the board's job in a new worker. Unless it ended well, the error is set. */
enum ending job_run(struct board *board, const struct job_place *place);
/* The worker's side. */
void worker_run(struct board *board);

#endif
