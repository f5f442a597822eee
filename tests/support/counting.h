/* What the tests of regions share. Every set asks for the soft backend, so a PMU changes nothing.
 */
#ifndef TESTS_COUNTING_H
#define TESTS_COUNTING_H

#include "seeded.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>
#include <tare.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define SOFT "backend=soft"
#define EXACT_EVENTS "instructions,branches,taken-branches,conditional-branches,calls,loads,stores"

enum exact_event {
	INSTRUCTIONS,
	BRANCHES,
	TAKEN_BRANCHES,
	CONDITIONAL_BRANCHES,
	CALLS,
	LOADS,
	STORES,
	EXACT_EVENT_COUNT
};

/* That many branches, and twice as many instructions plus one. */
#define RUN_LOOP(passes)                                                                           \
	__asm__ volatile("mov %0, %%ecx\n"                                                         \
			 "1: dec %%ecx\n"                                                          \
			 "jnz 1b"                                                                  \
			 :                                                                         \
			 : "ri"((uint32_t)(passes))                                                \
			 : "ecx")

/* A test whose state is a fresh set of the exact events. */
#define TEST_WITH_SET(test) cmocka_unit_test_setup_teardown(test, set_up_set, tear_down_set)

#define SKIP_BECAUSE(reason) (print_message("skipped: %s\n", reason), skip())

#define assert_contains(text, words) assert_true(contains(text, words))
#define assert_error(result, code, words)                                                          \
	(assert_int_equal(result, code), assert_contains(tare_last_error(), words))
#define assert_invalid(set, event, words) assert_true(is_invalid(set, event, words))

int set_up_set(void **state);
int tear_down_set(void **state);

tare *open_set(const char *events, const char *options);
tare *region_of(tare *set, const char *name);
/* These fail the test unless the read succeeds, and is exact. */
int64_t read_exact(tare *t, uint32_t scope, uint32_t event);
int64_t last_exact(tare *t, uint32_t event);
uint64_t calls_of(tare *t, uint32_t scope);

/* These never fail the test, so other threads and child processes may use them. */
bool contains(const char *text, const char *words);
bool is_invalid(tare *t, uint32_t event, const char *words);
bool counts_exactly(tare *t);
void count_loop(tare *t, uint32_t passes);

void handle_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags);
/* The child's exit status, or minus the signal that ended it. */
int wait_for(pid_t child);

#endif
