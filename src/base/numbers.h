/* Numbers as text and back, with a '.' whatever the program's locale. Writers give `buffer`. */
#pragma once

#include "text.h"

#define NO_NUMBER __builtin_nan("")

static inline bool is_number(double value)
{
	return __builtin_isfinite(value);
}

/* If `a` is no number, these give `b`. */
static inline double larger_of(double a, double b)
{
	return a > b ? a : b;
}

static inline double smaller_of(double a, double b)
{
	return a < b ? a : b;
}

static inline double clamp(double value, double least, double most)
{
	return smaller_of(larger_of(value, least), most);
}

/* With 15 digits, for files. What is no number becomes `absent`. */
const char *numbers_exact(char buffer[NUMBER_BYTES], double value, const char *absent);
/* The rest are for people, and show what is no number as "-". */
const char *numbers_fixed(char buffer[NUMBER_BYTES], double value, int decimals, const char *unit);
const char *numbers_count(char buffer[NUMBER_BYTES], double value);
const char *numbers_time(char buffer[NUMBER_BYTES], double time_ns);
/* With k, M, G or T before the unit. */
const char *numbers_rate(char buffer[NUMBER_BYTES], double value, const char *unit);

/* Reads digits with at most one '.'. Gives what follows them, or NULL if there are none. */
const char *numbers_read(const char *text, double *value);
/* Such as "0.5", "2s" or "200ms", from a microsecond to a day. */
bool numbers_read_seconds(const char *text, double *seconds);
