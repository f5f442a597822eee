/* The events time and tsc. They are checked against other clocks, so load cannot fail a test. */
#include "counting.h"

#include <time.h>
#include <unistd.h>

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int64_t now_ticks(void)
{
	return (int64_t)__builtin_ia32_rdtsc();
}

/* The clock is read just inside and just outside the region. A tenth is left for tare's share. */
static void assert_follows_clock(const char *event, int64_t (*now)(void))
{
	tare *set = open_set(event, "");
	int64_t value;
	uint32_t quality;

	int64_t before = now();
	tare_begin(set);
	int64_t first = now();
	usleep(20000);
	int64_t last = now();
	tare_end();
	int64_t after = now();

	assert_int_equal(tare_read(set, TARE_LAST, 0, &value, &quality), 0);
	assert_int_equal(quality, TARE_MEASURED);
	assert_in_range(value, (last - first) / 10 * 9, (after - before) / 10 * 11);
	tare_close(set);
}

static void time_is_in_nanoseconds(void **state)
{
	(void)state;
	assert_follows_clock("time", now_ns);
}

static void tsc_is_in_ticks(void **state)
{
	(void)state;
	assert_follows_clock("tsc", now_ticks);
}

static void time_beside_soft_counts_is_invalid(void **state)
{
	tare *set = open_set("branches,time", SOFT);

	(void)state;
	count_loop(set, 1000);
	assert_int_equal(last_exact(set, 0), 1000);
	assert_invalid(set, 1, "measure it in a separate run");
	tare_close(set);
}

static void time_around_or_within_a_soft_region_is_invalid(void **state)
{
	tare *clock = open_set("time", "");
	int64_t value;

	tare_begin(clock);
	count_loop(*state, 1000);
	tare_end();
	assert_invalid(clock, 0, "ran under the soft backend");
	assert_int_equal(last_exact(*state, BRANCHES), 1000);

	tare_begin(*state);
	tare_begin(clock);
	RUN_LOOP(1000);
	tare_end();
	tare_end();
	assert_invalid(clock, 0, "ran under the soft backend");
	assert_int_equal(last_exact(*state, BRANCHES), 1000);

	count_loop(clock, 1000);
	assert_int_equal(tare_read(clock, TARE_LAST, 0, &value, NULL), 0);
	assert_int_equal(tare_read(clock, TARE_THREAD, 0, &value, NULL), TARE_EINVALID);
	tare_close(clock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_is_in_nanoseconds),
		cmocka_unit_test(tsc_is_in_ticks),
		cmocka_unit_test(time_beside_soft_counts_is_invalid),
		TEST_WITH_SET(time_around_or_within_a_soft_region_is_invalid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
