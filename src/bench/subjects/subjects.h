/*
 * What `tare bench` and `tare compare` measure: a function in a library, a snippet of assembly or a
 * program. It runs in a worker process, so that tare outlives a crash or a hang and can tell of it.
 */
#pragma once

#include "bench/bench.h"

#define JOB_PATH_BYTES 4096u
#define JOB_SYMBOL_BYTES 2048u
#define JOB_TEXT_BYTES (256u << 10)
#define JOB_LIST_BYTES 2560u

enum job_kind {
	JOB_FUNCTION,
	JOB_SNIPPET,
	JOB_PROGRAM,
	JOB_DUEL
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

/* It lies in memory that workers share, and so holds no pointers. */
struct job {
	enum job_kind kind;
	char name[TARE_MAX_NAME_BYTES + 1];
	char events[JOB_LIST_BYTES]; /* empty for the defaults */
	char options[JOB_LIST_BYTES];
	double timeout_s; /* for one call; 0 for the default */
	bool shows_output;
	uint64_t bytes, items;

	struct function_name functions[2]; /* the second is for a duel */
	char setup[JOB_SYMBOL_BYTES];	   /* in the same library; may be empty */
	double threshold;
	bool has_fixed_placement;

	char text[JOB_TEXT_BYTES]; /* a snippet; or a program's words, each ending in a NUL */
	char init[JOB_TEXT_BYTES];
	enum syntax syntax;
	uint32_t word_count;
	bool ignores_failure;
};

/* These give 0 or a TARE_E* code, with the error set. A command opens one job. */
int job_open(struct job **job);
/* Splits LIBRARY:FUNCTION. */
int job_read_function(struct function_name *name, const char *word);
int job_copy_text(char *to, size_t size, const char *text, const char *what);
/* Adds an item to a list with commas. */
int job_list_add(char list[JOB_LIST_BYTES], const char *item);
/* Cuts the name short if need be. */
void job_set_name(struct job *job, const char *name);

struct target {
	enum job_kind kind;
	const char *text; /* LIBRARY:FUNCTION, a snippet, or NULL for the program */
};

/* Subjects that are measured one after another, with one job's settings. */
struct series {
	ARRAY(struct target) targets;
	char **program;
	const char *name; /* for a single target, in place of its own */
	bool wants_estimate;

	tare_bench *results; /* the caller closes it */
	double estimate_s;
	int status; /* for a subject that failed, or an interruption; the error has been printed */
};

/* Gives 0, or an exit status with the error set if nothing can be shown. */
int subjects_run_series(struct job *job, struct series *series);

/* On Windows a worker is tare, started again. There this does the job, and does not return. */
void worker_serve_if_asked(char **words);
