/* Statistics of finite numbers, and the rule for verdicts. Counts are at least 1. */
#pragma once

#include "base/numbers.h"

/* Identical code at another offset has been measured to differ by up to 3.4%. */
#define PLACEMENT_FLOOR 0.04

enum confidence {
	CONFIDENCE_95,
	CONFIDENCE_99
};

/* One instruction, so that nothing has to link libm. */
double statistics_square_root(double value);
void statistics_sort(double *values, uint32_t count);
/* Interpolates between the two nearest values. */
double statistics_quantile(const double *sorted, uint32_t count, double fraction);
/* This and statistics_describe leave the values sorted. */
double statistics_median(double *values, uint32_t count);
void statistics_describe(double *values, uint32_t count, tare_statistics *statistics);
/*
 * Of the median, from order statistics, which assume no distribution. With too few values for
 * that it is Student's interval of the mean, and with one value there is none.
 */
void statistics_interval(const double *sorted, uint32_t count, enum confidence confidence,
			 double *low, double *high);

/*
 * Takes a comparison with its ratio, its noise floor and the interval that sampling alone gives.
 * Widens the interval by the floor, and sets the verdict. The threshold is a fraction.
 */
void statistics_judge(tare_comparison *comparison, double threshold);
/* Whether the ratio of instructions accounts for at least half of a change in time. */
bool statistics_work_explains(double work_ratio, double ratio);
/* An inconclusive one, with no numbers. */
tare_comparison comparison_of_nothing(void);
