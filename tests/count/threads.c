/* One set used by many threads. */
#include "counting.h"

#include <pthread.h>

#define THREADS 24u
#define CALLS_EACH 500u

struct worker {
	pthread_t thread;
	tare *set;
	pthread_barrier_t *barrier;
	uint32_t passes;
	int64_t own_total;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	tare *region;

	pthread_barrier_wait(worker->barrier);
	tare_region(&region, worker->set, "work");
	for (uint32_t i = 0; i < CALLS_EACH; i++)
		count_loop(region, worker->passes);
	tare_read(region, TARE_THREAD, BRANCHES, &worker->own_total, NULL);
	return NULL;
}

static void each_thread_has_its_own_sum_and_all_has_the_ended_ones(void **state)
{
	struct worker workers[THREADS];
	pthread_barrier_t barrier;
	tare_summary summary = { .size = sizeof(summary) };

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (uint32_t i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .set = *state, .barrier = &barrier, .passes = i + 1 };
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	}
	for (uint32_t i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		assert_int_equal(workers[i].own_total, (i + 1) * CALLS_EACH);
	}
	pthread_barrier_destroy(&barrier);

	tare *region = region_of(*state, "work");
	assert_int_equal(calls_of(region, TARE_THREAD), 0);
	assert_int_equal(tare_summarize(region, BRANCHES, &summary), 0);
	assert_int_equal(summary.calls, THREADS * CALLS_EACH);
	assert_int_equal(summary.total, THREADS * (THREADS + 1) / 2 * CALLS_EACH);
	assert_int_equal(summary.median, THREADS / 2);
	assert_int_equal(read_exact(region, TARE_ALL, BRANCHES), summary.total);

	assert_int_equal(tare_reset(region), 0);
	assert_int_equal(calls_of(region, TARE_ALL), 0);
}

static void *open_count_and_close(void *failure)
{
	for (uint32_t i = 0; i < 100; i++) {
		tare *set;

		if (tare_open(&set, "instructions", SOFT) || !counts_exactly(set))
			return failure;
		tare_close(set);
	}
	return NULL;
}

static void threads_open_and_close_sets_at_once(void **state)
{
	pthread_t threads[8];
	void *failure;

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, open_count_and_close, state), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		pthread_join(threads[i], &failure);
		assert_null(failure);
	}
}

static void *make_another_error(void *unused)
{
	tare_reset(NULL);
	return unused;
}

static void last_error_belongs_to_its_thread(void **state)
{
	pthread_t thread;

	(void)state;
	tare_default(NULL);
	assert_int_equal(pthread_create(&thread, NULL, make_another_error, NULL), 0);
	pthread_join(thread, NULL);
	assert_contains(tare_last_error(), "tare_default");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(each_thread_has_its_own_sum_and_all_has_the_ended_ones),
		cmocka_unit_test(threads_open_and_close_sets_at_once),
		cmocka_unit_test(last_error_belongs_to_its_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
