#include "statistics.h"

#include "base/array.h"

/* So that a ratio of exactly 1.02 is not past a threshold of 2% by rounding. */
#define ROUNDING 1e-12

static const struct {
	double tail;
	double student[6]; /* for 1 to 6 degrees of freedom */
} levels[] = {
	[CONFIDENCE_95] = { 0.025, { 12.706205, 4.302653, 3.182446, 2.776445 } },
	[CONFIDENCE_99] = { 0.005,
			    { 63.656741, 9.924843, 5.840909, 4.604095, 4.032143, 3.707428 } },
};

double statistics_square_root(double value)
{
	long double wide = value;

	__asm__("fsqrt" : "+t"(wide));
	return (double)wide;
}

static int order(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

void statistics_sort(double *values, uint32_t count)
{
	qsort(values, count, sizeof(*values), order);
}

double statistics_quantile(const double *sorted, uint32_t count, double fraction)
{
	double position = fraction * (count - 1);
	uint32_t below = (uint32_t)position;

	if (below + 1 >= count)
		return sorted[count - 1];
	return sorted[below] + (position - below) * (sorted[below + 1] - sorted[below]);
}

double statistics_median(double *values, uint32_t count)
{
	statistics_sort(values, count);
	return statistics_quantile(values, count, 0.5);
}

static double mean_of(const double *values, uint32_t count)
{
	double sum = 0;

	for (uint32_t i = 0; i < count; i++)
		sum += values[i] - values[0];
	return values[0] + sum / count;
}

static double variance_of(const double *values, uint32_t count)
{
	double mean = mean_of(values, count), sum = 0;

	for (uint32_t i = 0; i < count; i++)
		sum += (values[i] - mean) * (values[i] - mean);
	return count > 1 ? sum / (count - 1) : NO_NUMBER;
}

/* Walks outwards from the median, which meets the deviations in rising order. */
static double median_deviation(const double *sorted, uint32_t count, double median)
{
	uint32_t below = count / 2, above = count / 2;
	double latest = 0, before = 0;

	for (uint32_t taken = 0; taken <= count / 2; taken++) {
		bool goes_down = above == count ||
				 (below && median - sorted[below - 1] < sorted[above] - median);

		before = latest;
		latest = goes_down ? median - sorted[--below] : sorted[above++] - median;
	}
	return count % 2 ? latest : (before + latest) / 2;
}

/* The largest k for which fewer than k heads in `count` tosses is no likelier than the tail. */
static uint32_t interval_rank(uint32_t count, enum confidence confidence)
{
	/* Chances are relative to that of the middle, since 2 to the power of -count underflows. */
	double chance = 1, below = 0;
	uint32_t rank = count / 2 + 1;

	for (uint32_t heads = rank; heads--;) {
		below += chance;
		chance = chance * heads / (count - heads + 1);
	}

	double limit = levels[confidence].tail * (2 * below - (count % 2 == 0));
	for (chance = 1; rank && below > limit;) {
		below -= chance;
		rank--;
		chance = chance * rank / (count - rank + 1);
	}
	return rank;
}

void statistics_interval(const double *sorted, uint32_t count, enum confidence confidence,
			 double *low, double *high)
{
	uint32_t rank = interval_rank(count, confidence);

	if (rank) {
		*low = sorted[rank - 1];
		*high = sorted[count - rank];
	} else if (count > 1) {
		double reach = levels[confidence].student[count - 2] *
			       statistics_square_root(variance_of(sorted, count) / count);

		*low = mean_of(sorted, count) - reach;
		*high = mean_of(sorted, count) + reach;
	} else {
		*low = *high = NO_NUMBER;
	}
}

void statistics_describe(double *values, uint32_t count, tare_statistics *statistics)
{
	statistics->size = sizeof(*statistics);
	statistics->count = count;
	statistics->median = statistics_median(values, count);
	statistics->min = values[0];
	statistics->max = values[count - 1];
	statistics->mean = mean_of(values, count);
	statistics->variance = variance_of(values, count);
	statistics->stddev = statistics_square_root(statistics->variance);
	statistics->mad = median_deviation(values, count, statistics->median);
	statistics_interval(values, count, CONFIDENCE_95, &statistics->low, &statistics->high);
}

static double combine(double a, double b)
{
	return statistics_square_root(a * a + b * b);
}

void statistics_judge(tare_comparison *comparison, double threshold)
{
	double ratio = comparison->ratio, floor = comparison->noise_floor;
	double low = comparison->low, high = comparison->high;
	double limit = threshold + ROUNDING, reach = larger_of(limit, floor);

	comparison->verdict = TARE_INCONCLUSIVE;
	if (!is_number(ratio) || !is_number(low) || !is_number(high)) {
		comparison->low = comparison->high = NO_NUMBER;
		return;
	}
	comparison->low = low > 0 ? ratio / (1 + combine(ratio / low - 1, floor)) : 0;
	comparison->high = ratio + combine(high - ratio, floor * ratio);
	if (ratio > 1 + limit && comparison->low > 1)
		comparison->verdict = TARE_SLOWER;
	else if (ratio < 1 - limit && comparison->high < 1)
		comparison->verdict = TARE_FASTER;
	else if (ratio <= 1 + limit && ratio >= 1 - limit && high <= 1 + reach && low >= 1 - reach)
		comparison->verdict = TARE_SAME;
}

bool statistics_work_explains(double work_ratio, double ratio)
{
	return (work_ratio - 1) / (ratio - 1) >= 0.5;
}

tare_comparison comparison_of_nothing(void)
{
	tare_comparison none = { .size = sizeof(none), .verdict = TARE_INCONCLUSIVE };

	none.ratio = none.low = none.high = none.noise_floor = NO_NUMBER;
	none.old_value = none.new_value = NO_NUMBER;
	return none;
}

const char *tare_verdict_name(uint32_t verdict)
{
	static const char *const names[] = { "same", "faster", "slower", "inconclusive" };

	return verdict <= TARE_INCONCLUSIVE ? names[verdict] : NULL;
}
