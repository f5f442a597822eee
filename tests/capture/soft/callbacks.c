/* tare_every, on loops whose every instruction is known. */
#include "counting.h"
#include "subjects/kernels.h"

#include <pthread.h>
#include <string.h>

#define MAX_CALLS 512
/* The instructions of call_in_region's region before its function, and after the loop. */
#define BEFORE 2
#define AFTER 1

struct log {
	uint32_t calls;
	uint64_t addresses[MAX_CALLS];
	uint64_t counts[MAX_CALLS];
	uint64_t counters[MAX_CALLS];
};

static volatile uint64_t counter;
static _Alignas(64) char memory[1 << 16];

static void note(void *context, uint64_t address, uint64_t count)
{
	struct log *log = context;

	log->addresses[log->calls % MAX_CALLS] = address;
	log->counts[log->calls % MAX_CALLS] = count;
	log->counters[log->calls++ % MAX_CALLS] = counter;
}

static void it_comes_just_after_every_nth_instruction(void **state)
{
	const uint64_t loop[] = { (uint64_t)count_up, (uint64_t)count_up_dec,
				  (uint64_t)count_up_branch };

	for (uint64_t period = 4; period < 400; period += period / 4) {
		struct log log = { 0 };

		counter = 0;
		assert_int_equal(tare_every(*state, INSTRUCTIONS, period, note, &log), 0);
		call_in_region(*state, (uint64_t)count_up, &counter, 500);
		assert_int_equal(last_exact(*state, INSTRUCTIONS), BEFORE + 1500 + AFTER);
		assert_int_equal(log.calls, (BEFORE + 1500 + AFTER) / period);
		for (uint64_t i = 0, count = period; count <= BEFORE + 1500; i++, count += period) {
			assert_int_equal(log.counts[i], count);
			assert_int_equal(log.addresses[i], loop[(count - BEFORE - 1) % 3]);
			assert_int_equal(log.counters[i], (count - BEFORE + 2) / 3);
		}
	}
}

static void it_counts_on_from_one_call_to_the_next(void **state)
{
	struct log log = { 0 };

	assert_int_equal(tare_every(*state, CONDITIONAL_BRANCHES, 1000, note, &log), 0);
	for (uint32_t call = 0; call < 100; call++) {
		call_in_region(*state, (uint64_t)count_up, &counter, 77);
		count_loop(region_of(*state, "another"), 500);
	}
	assert_int_equal(log.calls, 7);
	assert_int_equal(log.addresses[6], count_up_branch);
}

static void markers_set_nothing_off(void **state)
{
	tare *inner = region_of(*state, "inner");
	struct log log = { 0 };

	assert_int_equal(tare_every(*state, INSTRUCTIONS, 1, note, &log), 0);
	tare_begin(*state);
	tare_begin(inner);
	tare_end();
	(tare_begin)(inner);
	(tare_end)();
	tare_end();
	across_pages(*state);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);
	assert_int_equal(log.calls, read_exact(*state, TARE_THREAD, INSTRUCTIONS));
}

static void nested_regions_each_have_their_own(void **state)
{
	tare *inner = region_of(*state, "inner");
	struct log outer_log = { 0 }, inner_log = { 0 };

	assert_int_equal(tare_every(*state, CONDITIONAL_BRANCHES, 100, note, &outer_log), 0);
	assert_int_equal(tare_every(inner, STORES, 30, note, &inner_log), 0);
	tare_begin(*state);
	spin(450);
	call_in_region(inner, (uint64_t)count_up, &counter, 299);
	spin(251);
	tare_end();
	assert_int_equal(outer_log.calls, 10);
	assert_int_equal(inner_log.calls, 10);
	assert_int_equal(inner_log.addresses[9], count_up);
}

static void a_rep_can_pass_several_periods(void **state)
{
	struct log log = { 0 };

	assert_int_equal(tare_every(*state, STORES, 1000, note, &log), 0);
	call_in_region(*state, (uint64_t)fill, memory, 5500);
	assert_int_equal(log.calls, 5);
	assert_int_equal(log.addresses[0], fill_rep);
	assert_int_equal(log.counts[4], 5000);
}

static void it_follows_simulated_misses(void **state)
{
	tare *set = open_set("sim.l1d-misses", SOFT);
	struct log log = { 0 };

	(void)state;
	assert_int_equal(tare_every(set, 0, 100, note, &log), 0);
	call_in_region(set, (uint64_t)sweep, memory, sizeof(memory) / 64);
	assert_int_equal(log.calls, 10);
	for (uint32_t i = 0; i < log.calls; i++)
		assert_int_equal(log.addresses[i], sweep);
	tare_close(set);
}

static void disturb(void *set, uint64_t address, uint64_t count)
{
	volatile double scratch = (double)address / (double)count;

	memset(memory, (int)scratch, sizeof(memory));
	count_loop(set, 10);
	if (++counter == 5)
		tare_every(set, 0, 0, NULL, NULL);
}

static void it_is_uncounted_and_may_end_itself(void **state)
{
	volatile double step = 0.5;
	double sum = 0;

	counter = 0;
	assert_int_equal(tare_every(*state, INSTRUCTIONS, 11, disturb, *state), 0);
	tare_begin(*state);
	for (uint32_t i = 0; i < 100; i++)
		sum += step;
	tare_end();
	assert_true(sum == 50);
	assert_int_equal(counter, 5);
	assert_int_equal(calls_of(*state, TARE_THREAD), 1);
	assert_in_range(last_exact(*state, BRANCHES), 0, 100);
}

static void count_atomically(void *calls, uint64_t address, uint64_t count)
{
	(void)address, (void)count;
	__atomic_fetch_add((uint32_t *)calls, 1, __ATOMIC_RELAXED);
}

static void *count_in_thread(void *set)
{
	count_loop(set, 2500);
	return NULL;
}

static void each_thread_counts_for_itself(void **state)
{
	pthread_t threads[4];
	uint32_t calls = 0;

	assert_int_equal(tare_every(*state, BRANCHES, 1000, count_atomically, &calls), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, count_in_thread, *state), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(calls, 2 * COUNT_OF(threads));
}

static void bad_requests_are_explained(void **state)
{
	tare *clock = open_set("time", "");
	char name[] = "a";

	assert_error(tare_every(NULL, 0, 1, note, NULL), TARE_EINVAL, "null handle");
	assert_error(tare_every(*state, 99, 1, note, NULL), TARE_EINVAL, "no event 99");
	assert_error(tare_every(*state, 0, 0, note, NULL), TARE_EINVAL, "period of 0");
	assert_error(tare_every(clock, 0, 1, note, NULL), TARE_ENOTSUP, "'time'");
	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++, name[0]++)
		assert_int_equal(tare_every(region_of(*state, name), 0, 1, note, NULL), 0);
	assert_error(tare_every(*state, 0, 1, note, NULL), TARE_ETOOMANY, "have callbacks");
	tare_close(clock);
}

static void there_is_one_recording_at_a_time(void **state)
{
	assert_error(tare_finish_recording(), TARE_EINVAL, "no recording");
	assert_error(tare_record(NULL, "/dev/null", NULL), TARE_EINVAL, "null handle");
	assert_error(tare_trace(*state, NULL, NULL), TARE_EINVAL, "no path");
	for (uint32_t round = 0; round < 3; round++) {
		assert_int_equal(tare_trace(*state, "/dev/null", NULL), 0);
		assert_error(tare_record(*state, "/dev/null", NULL), TARE_ETOOMANY, "already");
		tare_begin(*state);
		/* The thread goes on writing its journal, and must not wait for the helper. */
		int32_t error = tare_finish_recording();
		spin(20000000);
		tare_end();
		assert_int_equal(error, 0);
		assert_true(counts_exactly(*state));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(it_comes_just_after_every_nth_instruction),
		TEST_WITH_SET(it_counts_on_from_one_call_to_the_next),
		TEST_WITH_SET(markers_set_nothing_off),
		TEST_WITH_SET(nested_regions_each_have_their_own),
		TEST_WITH_SET(a_rep_can_pass_several_periods),
		cmocka_unit_test(it_follows_simulated_misses),
		TEST_WITH_SET(it_is_uncounted_and_may_end_itself),
		TEST_WITH_SET(each_thread_counts_for_itself),
		TEST_WITH_SET(bad_requests_are_explained),
		TEST_WITH_SET(there_is_one_recording_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
