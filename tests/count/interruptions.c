/* Regions in a handler that interrupts the library, and after a jump out of one. */
#include "counting.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096u
#define NEW_OFFSET 255u
#define MISSED "interrupted tare"

static char *name_page;
static tare *handler_region;
static sigjmp_buf landing;

static tare *named(const char *name)
{
	tare *set;

	assert_int_equal(tare_default(&set), 0);
	return region_of(set, name);
}

static void assert_lacks_calls(tare *region, uint32_t scope)
{
	uint32_t quality;
	int64_t value;

	assert_int_equal(tare_read(region, scope, 0, &value, &quality), 0);
	assert_int_equal(quality, TARE_ESTIMATED);
	assert_contains(tare_last_error(), MISSED);
}

static void call_named(const char *name)
{
	TARE_REGION(name);
	RUN_LOOP(10);
}

/* A marker reads its name, so a name that cannot be read brings a signal in the middle of one. */
static void fault_in_a_marker(void (*handler)(int, siginfo_t *, void *))
{
	name_page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	name_page[0] = 'x';
	call_named(name_page);
	handle_signal(SIGSEGV, handler, 0);
	mprotect(name_page, PAGE_BYTES, PROT_NONE);
	call_named(name_page);
}

static void count_and_repair(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	count_loop(handler_region, 10);
	call_named("in handler");
	mprotect(name_page, PAGE_BYTES, PROT_READ);
}

static void handlers_call_in_a_marker_is_told_of(void **state)
{
	handler_region = *state;
	count_loop(handler_region, 10);
	call_named("neighbour");
	fault_in_a_marker(count_and_repair);
	call_named("in handler");
	assert_lacks_calls(handler_region, TARE_THREAD);
	assert_lacks_calls(named("in handler"), TARE_ALL);
	assert_int_equal(calls_of(named("x"), TARE_ALL), 2);
	assert_int_equal(read_exact(named("neighbour"), TARE_ALL, BRANCHES), 10);
	assert_int_equal(tare_reset(handler_region), 0);
	count_loop(handler_region, 10);
	assert_int_equal(read_exact(handler_region, TARE_ALL, BRANCHES), 10);
}

static void handlers_call_in_the_librarys_work_is_told_of(void **state)
{
	handler_region = *state;
	count_loop(handler_region, 10);
	name_page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	name_page[NEW_OFFSET] = 'y';
	handle_signal(SIGSEGV, count_and_repair, 0);
	mprotect(name_page, PAGE_BYTES, PROT_NONE);
	/* A name at a new address is first read while the marker looks for its region. */
	call_named(name_page + NEW_OFFSET);
	assert_lacks_calls(handler_region, TARE_ALL);
}

static void jump_away(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	siglongjmp(landing, 1);
}

static void *jump_out_of_a_marker(void *clocks)
{
	count_loop(clocks, 10);
	if (!sigsetjmp(landing, 1))
		fault_in_a_marker(jump_away);
	count_loop(clocks, 10);
	call_named("after the jump");
	return NULL;
}

static void calls_after_a_jump_out_of_a_marker_are_told_of(void **state)
{
	tare *clocks = open_set("time", "backend=clock");
	pthread_t thread;

	(void)state;
	assert_int_equal(pthread_create(&thread, NULL, jump_out_of_a_marker, clocks), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	call_named("after the jump");
	assert_lacks_calls(clocks, TARE_ALL);
	assert_lacks_calls(named("after the jump"), TARE_ALL);
	tare_close(clocks);
}

static void a_pending_x87_exception_stays_pending(void **state)
{
	/* Division by zero is unmasked in the control word, and raised in the status word. */
	static const uint32_t pending[7] = { 0x037b, 0x8084, 0xffff };
	uint16_t control, status;

	(void)state;
	__asm__ volatile("fldenv %0" : : "m"(pending));
	count_loop(named("with an exception pending"), 10);
	__asm__ volatile("fnstcw %0; fnstsw %1; fninit" : "=m"(control), "=m"(status));
	assert_int_equal(control, pending[0]);
	assert_int_equal(status, pending[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(handlers_call_in_a_marker_is_told_of),
		TEST_WITH_SET(handlers_call_in_the_librarys_work_is_told_of),
		cmocka_unit_test(a_pending_x87_exception_stays_pending),
		cmocka_unit_test(calls_after_a_jump_out_of_a_marker_are_told_of),
	};

	setenv("TARE_EVENTS", EXACT_EVENTS, 1);
	setenv("TARE_OPTIONS", SOFT, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
