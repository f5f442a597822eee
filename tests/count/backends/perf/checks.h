/* What the perf tests share. */
#ifndef TESTS_PERF_CHECKS_H
#define TESTS_PERF_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <tare.h>

#include <cmocka.h>

#define EXIT_SKIP 77

/* 2001 instructions, of which 1000 are branches. */
#define LOOP_1000() __asm__ volatile("mov $1000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "rcx", "cc")

static inline tare *open_set(const char *events, const char *options)
{
	tare *set = NULL;

	if (tare_open(&set, events, options))
		fail_msg("%s", tare_last_error());
	return set;
}

static inline void assert_error_has(const char *words)
{
	if (!strstr(tare_last_error(), words))
		fail_msg("'%s' is not in: %s", words, tare_last_error());
}

static inline void assert_refused(const char *events, const char *options, int32_t error,
				  const char *words)
{
	tare *set;

	assert_int_equal(tare_open(&set, events, options), error);
	assert_error_has(words);
}

/* The latest call's value, which must have that quality. */
static inline int64_t last(tare *set, uint32_t event, uint32_t wanted_quality)
{
	uint32_t quality;
	int64_t value;

	if (tare_read(set, TARE_LAST, event, &value, &quality))
		fail_msg("%s", tare_last_error());
	assert_string_equal(tare_quality_name(quality), tare_quality_name(wanted_quality));
	return value;
}

static inline void assert_not_counted(tare *set, uint32_t event, const char *words)
{
	int64_t value;

	assert_int_equal(tare_read(set, TARE_LAST, event, &value, NULL), TARE_EINVALID);
	assert_true(value == TARE_NO_VALUE);
	assert_error_has(words);
}

static inline int skip_all(const char *reason)
{
	printf("skipped: %s\n", reason);
	return EXIT_SKIP;
}

#endif
