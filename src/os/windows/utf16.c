#include "os/text_input.h"

#include <stdlib.h>
#include <windows.h>

bool text_add_utf16(struct text *text, char *units, size_t bytes, bool is_big_endian)
{
	int count = (int)(bytes / 2);
	char *narrow = malloc(3 * (size_t)count + 1);

	text->has_failed |= !narrow;
	if (is_big_endian)
		_swab(units, units, (int)bytes);

	int length = narrow ? WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, (void *)units,
						  count, narrow, 3 * count, NULL, NULL)
			    : 0;
	if (length)
		text_add_bytes(text, narrow, (size_t)length);
	free(narrow);
	return length || !count;
}
