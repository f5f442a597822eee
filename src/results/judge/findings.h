/* What `tare compare` finds, held as its JSON. Out of memory shows when it is written. */
#ifndef RESULTS_JUDGE_FINDINGS_H
#define RESULTS_JUDGE_FINDINGS_H

#include "bench/report/report.h"
#include "results/read/saved.h"

#define DEFAULT_THRESHOLD 0.02

#define GROUP_BYTES 1024u

struct findings {
	json_t *document;
	char group[GROUP_BYTES]; /* unless it is empty, it goes before each name that is added */
	uint32_t judged;	 /* comparisons with a value on both sides */
	uint32_t verdicts[TARE_INCONCLUSIVE + 1]; /* how many there are of each */
	uint32_t missing_from_new;
};

struct finding {
	const char *name;      /* its own in the file, so it may end in the metric */
	const char *benchmark; /* what was measured: a function, a region or a command */
	const char *metric;
	const char *note; /* may be NULL */
	tare_comparison comparison;
	double threshold;
	uint32_t old_quality, new_quality;
	bool is_higher_better;
};

void findings_start(struct findings *findings, const char *old_label, const char *new_label);
void findings_add(struct findings *findings, const struct finding *finding);
void findings_add_missing(struct findings *findings, const char *name, bool is_missing_from_new);
/* A warning that has been given is not repeated. */
PRINTF_LIKE(2) void findings_warn(struct findings *findings, const char *format, ...);
/* The array "comparisons", "missing" or "warnings". */
json_t *findings_list(const struct findings *findings, const char *key);
/* Frees the document too. */
void findings_write(struct text *text, struct findings *findings, enum bench_format format);

/*
 * Pairs the figures by name, and judges each pair. A threshold that is no number is the default.
 * Gives 0, or a TARE_E* code if the two are of kinds that cannot be compared.
 */
int findings_judge_saved(struct findings *findings, const struct saved *old,
			 const struct saved *new, const struct metrics *metrics, double threshold);

#endif
