#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>

#define LAST_CHARACTER 0x10ffff

/* This converter is built into glibc, so it loads no module, and works in a static program. */
size_t utf8_sound_bytes(const char *bytes, size_t count)
{
	int saved = errno;
	iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
	size_t sound = 0;

	/* For lack of memory it may not open, and then only ASCII passes. */
	while (sound < count && (uint8_t)bytes[sound] < 0x80)
		sound++;
	for (bool goes_on = converter != (iconv_t)-1; goes_on;) {
		wchar_t characters[256];
		char *from = (char *)bytes + sound, *to = (char *)characters;
		size_t left = count - sound, room = sizeof(characters);

		goes_on =
			iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == E2BIG;
		/* glibc allows more characters than Unicode has. */
		for (const wchar_t *next = characters; (const char *)next < to; next++) {
			goes_on &= *next <= LAST_CHARACTER;
			if (*next > LAST_CHARACTER)
				break;
			sound += utf8_character_bytes(bytes[sound]);
		}
	}
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	errno = saved;
	return sound;
}
