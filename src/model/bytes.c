/* Bytes and text without libc. The loops are volatile so that no compiler makes calls of them. */
#include "model_private.h"

void model_clear(void *bytes, size_t size)
{
	for (volatile unsigned char *at = bytes; size; size--)
		*at++ = 0;
}

void model_copy(void *to, const void *from, size_t size)
{
	const unsigned char *source = from;

	for (volatile unsigned char *at = to; size; size--)
		*at++ = *source++;
}

static int lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool model_same_text(const char *a, const char *b)
{
	for (; lower(*a) == lower(*b); a++, b++)
		if (!*a)
			return true;
	return false;
}

void model_append(char *text, size_t size, const char *more)
{
	volatile char *at = text;

	for (; *at; size--)
		at++;
	for (; *more && size > 1; size--)
		*at++ = *more++;
	*at = '\0';
}

void model_append_number(char *text, size_t size, uint32_t number, uint32_t base)
{
	char digits[sizeof("4294967295")];
	char *first = digits + sizeof(digits);

	*--first = '\0';
	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	model_append(text, size, first);
}
