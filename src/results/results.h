/*
 * What was counted, and how far it can be trusted. `tare stat`, the library's report and the
 * readers all fill this one type. What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/name_sizes.h"
#include "base/notes.h"
#include "flaw/flaw.h"

#define TASK_NAME_BYTES 16u
#define STAT_FORMAT_NAME "tare-stat"
#define REGIONS_FORMAT_NAME "tare-regions"
/* What the calls made on a set's own handle are listed as. */
#define UNNAMED_REGION "(set)"

/* If the quality is TARE_INVALID, the value and the numbers of its spread are TARE_NO_VALUE. */
struct event_result {
	char name[EVENT_NAME_BYTES];
	int64_t value; /* the sum over calls or ranks, and the mean over runs */
	uint32_t quality;
	char reason[REASON_BYTES];	 /* why it is estimated or invalid */
	uint64_t enabled_ns, running_ns; /* how long it was wanted, and how long counted */

	/* Its spread. The list that it is in tells over what. */
	int64_t min, max;
	union {
		struct {
			int64_t median, p99;
			uint32_t median_quality, p99_quality;
		} calls;
		struct {
			int64_t *values;
			uint32_t count;
			double stddev;
		} runs;
		struct {
			double mean;
			size_t min_at, max_at; /* places among the result's ranks */
		} ranks;
	};
};

enum spread_kind {
	SPREAD_NONE,
	SPREAD_OVER_CALLS,
	SPREAD_OVER_RUNS,
	SPREAD_OVER_RANKS
};

/* Events that were counted together, at most TARE_MAX_EVENTS. `foreach` walks them. */
struct counts {
	struct event_result *items;
	size_t count;
	enum spread_kind spread;
};

/* Only a file that tare did not write can lack a region's calls. */
#define CALLS_UNKNOWN UINT64_MAX

struct region_result {
	const char *name;
	const char *backend; /* NULL in a sum of ranks */
	uint64_t calls;
	uint64_t unfinished_calls; /* they are in none of the numbers */
	struct counts counts;
	bool is_per_cpu; /* its counters also count whatever else runs on the thread's CPU */
};

#define PER_CPU_NOTE "Counts are per CPU: they include whatever else ran there meanwhile."

/* The ways to break a program's totals down. */
enum part_kind {
	PART_INTERVAL,
	PART_THREAD,
	PART_PROCESS,
	PART_CPU,
	PART_KINDS
};

struct part {
	int64_t end_ns;		       /* of an interval, since the start */
	int32_t process_id, thread_id; /* of a thread or a process, as is the name */
	char name[TASK_NAME_BYTES];
	uint32_t cpu;
	struct counts counts;
};

/*
 * Start from EMPTY_RESULT. What is not known is NULL or TARE_NO_VALUE. Strings and lists must last
 * as long as the result: they are borrowed, or come from the functions below.
 */
struct result {
	const char *file;	    /* that it was read from */
	const char *const *command; /* ends in NULL */
	const char *backend, *cpu, *host;
	int64_t rank, exit_status, signal;
	const char *ending; /* the signal or crash that ended it, in words; NULL or "" if none */
	const char *cpu_level;
	bool is_reproducible;
	bool is_cut_short; /* its file is */

	struct counts totals;
	uint32_t repeats; /* how many runs were asked for; 0 without -r */
	uint32_t run_count;
	bool wants_parts[PART_KINDS]; /* the user asked for them */
	ARRAY(struct part) parts[PART_KINDS];
	bool is_of_regions; /* then the totals were not counted */
	ARRAY(struct region_result) regions;
	struct {
		const struct result *items;
		size_t count;
	} ranks; /* what it is the sum of */
	struct notes notes;

	ARRAY(void *) memory;
	bool has_failed; /* for want of memory */
};

#define EMPTY_RESULT                                                                               \
	((struct result){                                                                          \
		.rank = TARE_NO_VALUE, .exit_status = TARE_NO_VALUE, .signal = TARE_NO_VALUE })

/* Zeroed memory or a copy, which ends with the result. Out of memory is NULL and `has_failed`. */
void *result_allocate(struct result *result, size_t count, size_t item_bytes);
const char *result_keep_string(struct result *result, const char *string);
/* Gives `counts` that many events: copies of `events`, or zeros if that is NULL. */
int result_keep_counts(struct result *result, struct counts *counts,
		       const struct event_result *events, size_t count);
/* Copies the part and its events. */
int result_add_part(struct result *result, enum part_kind kind, const struct part *part);
void result_free(struct result *result);

/* The event of exactly that name, or NULL. */
const struct event_result *counts_find(const struct counts *counts, const char *name);
/* Whether it is this event, in any rings and by any of its names. */
bool event_is(const struct event_result *event, const char *name);
PRINTF_LIKE(2) void event_invalidate(struct event_result *event, const char *reason, ...);

/* Call the first after each run, with `repeats` set, and the second after the last. */
int result_add_run(struct result *result, const struct event_result *events, size_t count);
void result_average_runs(struct result *result);
/* Turns the totals at the end of an interval into its own counts, given those at its start. */
void event_subtract(struct event_result *later, const struct event_result *earlier);
/* Sums two or more results, which must outlast `sum`. It has what they all agree on. */
int result_sum_ranks(struct result *sum, const struct result *ranks, size_t count);

/* A quotient of two events that were both counted. */
struct ratio {
	const char *name;
	const char *label;
	bool is_share; /* shown as a percentage */
	uint64_t millionths;
	uint32_t quality;
	const struct event_result *numerator;
};

#define MAX_RATIOS 8u

/* `foreach` walks them. */
struct ratios {
	struct ratio items[MAX_RATIOS];
	size_t count;
};

struct ratios ratios_of(const struct counts *counts);
/* "0.123456" for programs, or "12.35%" and "1.23" for people. Both give `buffer`. */
const char *ratio_decimal(char buffer[NUMBER_BYTES], const struct ratio *ratio);
const char *ratio_rounded(char buffer[NUMBER_BYTES], const struct ratio *ratio);
