/* Two folders of saved results, such as a CI job makes with a file for each benchmark. */
#ifndef RESULTS_JUDGE_FOLDERS_H
#define RESULTS_JUDGE_FOLDERS_H

#include "findings.h"

/* Judges each pair of *.json files that share a name. Gives 0 or a TARE_E* code. */
int folders_judge(struct findings *findings, const char *old, const char *new,
		  const struct metrics *metrics, double threshold);

#endif
