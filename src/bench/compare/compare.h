/* What `tare compare` does: it runs the sides that are functions, reads the rest, and judges. */
#pragma once

#include "bench/subjects/subjects.h"
#include "results/judge/judge.h"

/*
 * The findings' labels name the sides, and the job's events the metrics. Gives 0 or an exit status,
 * with the error set. An interruption may leave findings.
 */
int compare_sides(struct findings *findings, struct job *job);
