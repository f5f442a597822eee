/*
 * Random numbers for tests: the same on every machine and in every run, unless $TARE_TEST_SEED
 * asks for others, as `make fuzz` does.
 */
#ifndef TESTS_SEEDED_H
#define TESTS_SEEDED_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Far enough apart that a test may count up from it. */
static inline uint64_t first_seed(void)
{
	const char *text = getenv("TARE_TEST_SEED");

	return 1 + (text ? strtoull(text, NULL, 10) << 24 : 0);
}

static inline uint64_t random_next(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*seed ^ *seed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): limit is not 0. */
	return limit ? (uint32_t)(random_next(seed) >> 32) % limit : 0;
}

/* A number below `limit`, from a stream that the source file has to itself. */
static inline uint32_t pick(size_t limit)
{
	static uint64_t seed;

	if (!seed)
		seed = first_seed();
	return random_below(&seed, (uint32_t)limit);
}

#endif
