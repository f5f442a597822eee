/* A signal waits for a marker to finish, unless the marker might itself be waiting. */
#include "counting.h"

#include <stdlib.h>
#include <sys/time.h>

static sigjmp_buf landing;

static void jump_out(int number)
{
	siglongjmp(landing, number);
}

static __attribute__((noinline)) void loop_in_scope(uint32_t passes)
{
	TARE_REGION("timeouts");
	RUN_LOOP(passes);
}

static void count_until_signalled(void)
{
	if (sigsetjmp(landing, true))
		return;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20 }, NULL);
	for (;;)
		loop_in_scope(1);
}

/* Most of these signals come during a marker. */
static void timeouts_among_short_regions_leave_later_ones_exact(void **state)
{
	tare *set;

	(void)state;
	setenv("TARE_EVENTS", EXACT_EVENTS, true);
	setenv("TARE_OPTIONS", SOFT, true);
	assert_int_equal(tare_default(&set), 0);
	signal(SIGALRM, jump_out);
	loop_in_scope(1);
	for (uint32_t i = 0; i < 1000; i++) {
		count_until_signalled();
		loop_in_scope(1000 + i);
		assert_int_equal(last_exact(region_of(set, "timeouts"), BRANCHES), 1000 + i);
	}
}

static volatile bool calloc_is_to_signal;
static volatile sig_atomic_t signals, signals_in_calloc;

static void count_signal(int number)
{
	(void)number;
	signals++;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): glibc's own. */
void *__libc_calloc(size_t count, size_t size);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) void *calloc(size_t count, size_t size)
{
	if (calloc_is_to_signal) {
		calloc_is_to_signal = false;
		raise(SIGUSR1);
		signals_in_calloc = signals;
	}
	return __libc_calloc(count, size);
}

/* A collector that stops threads by signals may have stopped one that holds the allocator's lock.
 */
static void signal_does_not_wait_for_a_marker_that_allocates(void **state)
{
	tare *unused = region_of(*state, "unused");

	signal(SIGUSR1, count_signal);
	assert_true(counts_exactly(*state));
	calloc_is_to_signal = true;
	assert_true(counts_exactly(unused));
	assert_int_equal(signals_in_calloc, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timeouts_among_short_regions_leave_later_ones_exact),
		TEST_WITH_SET(signal_does_not_wait_for_a_marker_that_allocates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
