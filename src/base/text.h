/* A growing string, and the ways of putting a user's text into one so that it stays text. */
#pragma once

#include "error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* All zeros is empty. Running out of memory only sets `has_failed`, to be checked at the end. */
struct text {
	char *data;
	size_t length;
	size_t capacity;
	bool has_failed;
};

enum colour {
	COLOUR_NONE = 0,
	COLOUR_BOLD = 1,
	COLOUR_DIM = 2,
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33
};

#define NUMBER_BYTES 32u

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
PRINTF_LIKE(2) void text_printf(struct text *text, const char *format, ...);
VPRINTF_LIKE(2) void text_vprintf(struct text *text, const char *format, va_list arguments);
/* With a terminal's codes for the colour, unless that is COLOUR_NONE. */
void text_paint(struct text *text, enum colour colour, const char *string);
/* "" if nothing has been added. */
const char *text_string(const struct text *text);
void text_free(struct text *text);
/* The end of tare_report and its like: copies the text out unless there is an `error`, and frees
 * it. */
int text_hand_over(struct text *text, int error, char *buffer, uint64_t size, uint64_t *needed);

/* In quotes. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json(struct text *text, const char *string);
/* Likewise, with no quotes or escapes. */
void text_add_utf8(struct text *text, const char *string);
/* Quoted where need be, and with a leading ' where a spreadsheet would see a formula. */
void text_add_csv(struct text *text, const char *string);
/* For a terminal: control characters and bytes that are not UTF-8 are shown as \xNN. */
void text_add_visible(struct text *text, const char *string);
/* How many characters text_add_visible adds. */
size_t text_visible_width(const char *string);

/* With commas between the thousands. Gives `buffer`. */
const char *text_number(char buffer[NUMBER_BYTES], int64_t value);
