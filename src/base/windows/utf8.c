#include "base/utf8.h"

#include <windows.h>

/* A character at a time, since Windows does not say where a fault is. */
size_t utf8_sound_bytes(const char *bytes, size_t count)
{
	size_t sound = 0;

	while (sound < count) {
		size_t length = utf8_character_bytes(bytes[sound]);

		if (length != 1 && (!length || length > count - sound ||
				    !MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS,
							 bytes + sound, (int)length, NULL, 0)))
			break;
		sound += length;
	}
	return sound;
}
