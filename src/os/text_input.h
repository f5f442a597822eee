/*
 * The one way to read text. It is UTF-8, unless a byte order mark says that it is UTF-16. Nothing
 * is guessed. What comes out is UTF-8 with no mark, and its `data` is not NULL.
 */
#pragma once

#include "base/text.h"

#include <stdio.h>

struct text_source {
	const char *name;   /* for errors */
	const char *remedy; /* for one that cannot be read, is too large, or is no text at all */
	size_t max_bytes;
};

/* Refuses what is not such text. Gives 0 or a TARE_E* code. Free the text either way. */
int text_input_read(struct text *text, FILE *file, const struct text_source *source);
/*
 * Converts bytes in place, and keeps stray ones: for text that is only shown. False means that
 * memory ran out, or that the system cannot convert it.
 */
bool text_input_decode(struct text *text);

/* The platform's, for that. Adds the units as UTF-8, or gives false. */
bool text_add_utf16(struct text *text, char *units, size_t bytes, bool is_big_endian);
