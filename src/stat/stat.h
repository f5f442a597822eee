/* The parts of `tare stat`. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef STAT_H
#define STAT_H

#include "request.h"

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
int results_add_cpus(struct stat_results *results, struct run *run, uint32_t doubts);
void results_free(struct stat_results *results);
void counts_subtract(struct counts *difference, const struct counts *later,
		     const struct counts *earlier);
void counts_of_task(struct counts *counts, const struct stat_results *results,
		    const struct task_result *task);

struct mailbox;

/* Reads what a program has left of its regions' results, and notes what they lack. */
int regions_collect(struct stat_results *results, const struct mailbox *mailbox);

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
