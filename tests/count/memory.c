/* Memory must not grow with calls, threads or sets. */
#include "counting.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* A leak of one byte a region, or of a quarter page a thread, is more than this. */
#define SLACK_PAGES 64

struct footprint {
	int64_t mapped_pages;
	int64_t resident_pages;
};

static struct footprint measure_footprint(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	struct footprint footprint;
	char line[128];
	char *rest;

	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	footprint.mapped_pages = strtoll(line, &rest, 10);
	footprint.resident_pages = strtoll(rest, NULL, 10);
	return footprint;
}

static void assert_flat(void (*step)(tare *), tare *set, uint32_t steps)
{
	for (uint32_t i = 0; i < 20; i++) {
		step(set);
		measure_footprint();
	}

	struct footprint before = measure_footprint();
	for (uint32_t i = 0; i < steps; i++)
		step(set);

	struct footprint after = measure_footprint();
	assert_in_range(after.mapped_pages, 1, before.mapped_pages + SLACK_PAGES);
	assert_in_range(after.resident_pages, 1, before.resident_pages + SLACK_PAGES);
}

static void run_region(tare *set)
{
	count_loop(set, 1);
}

static void ten_million_regions_leave_memory_flat(void **state)
{
	assert_flat(run_region, *state, 10000000);
	assert_int_equal(read_exact(*state, TARE_ALL, BRANCHES), 10000020);
}

static void *count_once(void *set)
{
	count_loop(set, 1);
	return NULL;
}

static void run_thread(tare *set)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, count_once, set), 0);
	pthread_join(thread, NULL);
}

static void a_thousand_threads_leave_memory_flat(void **state)
{
	assert_flat(run_thread, *state, 1000);
	assert_int_equal(read_exact(*state, TARE_ALL, BRANCHES), 1020);
}

static void run_set(tare *unused)
{
	tare *set = open_set("instructions", SOFT);

	(void)unused;
	assert_true(counts_exactly(region_of(set, "name")));
	tare_close(set);
}

static void a_thousand_sets_leave_memory_flat(void **state)
{
	(void)state;
	assert_flat(run_set, NULL, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(ten_million_regions_leave_memory_flat),
		TEST_WITH_SET(a_thousand_threads_leave_memory_flat),
		cmocka_unit_test(a_thousand_sets_leave_memory_flat),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
