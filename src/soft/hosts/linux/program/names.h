/* The little string handling that the host for programs needs. */
#pragma once

#include "soft/hosts/linux/kernel.h"

/* Gives what follows `start` in `string`, or NULL if it does not begin so. */
static inline const char *string_after(const char *string, const char *start)
{
	while (*start && *string == *start) {
		string++;
		start++;
	}
	return *start ? NULL : string;
}

static inline bool string_equals(const char *a, const char *b)
{
	const char *rest = string_after(a, b);

	return rest && !*rest;
}

/* These four end what they write with a NUL, and give its address. */
static inline char *string_copy(char *to, const char *from, size_t size)
{
	while (*from && size-- > 1)
		*to++ = *from++;
	*to = '\0';
	return to;
}

static inline char *string_append(char *to, const char *from)
{
	return string_copy(to, from, SIZE_MAX);
}

static inline char *string_append_digits(char *to, uint64_t number, uint32_t base)
{
	uint64_t unit = 1;

	while (number / unit >= base)
		unit *= base;
	for (; unit; unit /= base)
		*to++ = "0123456789abcdef"[number / unit % base];
	*to = '\0';
	return to;
}

static inline char *string_append_number(char *to, uint32_t number)
{
	return string_append_digits(to, number, 10);
}

static inline const char *string_last_part(const char *path)
{
	const char *part = path;

	for (; *path; path++)
		if (*path == '/')
			part = path + 1;
	return part;
}
