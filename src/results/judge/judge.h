/* What `tare compare` finds. What gives an int gives 0 or a TARE_E* code, with the error set. */
#pragma once

#include "base/format.h"
#include "results/figures/figures.h"

#define DEFAULT_THRESHOLD 0.02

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

struct missing {
	const char *name;
	bool is_from_new;
};

/* Start with only the first four set. Out of memory shows when they are written. */
struct findings {
	const char *old_label, *new_label;
	struct metrics metrics;
	double threshold; /* no number for each metric's default */

	const char *group; /* unless it is NULL, it goes before each name that is added */
	ARRAY(struct finding) comparisons;
	ARRAY(struct missing) missing;
	struct notes warnings;
	uint32_t judged;			  /* comparisons with a value on both sides */
	uint32_t verdicts[TARE_INCONCLUSIVE + 1]; /* how many there are of each */
	ARRAY(char *) strings;
	bool has_failed;
};

/* These two copy their strings. */
void findings_add(struct findings *findings, const struct finding *finding);
void findings_add_missing(struct findings *findings, const char *name, bool is_from_new);
/* Whether any is slower; or, if it is strict, inconclusive or missing from the new results. */
bool findings_fail_gate(const struct findings *findings, bool is_strict);
void findings_free(struct findings *findings);

/* Whether the metric is one of tare's events that do not depend on the machine's state. */
bool metric_is_steady(const char *metric);
/* Whether only the benchmark's author knows what the figure stands for. */
bool direction_is_guessed(const struct figure *figure, const struct metrics *metrics);
bool direction_is_upward(const struct figure *old, const struct figure *new,
			 const struct metrics *metrics);

/* Pairs the figures by name, and judges each pair. Some tools' results cannot be compared. */
int judge_figures(struct findings *findings, const struct figures *old, const struct figures *new);
/* The labels are folders, such as a CI job fills. Judges the *.json files that share a name. */
int judge_folders(struct findings *findings);

void findings_write(struct text *text, const struct findings *findings, enum format format);
