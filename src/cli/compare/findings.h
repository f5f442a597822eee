/* What `tare compare` finds, held as its JSON. Out of memory shows when it is written. */
#ifndef CLI_COMPARE_FINDINGS_H
#define CLI_COMPARE_FINDINGS_H

#include "bench_report.h"
#include "saved.h"

#define DEFAULT_THRESHOLD 0.02

struct findings {
	json_t *document;
	uint32_t judged; /* comparisons with a value on both sides */
	uint32_t regressions;
};

void findings_start(struct findings *findings, const char *old_label, const char *new_label);
/* The note may be NULL. */
void findings_add(struct findings *findings, const char *name, const char *metric,
		  const tare_comparison *comparison, double threshold, const char *note);
void findings_add_missing(struct findings *findings, const char *name, const char *side);
PRINTF_LIKE(2) void findings_warn(struct findings *findings, const char *format, ...);
/* Frees them too. */
void findings_write(struct text *text, struct findings *findings, enum bench_format format);

/* Pairs the figures by name, and judges each pair. A threshold that is no number is the default. */
void findings_judge_saved(struct findings *findings, const struct saved *old,
			  const struct saved *new, double threshold);

#endif
