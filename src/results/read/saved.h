/* Saved results of any kind, as a list of named figures. An int is 0 or a TARE_E* code. */
#ifndef RESULTS_READ_SAVED_H
#define RESULTS_READ_SAVED_H

#include "bench/harness/row.h"
#include "json_file.h"

#define METRIC_BYTES ROW_EVENT_NAME_BYTES

extern const struct json_reader saved_reader;

enum saved_kind {
	SAVED_BENCH,
	SAVED_GOOGLE,
	SAVED_HYPERFINE,
	SAVED_STAT
};

/* What to compare: "time", "cpu-time" or events. None means time, or all the events of `stat`. */
struct metrics {
	char names[TARE_MAX_EVENTS][METRIC_BYTES];
	uint32_t count;
	const char *gains; /* a list of those of which more is better, or NULL to work that out */
};

struct timed_value {
	double value, real_ns, cpu_ns;
};

/* A double that the file does not tell is no number. Strings last as long as the `saved`. */
struct figure {
	char *name;
	const char *owner; /* the benchmark or region; empty for a whole program */
	const char *metric;
	const char *problem; /* why there is no value, or NULL */
	const char *doubt;   /* why nothing bounds its error, or NULL */
	double value;	     /* a time is in ns */
	double noise;	     /* how far its repetitions leave it in doubt, as a fraction */
	double resolution;   /* less than this is as good as nothing */
	uint32_t quality;
	bool is_unstable;
	bool has_failed;      /* the program did */
	bool may_have_waited; /* it rests on real time, of which other work may have taken some */
	bool is_counter;      /* one of Google Benchmark's, which may stand for anything */
	struct timed_value first, last; /* of a counter's repetitions */
	double real_ns, cpu_ns;
	double calls; /* of a region */
	/* About the run, from `tare bench`. */
	double instructions, core_hz, probe_cycles;
};

struct saved {
	const char *label;
	enum saved_kind kind;
	json_t *document;
	json_t *places;	 /* from a figure's name to its place in the list */
	json_t *repeats; /* from a name to how often it has come, if more than once */
	struct figure *figures;
	size_t count, capacity;
};

/* Takes the document over. Call saved_free whatever the result. */
int saved_load(struct saved *saved, json_t *document, const char *label,
	       const struct metrics *metrics);
void saved_free(struct saved *saved);
const struct figure *saved_find(const struct saved *saved, const char *name);

/* For the readers of each kind. */

/* The name is "owner/metric", or either alone. NULL if there is no memory. */
struct figure *saved_add(struct saved *saved, const char *owner, const char *metric,
			 bool names_metric);
/* The same for the benchmark's metric of that index, which is time if none is given. */
struct figure *saved_add_metric(struct saved *saved, const char *owner,
				const struct metrics *metrics, uint32_t index);
double saved_number(const json_t *object, const char *key);
/* Takes the quality and the reason from one of tare's events. */
void saved_read_event(struct figure *figure, const json_t *event);
/* Whether the program that was counted did. */
bool saved_has_failed(const struct saved *saved);
/* The member of the array that has that name, with or without ":u"; or NULL. */
const json_t *saved_find_event(const json_t *events, const char *name);
/* Sets the value to the median, and the noise by its interval. Sorts the values. */
void saved_take_median(struct figure *figure, double *values, uint32_t count);
/* The same for the numbers in an array. */
int saved_read_runs(struct figure *figure, const json_t *runs);
int saved_read_benchmarks(struct saved *saved, const struct metrics *metrics);
int saved_read_hyperfine(struct saved *saved, const struct metrics *metrics);

#endif
