/* A program whose malloc has a region in it. The library's own allocations are no calls of that. */
#include "counting.h"

#include <pthread.h>
#include <stdlib.h>

#define CALLS_IN_THREAD 3

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): glibc's name. */
void *__libc_calloc(size_t count, size_t bytes);

static _Thread_local bool is_marked;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
void *calloc(size_t count, size_t bytes)
{
	if (is_marked) {
		TARE_REGION("calloc");
		RUN_LOOP(10);
	}
	return __libc_calloc(count, bytes);
}

static void *allocate(void *unused)
{
	void *(*volatile unseen_calloc)(size_t, size_t) = calloc;

	is_marked = true;
	for (int i = 0; i < CALLS_IN_THREAD; i++) {
		TARE_REGION("outer");
		free(unseen_calloc(1, 1));
	}
	is_marked = false;
	return unused;
}

static void only_the_programs_allocations_count(void **state)
{
	pthread_t thread;
	tare *set;

	(void)state;
	assert_int_equal(tare_default(&set), 0);
	assert_int_equal(pthread_create(&thread, NULL, allocate, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_int_equal(read_exact(region_of(set, "calloc"), TARE_ALL, BRANCHES),
			 10 * CALLS_IN_THREAD);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_the_programs_allocations_count) };

	setenv("TARE_EVENTS", EXACT_EVENTS, 1);
	setenv("TARE_OPTIONS", SOFT, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
