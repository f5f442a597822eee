#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>

#define LAST_CHARACTER 0x10ffff

/* This converter is built into glibc, so it loads no module, and works in a static program. */
static size_t check(const char *bytes, size_t count)
{
	iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
	char *from = (char *)bytes;
	size_t sound = 0;

	if (converter == (iconv_t)-1)
		return 0;
	do {
		wchar_t characters[256], *next = characters;
		char *to = (char *)characters;

		errno = 0;
		iconv(converter, &from, &count, &to, &(size_t){ sizeof(characters) });
		/* glibc allows more characters than Unicode has. */
		while ((char *)next < to && *next++ <= LAST_CHARACTER)
			sound += utf8_character_bytes(bytes[sound]);
	} while (errno == E2BIG && bytes + sound == from);
	iconv_close(converter);
	return sound;
}

size_t utf8_sound_bytes(const char *bytes, size_t count)
{
	size_t ascii = 0;

	while (ascii < count && (uint8_t)bytes[ascii] < 0x80)
		ascii++;
	return ascii == count ? count : ascii + check(bytes + ascii, count - ascii);
}
