#include "os/text_input.h"

#include <errno.h>
#include <iconv.h>

bool text_add_utf16(struct text *text, char *units, size_t bytes, bool is_big_endian)
{
	iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");

	if (converter == (iconv_t)-1)
		return false;
	while (bytes) {
		char block[1 << 14], *end = block;
		size_t room = sizeof(block);
		bool is_stuck = iconv(converter, &units, &bytes, &end, &room) == (size_t)-1 &&
				errno != E2BIG;

		text_add_bytes(text, block, (size_t)(end - block));
		/* Half of a pair of units becomes a byte that is no UTF-8 either. */
		if (is_stuck) {
			text_add(text, "\xff");
			units += 2;
			bytes -= 2;
		}
	}
	iconv_close(converter);
	return true;
}
