/* The parts of `tare stat`. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef CLI_STAT_H
#define CLI_STAT_H

#include "output.h"
#include "run_msr.h"

/* NAME=VALUE strings and then NULL, as execve takes them. All zeros is empty. */
struct environment {
	char **variables;
	size_t count;
};

/* Replaces the variable of the same name, if there is one. */
int environment_put(struct environment *environment, const char *variable);
int environment_set(struct environment *environment, const char *name, const char *value);
int environment_inherit(struct environment *environment);
/* What --reproducible gives every program. */
int environment_fix(struct environment *environment);
void environment_free(struct environment *environment);

/* What the user asked for. */
struct stat_request {
	char **command;
	struct text events;  /* empty for the default */
	struct text options; /* empty for the default */
	struct environment added_variables;
	struct output output;
	const char *separator; /* NULL unless perf's columns are wanted */
	uint32_t repeats;      /* 0 without -r */
	uint32_t interval_ms;
	struct run_settings settings;
	cpu_set_t cpus;	       /* empty without --cpus */
	const char *soft_flag; /* one that only the soft backend can serve, or NULL */
	bool wants_help;
	bool wants_regions;
	bool wants_threads;
	bool wants_processes;
};

extern const char stat_help[];

int stat_request_read(struct stat_request *request, char **words);
/* From a list such as "0,2-3", or "all" for those that this process may use. */
int stat_read_cpus(cpu_set_t *cpus, const char *list);
/* It may add to the request's events and options. */
int stat_request_plan(struct stat_request *request, struct plan *plan);
void stat_request_free(struct stat_request *request);

/* The events over some stretch of a program's run. */
struct counts {
	int64_t end_ns; /* since the start */
	uint32_t count;
	struct event_result events[TARE_MAX_EVENTS];
	uint64_t enabled_ns[TARE_MAX_EVENTS];
	uint64_t running_ns[TARE_MAX_EVENTS];
};

struct spread {
	int64_t min;
	int64_t max;
	double stddev;
	double error_percent; /* the standard error of the mean, as perf shows it */
};

struct task_list {
	struct task_result *tasks;
	size_t count;
};

struct cpu_counts {
	uint32_t cpu;
	struct counts counts;
};

struct stat_results {
	const struct stat_request *request;
	const struct plan *plan;
	int wait_status;
	struct counts totals; /* the mean, over several runs */
	uint32_t run_count;
	int64_t (*run_values)[TARE_MAX_EVENTS];
	struct spread spreads[TARE_MAX_EVENTS];
	struct task_list threads;
	struct task_list processes;
	struct cpu_counts *cpus; /* only from one run on the msr backend */
	uint32_t cpu_count;
	struct report regions;
	char **notes;
	size_t note_count;
	struct text intervals; /* already in the output's format */
};

int results_add_run(struct stat_results *results, const struct counts *counts);
/* Works out the means and spreads. */
void results_finish(struct stat_results *results);
/* A note that is there already is left out. */
int results_add_note(struct stat_results *results, const char *note);
int results_add_tasks(struct stat_results *results, const struct run_operations *operations,
		      struct run *run);
int results_add_cpus(struct stat_results *results, struct run *run);
void results_free(struct stat_results *results);
void counts_subtract(struct counts *difference, const struct counts *later,
		     const struct counts *earlier);
void counts_of_task(struct counts *counts, const struct counts *totals,
		    const struct task_result *task);

/* The folder in which a program leaves its regions' results. */
int regions_make_folder(char **folder);
int regions_read_folder(struct stat_results *results, const char *folder);
void regions_remove_folder(char *folder);

/* A format of the report. */
struct stat_writer {
	/* Adds to `results->intervals`. */
	void (*interval)(struct stat_results *results, const struct counts *counts, bool is_first);
	/* All of the report, with whatever `results->intervals` still holds. */
	void (*report)(struct text *text, const struct stat_results *results);
	bool is_live; /* intervals may be printed as they come */
};

extern const struct stat_writer stat_text_writer;
extern const struct stat_writer stat_json_writer;
extern const struct stat_writer stat_csv_writer;
extern const struct stat_writer stat_perf_csv_writer;

#endif
