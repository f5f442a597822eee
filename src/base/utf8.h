/* What is UTF-8 and what is not, whatever the locale. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

/* How many of the bytes are well-formed, from the first on. Each platform asks its system. */
size_t utf8_sound_bytes(const char *bytes, size_t count);

/* Of the character that starts with this byte, if it is well-formed. 0 if none starts so. */
static inline size_t utf8_character_bytes(char first)
{
	uint8_t byte = (uint8_t)first;

	return byte < 0x80 ? 1 : byte < 0xc0 ? 0 : 2u + (byte >= 0xe0) + (byte >= 0xf0);
}

static inline const char *utf8_skip_mark(const char *text)
{
	return strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) ? text : text + strlen(UTF8_MARK);
}
