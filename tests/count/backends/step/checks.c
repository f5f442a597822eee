#include "checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t passed, failed;

static bool tally(bool is_right)
{
	__atomic_add_fetch(is_right ? &passed : &failed, 1, __ATOMIC_RELAXED);
	return is_right;
}

void check(bool is_true, const char *test, const char *claim)
{
	if (!tally(is_true))
		printf("%s: %s is false (%s)\n", test, claim, tare_last_error());
	fflush(stdout);
}

void check_equal(int64_t value, int64_t expected, const char *test, const char *what)
{
	if (!tally(value == expected))
		printf("%s: %s is %" PRId64 ", not %" PRId64 " (%s)\n", test, what, value, expected,
		       value == TARE_NO_VALUE ? tare_last_error() : "counted");
	fflush(stdout);
}

void check_counts(tare *region, const int64_t *expected, const char *test)
{
	for (uint32_t i = 0; i < tare_event_count(region); i++)
		check_equal(last_exact(region, i), expected[i], test, tare_event_name(region, i));
}

void check_invalid(tare *region, const char *words, const char *test)
{
	int64_t value;

	check(tare_read(region, TARE_LAST, 0, &value, NULL) == TARE_EINVALID &&
		      strstr(tare_last_error(), words),
	      test, words);
}

int checks_finish(void)
{
	if (failed)
		printf("%u checks failed\n", failed);
	else
		printf("%u checks passed\n", passed);
	return failed != 0;
}

static void require(int32_t error)
{
	if (!error)
		return;
	printf("%s\n", tare_last_error());
	exit(1);
}

tare *open_set(const char *events, const char *options)
{
	tare *set;

	require(tare_open(&set, events, options));
	return set;
}

tare *region_of(tare *set, const char *name)
{
	tare *region;

	require(tare_region(&region, set, name));
	return region;
}

int64_t last_exact(tare *region, uint32_t event)
{
	uint32_t quality = TARE_INVALID;
	int64_t value = TARE_NO_VALUE;

	tare_read(region, TARE_LAST, event, &value, &quality);
	return quality == TARE_EXACT ? value : TARE_NO_VALUE;
}

bool counts_exactly(tare *region)
{
	tare_begin(region);
	RUN_LOOP(100);
	tare_end();
	return last_exact(region, 0) == 201;
}
