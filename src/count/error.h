/* The text behind tare_last_error. */
#ifndef COUNT_ERROR_H
#define COUNT_ERROR_H

#include <tare.h>

#define ERROR_BYTES 640u
#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Sets this thread's error. Say what went wrong, then what to do about it. */
PRINTF_LIKE(1) void error_set(const char *format, ...);

/* return fail(TARE_E..., "cause; remedy", ...); */
#define fail(code, ...) (error_set(__VA_ARGS__), (code))
#define fail_out_of_memory() fail(TARE_ENOMEM, "out of memory; free some, or raise the limit")

#endif
