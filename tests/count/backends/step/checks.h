/*
 * What the programs that test the step backend share. They are built for Windows and for i386,
 * where there is no cmocka. Each prints a line for every wrong answer, and last "N checks passed".
 */
#ifndef TESTS_STEP_CHECKS_H
#define TESTS_STEP_CHECKS_H

#include <stdbool.h>
#include <tare.h>

#define STEP "backend=step"
#define STEP_EVENTS "instructions,branches,taken-branches,conditional-branches,calls"

/* Registers of the width of a pointer, for assembly with operands. */
#ifdef __x86_64__
#define R(name) "%%r" #name
#define WORD_BYTES "8"
#else
#define R(name) "%%e" #name
#define WORD_BYTES "4"
#endif

/* That many branches, and twice as many instructions plus one. */
#define RUN_LOOP(passes)                                                                           \
	__asm__ volatile("mov %0, %%ecx\n1: dec %%ecx\njnz 1b" : : "i"(passes) : "ecx", "cc")

#define CHECK(claim) check(claim, __func__, #claim)
#define CHECK_EQUAL(value, expected) check_equal(value, expected, __func__, #value)
/* Of the region's latest call, in the order of STEP_EVENTS. */
#define CHECK_COUNTS(region, ...) check_counts(region, (const int64_t[]){ __VA_ARGS__ }, __func__)
#define CHECK_INVALID(region, words) check_invalid(region, words, __func__)

void check(bool is_true, const char *test, const char *claim);
void check_equal(int64_t value, int64_t expected, const char *test, const char *what);
void check_counts(tare *region, const int64_t *expected, const char *test);
void check_invalid(tare *region, const char *words, const char *test);
/* Gives the exit status. */
int checks_finish(void);

/* These two end the program if they fail. */
tare *open_set(const char *events, const char *options);
tare *region_of(tare *set, const char *name);
/* TARE_NO_VALUE unless it is exact. */
int64_t last_exact(tare *region, uint32_t event);
/* Whether a loop is counted exactly, as it must be again after any mishap. */
bool counts_exactly(tare *region);

/* The tests that are the same on every system. */
void test_counting(tare *set);

#endif
