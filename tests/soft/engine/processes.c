/* System calls, threads and child processes inside a region. */
#include "counting.h"

#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* More branches than any of these operations has. */
#define MANY 1000000u

/* The region must have counted the loop after the operation, and not that of a child. */
static void end_after_loop(tare *set)
{
	RUN_LOOP(MANY);
	tare_end();
	assert_in_range(last_exact(set, BRANCHES), MANY, 2 * MANY - 1);
}

static void system_call_leaves_its_address_and_flags(void **state)
{
	uint64_t result = SYS_getpid;
	uint64_t rcx_error;
	uint64_t r11_error;

	tare_begin(*state);
	__asm__ volatile("stc; syscall\n"
			 "1: lea -128(%%rsp), %%rsp; pushfq; pop %2; lea 128(%%rsp), %%rsp\n"
			 "sub %%r11, %2; lea 1b(%%rip), %%r11; sub %%r11, %%rcx"
			 : "+a"(result), "=c"(rcx_error), "=r"(r11_error)
			 :
			 : "r11", "cc");
	tare_end();
	assert_int_equal(result, getpid());
	assert_int_equal(rcx_error, 0);
	assert_int_equal(r11_error, 0);
	assert_int_equal(last_exact(*state, BRANCHES), 0);
}

static void system_call_is_one_instruction(void **state)
{
	tare_begin(*state);
	__asm__ volatile("mov %0, %%eax; syscall" : : "i"(SYS_getpid) : "rax", "rcx", "r11");
	tare_end();
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 2);
}

static void *check_errno(void *set)
{
	errno = EDOM;
	tare_begin(set);
	int inside = errno;
	close(-1);
	tare_end();
	return inside == EDOM && errno == EBADF ? set : NULL;
}

static void errno_is_kept_even_on_first_use(void **state)
{
	pthread_t thread;
	void *success;

	assert_int_equal(pthread_create(&thread, NULL, check_errno, *state), 0);
	pthread_join(thread, &success);
	assert_non_null(success);
}

static void stdio_and_big_allocations_work(void **state)
{
	char *line = NULL;
	size_t size = 0;

	tare_begin(*state);
	FILE *file = tmpfile();
	fprintf(file, "%d apples\n", 42);
	rewind(file);
	ssize_t length = getline(&line, &size, file);
	fclose(file);
	void *volatile block = malloc(64u << 20);
	free(block);
	end_after_loop(*state);
	assert_int_equal(length, 10);
	assert_string_equal(line, "42 apples\n");
	free(line);
}

static void *loop_and_count(void *region)
{
	RUN_LOOP(MANY);
	return counts_exactly(region) ? region : NULL;
}

static void new_thread_is_not_counted_but_has_its_own_regions(void **state)
{
	tare *region = region_of(*state, "thread");
	pthread_t thread;
	void *success = NULL;

	tare_begin(*state);
	if (!pthread_create(&thread, NULL, loop_and_count, region))
		pthread_join(thread, &success);
	end_after_loop(*state);
	assert_non_null(success);
}

static void fork_counts_in_the_parent_and_is_invalid_in_the_child(void **state)
{
	count_loop(*state, 1);
	tare_begin(*state);
	pid_t child = fork();
	if (!child) {
		uint64_t calls = 0;

		RUN_LOOP(MANY);
		tare_end();
		/* The parent sums the calls that began before the fork; the child has only its own.
		 */
		_exit(!(is_invalid(*state, BRANCHES, "fork") && counts_exactly(*state) &&
			!tare_calls(*state, TARE_ALL, &calls) && calls == 1));
	}
	end_after_loop(*state);
	assert_int_equal(wait_for(child), 0);
}

static void vfork_child_shares_memory(void **state)
{
	static volatile bool has_run;

	tare_begin(*state);
	/* NOLINTBEGIN(clang-analyzer-*): vfork and its shared memory are what is tested. */
	pid_t child = vfork();
	if (!child) {
		has_run = true;
		_exit(7);
	}
	/* NOLINTEND(clang-analyzer-*) */
	end_after_loop(*state);
	assert_true(has_run);
	assert_int_equal(wait_for(child), 7);
}

static void posix_spawn_runs_a_program_or_reports_why_not(void **state)
{
	char *const arguments[] = { (char[]){ "sh" }, (char[]){ "-c" }, (char[]){ "exit 5" },
				    NULL };
	pid_t child;

	tare_begin(*state);
	int missing = posix_spawn(&child, "./no-such-program", NULL, NULL, arguments, environ);
	int found = posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ);
	end_after_loop(*state);
	assert_int_equal(missing, ENOENT);
	assert_int_equal(found, 0);
	assert_int_equal(wait_for(child), 5);
}

static void exit_with_nine(void)
{
	_exit(9);
}

static void exit_in_a_region_runs_its_handlers(void **state)
{
	fflush(NULL);
	pid_t child = fork();
	if (!child) {
		atexit(exit_with_nine);
		tare_begin(*state);
		exit(1);
	}
	assert_int_equal(wait_for(child), 9);
}

static void *exit_thread_in_region(void *set)
{
	count_loop(set, 10);
	tare_begin(set);
	pthread_exit(set);
}

static void assert_only_the_finished_call_counts(tare *set)
{
	assert_int_equal(calls_of(set, TARE_ALL), 1);
	assert_int_equal(read_exact(set, TARE_ALL, BRANCHES), 10);
}

static void assert_next_thread_counts(tare *set)
{
	pthread_t thread;
	void *success;

	assert_int_equal(pthread_create(&thread, NULL, loop_and_count, set), 0);
	pthread_join(thread, &success);
	assert_non_null(success);
}

static void pthread_exit_drops_the_open_region(void **state)
{
	pthread_t thread;
	void *result;

	assert_int_equal(pthread_create(&thread, NULL, exit_thread_in_region, *state), 0);
	pthread_join(thread, &result);
	assert_ptr_equal(result, *state);
	assert_only_the_finished_call_counts(*state);
	assert_next_thread_counts(*state);
}

static volatile bool is_waiting, has_cleaned_up;

static void clean_up(void *unused)
{
	(void)unused;
	has_cleaned_up = true;
}

static void *wait_in_region(void *set)
{
	count_loop(set, 10);
	pthread_cleanup_push(clean_up, NULL);
	tare_begin(set);
	is_waiting = true;
	pause();
	tare_end();
	pthread_cleanup_pop(false);
	return NULL;
}

static void cancelled_thread_cleans_up_and_drops_the_open_region(void **state)
{
	pthread_t thread;
	void *result;

	assert_int_equal(pthread_create(&thread, NULL, wait_in_region, *state), 0);
	do
		usleep(20000);
	while (!is_waiting);
	assert_int_equal(pthread_cancel(thread), 0);
	pthread_join(thread, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	assert_true(has_cleaned_up);
	assert_only_the_finished_call_counts(*state);
	assert_next_thread_counts(*state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(system_call_leaves_its_address_and_flags),
		TEST_WITH_SET(system_call_is_one_instruction),
		TEST_WITH_SET(errno_is_kept_even_on_first_use),
		TEST_WITH_SET(stdio_and_big_allocations_work),
		TEST_WITH_SET(new_thread_is_not_counted_but_has_its_own_regions),
		TEST_WITH_SET(fork_counts_in_the_parent_and_is_invalid_in_the_child),
		TEST_WITH_SET(vfork_child_shares_memory),
		TEST_WITH_SET(posix_spawn_runs_a_program_or_reports_why_not),
		TEST_WITH_SET(exit_in_a_region_runs_its_handlers),
		TEST_WITH_SET(pthread_exit_drops_the_open_region),
		TEST_WITH_SET(cancelled_thread_cleans_up_and_drops_the_open_region),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
