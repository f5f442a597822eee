/* Ends that do not come in turn: after a longjmp, in fibres, and in another thread. */
#include "counting.h"

#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define LONG 1000000
/* What setjmp, longjmp, swapcontext and the calls to them add to a region. */
#define SLACK 3000
#define FIBRE_BYTES (256u << 10)

static jmp_buf landing;

static tare *named(const char *name)
{
	tare *set;

	assert_int_equal(tare_default(&set), 0);
	return region_of(set, name);
}

static void assert_sum_invalid(const char *name, const char *words)
{
	int64_t value;

	assert_error(tare_read(named(name), TARE_ALL, BRANCHES, &value, NULL), TARE_EINVALID,
		     words);
}

static void assert_sum_near(const char *name, uint64_t calls, uint64_t branches_each)
{
	assert_int_equal(calls_of(named(name), TARE_ALL), calls);
	assert_in_range(read_exact(named(name), TARE_ALL, BRANCHES), calls * branches_each,
			calls * (branches_each + SLACK));
}

static NOINLINE void scope_that_may_jump(const char *name, bool jumps)
{
	TARE_REGION(name);
	RUN_LOOP(10);
	if (jumps)
		longjmp(landing, 1);
}

static NOINLINE void scope_of(const char *name, uint32_t passes)
{
	TARE_REGION(name);
	RUN_LOOP(passes);
}

static NOINLINE void scope_around_a_jump(void)
{
	TARE_REGION("around");
	if (!setjmp(landing))
		scope_that_may_jump("jumped", true);
	RUN_LOOP(LONG);
}

static void scope_around_a_longjmp_is_right(void **state)
{
	(void)state;
	for (int i = 0; i < 10; i++)
		scope_around_a_jump();
	assert_sum_near("around", 10, LONG + 10);
	assert_sum_invalid("jumped", "longjmp");
	assert_int_equal(calls_of(named("jumped"), TARE_ALL), 10);
	scope_that_may_jump("jumped", false);
	assert_in_range(last_exact(named("jumped"), BRANCHES), 10, 12);
}

static void plain_region_around_a_longjmp_is_right(void **state)
{
	tare_begin(*state);
	if (!setjmp(landing))
		scope_that_may_jump("under plain", true);
	RUN_LOOP(LONG);
	tare_end();
	assert_in_range(last_exact(*state, BRANCHES), LONG + 10, LONG + SLACK);
	assert_invalid(named("under plain"), BRANCHES, "longjmp");
}

static void read_after_a_longjmp_does_not_give_the_call_before(void **state)
{
	tare *region = named("read");
	int64_t value;

	(void)state;
	scope_that_may_jump("read", false);
	if (!setjmp(landing))
		scope_that_may_jump("read", true);
	assert_error(tare_read(region, TARE_LAST, BRANCHES, &value, NULL), TARE_EINVALID,
		     "longjmp");
	assert_int_equal(tare_reset(named("read")), 0);
	scope_of("read", 100);
	assert_int_equal(read_exact(named("read"), TARE_ALL, BRANCHES), 100);
}

static NOINLINE void jump_from_depth(uint32_t depth)
{
	volatile char *padding = __builtin_alloca(1 + depth * 64);

	padding[0] = 0;
	scope_that_may_jump("repeated", !padding[0]);
	padding[0] = 1;
}

static NOINLINE void catch_jump_from(uint32_t depth)
{
	if (!setjmp(landing))
		jump_from_depth(depth);
}

static void repeated_longjmps_use_up_no_frames(void **state)
{
	for (uint32_t step = 0; step <= 1; step++) {
		TARE_REGION("host");
		for (uint32_t i = 0; i < 1000; i++) {
			catch_jump_from(i * step * 7 % 200);
			scope_of("between", 100);
		}
	}
	assert_int_equal(read_exact(named("between"), TARE_ALL, BRANCHES), 2 * 1000 * 100);
	assert_int_equal(calls_of(named("repeated"), TARE_ALL), 2 * 1000);
	assert_true(read_exact(named("host"), TARE_ALL, BRANCHES) > 2 * 1000 * 110);
	assert_true(counts_exactly(*state));
}

static NOINLINE void recurse(uint32_t depth, uint32_t landing_depth) /* NOLINT(misc-no-recursion) */
{
	TARE_REGION("recursive");
	if (depth == TARE_MAX_DEPTH + 50)
		longjmp(landing, 1);
	if (depth == landing_depth) {
		if (!setjmp(landing))
			recurse(depth + 1, landing_depth);
	} else {
		recurse(depth + 1, landing_depth);
	}
	RUN_LOOP(LONG);
}

static void longjmp_out_of_deep_recursion_closes_the_right_calls(void **state)
{
	recurse(0, 1);
	assert_in_range(last_exact(named("recursive"), BRANCHES), 2 * LONG, 2 * LONG + SLACK);
	assert_int_equal(calls_of(named("recursive"), TARE_ALL), TARE_MAX_DEPTH + 51);
	assert_true(counts_exactly(*state));
}

static NOINLINE void plain_that_jumps(const char *name)
{
	tare_begin_named(name);
	RUN_LOOP(10);
	longjmp(landing, 1);
}

static void scope_around_a_plain_begin_that_jumps_is_right(void **state)
{
	(void)state;
	{
		TARE_REGION("around plain");
		if (!setjmp(landing))
			plain_that_jumps("plain jumped");
		RUN_LOOP(LONG);
	}
	assert_sum_near("around plain", 1, LONG);
	assert_sum_invalid("plain jumped", "longjmp");
}

static NOINLINE void plain_around_a_jump(void)
{
	tare_begin_named("plain outer");
	if (!setjmp(landing))
		plain_that_jumps("plain inner");
	RUN_LOOP(LONG);
	tare_end();
}

static void *mispair_once(void *unused)
{
	plain_around_a_jump();
	return unused;
}

static void run_in_thread(void *(*work)(void *), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
	pthread_join(thread, NULL);
}

static void plain_end_that_closed_the_wrong_region_is_found_out(void **state)
{
	(void)state;
	run_in_thread(mispair_once, NULL);
	assert_sum_invalid("plain inner", "meant for an outer");
}

static NOINLINE void catch_plain_jump(void)
{
	if (!setjmp(landing))
		plain_that_jumps("leaked");
}

static void *leak_plain_begins(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		catch_plain_jump();
		scope_of("after leaks", 100);
	}
	return unused;
}

static void plain_begins_that_never_end_leave_room_for_others(void **state)
{
	(void)state;
	run_in_thread(leak_plain_begins, NULL);
	assert_int_equal(read_exact(named("after leaks"), TARE_ALL, BRANCHES), 1000 * 100);
}

static NOINLINE void begin_in_helper(tare *region)
{
	volatile char padding[256];

	padding[0] = 0;
	tare_begin(region);
	padding[1] = padding[0];
}

static void region_may_begin_in_one_function_and_end_in_another(void **state)
{
	tare *inner = region_of(*state, "inner");

	for (int i = 0; i < 2; i++) {
		tare_begin(*state);
		begin_in_helper(inner);
		scope_of("within", 100);
		tare_end();
		RUN_LOOP(1000);
		tare_end();
	}
	/* The helper's return, and the call and return of scope_of. */
	assert_int_equal(read_exact(inner, TARE_ALL, BRANCHES), 2 * 103);
	assert_int_equal(read_exact(*state, TARE_ALL, BRANCHES), 2 * 1104);
}

static void end_and_begin_leave_out_part_of_a_scope(void **state)
{
	(void)state;
	{
		TARE_REGION("paused");
		RUN_LOOP(10);
		tare_end();
		RUN_LOOP(LONG);
		tare_begin_named("paused");
		RUN_LOOP(100);
	}
	assert_int_equal(read_exact(named("paused"), TARE_ALL, BRANCHES), 110);
}

/* clang refuses such a jump. */
#ifndef __clang__
static NOINLINE void scope_in_a_case(int which)
{
	switch (which) {
	case 1:;
		TARE_REGION("in a case");
		RUN_LOOP(10);
		break;
	default:
		RUN_LOOP(1);
	}
}

static NOINLINE void fill_stack_with(uint32_t number)
{
	volatile uint32_t words[64];

	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = number;
}
#endif

static void end_whose_begin_was_skipped_changes_nothing(void **state)
{
	(void)state;
#ifdef __clang__
	skip();
#else
	{
		TARE_REGION("around cases");
		for (uint32_t i = 0; i < 100; i++) {
			scope_in_a_case(1);
			scope_in_a_case(2);
			fill_stack_with(i);
			scope_in_a_case(2);
		}
		RUN_LOOP(LONG);
	}
	assert_sum_near("in a case", 100, 10);
	assert_in_range(last_exact(named("around cases"), BRANCHES), LONG, LONG + 100 * SLACK);
#endif
}

static struct fibre {
	ucontext_t context;
	ucontext_t *resumer;
	const char *name;
	uint32_t passes;
} fibres[2];
static bool fibres_use_plain_markers;

static void resume(struct fibre *fibre)
{
	ucontext_t here;

	fibre->resumer = &here;
	swapcontext(&here, &fibre->context);
	fibre->resumer = NULL;
}

static void run_fibre(int index)
{
	struct fibre *fibre = &fibres[index];

	scope_of("whole in fibre", 100);
	if (fibres_use_plain_markers) {
		tare_begin_named(fibre->name);
		swapcontext(&fibre->context, fibre->resumer);
		RUN_LOOP(fibre->passes);
		(tare_end)();
	} else {
		TARE_REGION(fibre->name);
		swapcontext(&fibre->context, fibre->resumer);
		RUN_LOOP(fibre->passes);
	}
	setcontext(fibre->resumer);
}

static void start_fibre(int index, char *stack, const char *name, uint32_t passes)
{
	struct fibre *fibre = &fibres[index];

	getcontext(&fibre->context);
	fibre->context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = FIBRE_BYTES };
	fibre->name = name;
	fibre->passes = passes;
	makecontext(&fibre->context, (void (*)(void))run_fibre, 1, index);
	resume(fibre);
}

static void interleave(char *first_stack, char *second_stack)
{
	assert_int_equal(tare_reset(named("heavy")) | tare_reset(named("light")), 0);
	start_fibre(0, first_stack, "heavy", LONG);
	start_fibre(1, second_stack, "light", 10);
	resume(&fibres[0]);
	resume(&fibres[1]);
	assert_sum_invalid("heavy", "");
	assert_sum_invalid("light", "");
}

static void fibres_that_take_turns_spoil_only_themselves(void **state)
{
	static char stacks[2][FIBRE_BYTES];
	char local[2][FIBRE_BYTES];

	for (int first = 0; first < 2; first++) {
		interleave(local[first], local[!first]);

		TARE_REGION("scheduler");
		interleave(stacks[first], stacks[!first]);
	}
	assert_in_range(read_exact(named("scheduler"), TARE_ALL, BRANCHES), 2 * LONG, 3 * LONG);
	assert_int_equal(read_exact(named("whole in fibre"), TARE_ALL, BRANCHES), 8 * 100);
	assert_true(counts_exactly(*state));
}

static void *resume_in_a_scope(void *fibre)
{
	TARE_REGION("worker");
	resume(fibre);
	RUN_LOOP(1000);
	return NULL;
}

static void fibre_that_changes_thread_closes_nothing_there(void **state)
{
	static char stack[FIBRE_BYTES];

	(void)state;
	{
		TARE_REGION("starter");
		start_fibre(0, stack, "moved", LONG);
		run_in_thread(resume_in_a_scope, &fibres[0]);
	}
	assert_sum_invalid("moved", "changed thread");
	assert_sum_near("worker", 1, LONG + 1000);
	assert_in_range(last_exact(named("starter"), BRANCHES), 100, LONG / 10);
}

static void *resume_in_a_plain_region(void *fibre)
{
	tare_begin_named("plain worker");
	resume(fibre);
	RUN_LOOP(1000);
	tare_end();
	return NULL;
}

static void *start_fibre_and_exit(void *stack)
{
	start_fibre(0, stack, "plain moved", LONG);
	return NULL;
}

static void plain_ends_in_fibres_give_no_wrong_count(void **state)
{
	static char stacks[2][FIBRE_BYTES];

	fibres_use_plain_markers = true;
	interleave(stacks[0], stacks[1]);
	interleave(stacks[1], stacks[0]);
	assert_int_equal(tare_reset(named("worker")), 0);
	run_in_thread(start_fibre_and_exit, stacks[0]);
	run_in_thread(resume_in_a_scope, &fibres[0]);
	assert_sum_near("worker", 1, LONG + 1000);
	run_in_thread(start_fibre_and_exit, stacks[0]);
	run_in_thread(resume_in_a_plain_region, &fibres[0]);
	assert_sum_invalid("plain worker", "changed thread");
	assert_sum_invalid("plain moved", "");
	assert_true(counts_exactly(*state));
	fibres_use_plain_markers = false;
}

static void *exit_in_a_scope(void *unused)
{
	scope_of("exits", 100);

	TARE_REGION("exits");
	pthread_exit(unused);
}

static void call_that_ends_with_its_thread_is_told_of(void **state)
{
	char text[4096];

	(void)state;
	run_in_thread(exit_in_a_scope, NULL);
	assert_int_equal(read_exact(named("exits"), TARE_ALL, BRANCHES), 100);
	assert_contains(tare_last_error(), "had not ended");
	assert_int_equal(tare_report(named("exits"), "json", text, sizeof(text), NULL), 0);
	assert_contains(text, "\"unfinished_calls\": 1,");
	assert_contains(text, "\"calls\": 1,");
	assert_contains(text, "\"value\": 100, \"quality\": \"estimated\"");
}

static sigjmp_buf handler_landing;

static void jump_from_handler(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	siglongjmp(handler_landing, 1);
}

static NOINLINE void scope_that_is_interrupted(void)
{
	TARE_REGION("interrupted");
	raise(SIGUSR1);
}

static NOINLINE void catch_handlers_jump(void)
{
	if (!sigsetjmp(handler_landing, 1))
		scope_that_is_interrupted();
}

static void repeated_jumps_from_a_handler_use_up_no_frames(void **state)
{
	handle_signal(SIGUSR1, jump_from_handler, 0);
	for (uint32_t i = 0; i < 2 * TARE_MAX_DEPTH; i++)
		catch_handlers_jump();
	assert_true(counts_exactly(*state));
	assert_sum_invalid("interrupted", "");
}

static void clock_region_after_a_longjmp_is_not_translated(void **state)
{
	tare *clock = open_set("time", "");
	int64_t value;

	(void)state;
	catch_jump_from(0);
	tare_begin(clock);
	tare_end();
	assert_int_equal(tare_read(clock, TARE_LAST, 0, &value, NULL), 0);
	assert_int_equal(tare_reset(named("repeated")), 0);
	tare_close(clock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clock_region_after_a_longjmp_is_not_translated),
		cmocka_unit_test(scope_around_a_longjmp_is_right),
		TEST_WITH_SET(plain_region_around_a_longjmp_is_right),
		cmocka_unit_test(read_after_a_longjmp_does_not_give_the_call_before),
		TEST_WITH_SET(repeated_longjmps_use_up_no_frames),
		TEST_WITH_SET(longjmp_out_of_deep_recursion_closes_the_right_calls),
		cmocka_unit_test(scope_around_a_plain_begin_that_jumps_is_right),
		cmocka_unit_test(plain_end_that_closed_the_wrong_region_is_found_out),
		cmocka_unit_test(plain_begins_that_never_end_leave_room_for_others),
		TEST_WITH_SET(region_may_begin_in_one_function_and_end_in_another),
		cmocka_unit_test(end_and_begin_leave_out_part_of_a_scope),
		cmocka_unit_test(end_whose_begin_was_skipped_changes_nothing),
		TEST_WITH_SET(fibres_that_take_turns_spoil_only_themselves),
		cmocka_unit_test(fibre_that_changes_thread_closes_nothing_there),
		TEST_WITH_SET(plain_ends_in_fibres_give_no_wrong_count),
		cmocka_unit_test(call_that_ends_with_its_thread_is_told_of),
		TEST_WITH_SET(repeated_jumps_from_a_handler_use_up_no_frames),
	};

	setenv("TARE_EVENTS", EXACT_EVENTS, 1);
	setenv("TARE_OPTIONS", SOFT, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
