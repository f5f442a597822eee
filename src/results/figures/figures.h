/*
 * The results of any tool, as a list of named figures that can be judged. Out of memory only sets
 * `result.has_failed`, which figures_finish reports.
 */
#pragma once

#include "base/map.h"
#include "results/results.h"
#include "results/statistics/statistics.h"

#define BENCH_FORMAT_NAME "tare-bench"

/* Why a benchmark's count is an estimate, where its noise tells how far off it may be. */
#define REASON_TIMED "from the time and a calibration chain"
#define REASON_MEAN "a mean, since the calls differ"

static inline bool estimate_is_bounded(const char *reason)
{
	return !strcmp(reason, REASON_TIMED) || !strcmp(reason, REASON_MEAN);
}

/* What to compare: "time", "cpu-time" or events. None means time, or all the events of `stat`. */
struct metrics {
	char names[TARE_MAX_EVENTS][EVENT_NAME_BYTES];
	uint32_t count;
	const char *gains; /* a list of those of which more is better, or NULL to work that out */
};

/* From a user's list, in their usual spelling. Gives 0 or a TARE_E* code. */
int metrics_read(struct metrics *metrics, const char *list);
bool metric_is_time(const char *metric);

struct timed_value {
	double value, real_ns, cpu_ns;
};

/* A double that is not known is no number. Strings last as long as the list. */
struct figure {
	const char *name;
	const char *owner; /* the benchmark or region; empty for a whole program */
	const char *metric;
	const char *problem; /* why there is no value, or NULL */
	const char *doubt;   /* why nothing bounds its error, or NULL */
	double value;	     /* a time is in ns */
	double noise;	     /* how far its repetitions leave it in doubt, as a fraction */
	double resolution;   /* less than this is as good as nothing */
	uint32_t quality;
	uint32_t namesakes; /* later ones that would have had its name */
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

enum tool {
	TOOL_BENCH,
	TOOL_GOOGLE,
	TOOL_HYPERFINE,
	TOOL_STAT
};

/* All zeros may be freed. */
struct figures {
	const struct metrics *metrics;
	enum tool tool;
	/* Where they come from. Only `tare stat` fills all of it, and others what they know. */
	struct result result;
	const char *host_name;
	double cpu_count, cpu_mhz; /* these two are compared only if they are above 0 */
	ARRAY(struct figure) list;
	struct map places; /* by the hash of a name */
};

/* It holds no pointer, so that one process can hand it to another. */
struct benchmark_event {
	char name[EVENT_NAME_BYTES];
	char reason[REASON_BYTES]; /* why it is invalid or estimated */
	char backend[BACKEND_NAME_BYTES];
	double value; /* per call */
	double noise; /* how far its passes were apart, as a fraction */
	uint32_t quality;
};

/* What `tare bench` says of one call of a benchmark. */
struct benchmark_result {
	double real_ns, cpu_ns, noise, resolution_ns;
	double instructions, ipc, core_hz, probe_cycles;
	bool is_unstable, waits;
	const struct benchmark_event *events;
	size_t event_count;
};

/* `label` is what messages call them. It and the metrics must outlast the figures. */
void figures_start(struct figures *figures, const char *label, const struct metrics *metrics);
/* Adds a figure for each event of the result, or of its regions. */
void figures_add_counts(struct figures *figures);
/* Adds a benchmark's figure for the metric at `index`. NULL past the last, or without memory. */
struct figure *figures_add_metric(struct figures *figures, const char *benchmark, uint32_t index);
/* Fills the figure in. It keeps its value if the benchmark has none for its metric. */
void figures_take_benchmark(struct figures *figures, struct figure *figure,
			    const struct benchmark_result *benchmark);
/* Sets the value to the median, and the noise by its interval. Sorts the values. */
void figure_take_median(struct figure *figure, double *values, uint32_t count);
/* Gives 0 or a TARE_E* code. */
int figures_finish(struct figures *figures);

const struct figure *figures_find(const struct figures *figures, const char *name);
/* Whether the program that was counted did. */
bool figures_program_failed(const struct figures *figures);
void figures_free(struct figures *figures);
