/* A file may hold any numbers, so sums stop at the greatest that JSON and text can show. */
#ifndef REPORT_PROFILE_SUMS_H
#define REPORT_PROFILE_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline void count_add(uint64_t *sum, uint64_t more)
{
	*sum = more > INT64_MAX - *sum ? INT64_MAX : *sum + more;
}

static inline void counts_add(uint64_t *sums, const uint64_t *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		count_add(&sums[i], more[i]);
}

static inline bool counts_are_zero(const uint64_t *counts, size_t count)
{
	while (count && !counts[count - 1])
		count--;
	return !count;
}

#endif
