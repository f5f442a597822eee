/* The text behind tare_last_error. */
#pragma once

#include <tare.h>

#define ERROR_BYTES 640u
#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* To gcc for Windows, plain printf is Microsoft's. */
#ifdef __clang__
#define PRINTF_STYLE printf
#else
#define PRINTF_STYLE gnu_printf
#endif
#define PRINTF_LIKE(index) __attribute__((format(PRINTF_STYLE, index, (index) + 1)))
#define VPRINTF_LIKE(index) __attribute__((format(PRINTF_STYLE, index, 0)))

/* Sets this thread's error. Say what went wrong, then what to do about it. */
PRINTF_LIKE(1) void error_set(const char *format, ...);

/*
 * This thread's ERROR_BYTES, or NULL for lack of memory. Once it has given them, setting an error
 * takes no memory. Each platform defines it.
 */
char *error_buffer(void);

/* return fail(TARE_E..., "cause; remedy", ...); */
#define fail(code, ...) (error_set(__VA_ARGS__), (code))
#define OUT_OF_MEMORY_TEXT "out of memory; free some, or raise the limit"
#define fail_out_of_memory() fail(TARE_ENOMEM, OUT_OF_MEMORY_TEXT)
