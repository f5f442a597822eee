/* Whether more of a metric is better. Google Benchmark's JSON does not say so of its counters. */
#ifndef RESULTS_JUDGE_DIRECTION_H
#define RESULTS_JUDGE_DIRECTION_H

#include "results/figures/figures.h"

/* Whether the metric is one of tare's events that do not depend on the machine's state. */
bool metric_is_steady(const char *metric);
/* Whether only the benchmark's author knows what the figure stands for. */
bool direction_is_guessed(const struct figure *figure, const struct metrics *metrics);
bool direction_is_upward(const struct figure *old, const struct figure *new,
			 const struct metrics *metrics);

#endif
