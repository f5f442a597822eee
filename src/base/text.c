#include "text.h"

#include "utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* At a time, or a long string with many stray bytes would be measured again for each. */
#define CHECKED_BYTES 4096u
/* What fits in this is formatted only once. */
#define SHORT_PIECE_BYTES 128u

static bool reserve(struct text *text, size_t more)
{
	size_t needed = text->length + more + 1;

	if (!text->has_failed && needed > text->capacity) {
		char *grown = realloc(text->data, needed * 2);

		text->has_failed = !grown;
		text->data = grown ? grown : text->data;
		text->capacity = grown ? needed * 2 : text->capacity;
	}
	return !text->has_failed;
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
	if (!reserve(text, count))
		return;
	memcpy(text->data + text->length, bytes, count);
	text->length += count;
	text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
	char piece[SHORT_PIECE_BYTES];
	va_list again;

	va_copy(again, arguments);
	int length = vsnprintf(piece, sizeof(piece), format, arguments);
	if (length >= 0 && (size_t)length < sizeof(piece)) {
		text_add_bytes(text, piece, (size_t)length);
	} else if (length >= 0 && reserve(text, (size_t)length)) {
		vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
		text->length += (size_t)length;
	}
	va_end(again);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

void text_paint(struct text *text, enum colour colour, const char *string)
{
	if (colour)
		text_printf(text, "\033[%dm%s\033[0m", (int)colour, string);
	else
		text_add(text, string);
}

const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

int text_hand_over(struct text *text, int error, char *buffer, uint64_t size, uint64_t *needed)
{
	if (buffer && size)
		buffer[0] = '\0';
	if (needed)
		*needed = error ? 0 : text->length + 1;
	if (!error && (!buffer || size <= text->length))
		error = fail(TARE_ERANGE, "the report does not fit; give a buffer of %zu bytes",
			     text->length + 1);
	if (!error)
		memcpy(buffer, text->data, text->length + 1);
	text_free(text);
	return error;
}

/*
 * The length of the character at `string`, or 0 if it is malformed. `sound_end` keeps how far the
 * string has been checked; start it at the string.
 */
static size_t character_bytes(const char *string, const char **sound_end)
{
	if ((uint8_t)*string < 0x80)
		return 1;
	if (string >= *sound_end)
		*sound_end = string + utf8_sound_bytes(string, strnlen(string, CHECKED_BYTES));
	return string < *sound_end ? utf8_character_bytes(*string) : 0;
}

/* The same, but what needs no quoting in JSON or CSV is taken in one piece, for speed. */
static size_t piece_bytes(const char *string, const char **sound_end)
{
	size_t length = 0;

	while (string[length] >= ' ' && string[length] <= '~' && string[length] != '"' &&
	       string[length] != '\\')
		length++;
	return length ? length : character_bytes(string, sound_end);
}

void text_add_json(struct text *text, const char *string)
{
	text_add(text, "\"");
	for (const char *sound_end = string; *string;) {
		size_t length = piece_bytes(string, &sound_end);

		if (!length)
			text_add(text, "\\ufffd");
		else if (*string == '"' || *string == '\\')
			text_printf(text, "\\%c", *string);
		else if ((uint8_t)*string < ' ')
			text_printf(text, "\\u%04x", *string);
		else
			text_add_bytes(text, string, length);
		string += length ? length : 1;
	}
	text_add(text, "\"");
}

void text_add_utf8(struct text *text, const char *string)
{
	for (const char *end = string + strlen(string); string < end;) {
		size_t length = utf8_sound_bytes(string, (size_t)(end - string));

		text_add_bytes(text, string, length);
		text_add(text, string + length < end ? "\xef\xbf\xbd" : "");
		string += length + (string + length < end);
	}
}

void text_add_csv(struct text *text, const char *string)
{
	bool is_formula = *string && strchr("=+-@\t\r", *string);
	bool is_quoted = is_formula || strpbrk(string, "\",;\r\n");

	text_add(text, is_formula ? "\"'" : is_quoted ? "\"" : "");
	for (const char *sound_end = string; *string;) {
		size_t length = piece_bytes(string, &sound_end);

		if (!length)
			text_add(text, "\xef\xbf\xbd");
		else if (*string == '"')
			text_add(text, "\"\"");
		else
			text_add_bytes(text, string, length);
		string += length ? length : 1;
	}
	text_add(text, is_quoted ? "\"" : "");
}

/* The length of the character at `string` if a terminal just shows it, or else 0. */
static size_t visible_bytes(const char *string, const char **sound_end)
{
	const uint8_t *bytes = (const uint8_t *)string;
	bool is_control =
		bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);

	return is_control ? 0 : character_bytes(string, sound_end);
}

void text_add_visible(struct text *text, const char *string)
{
	for (const char *sound_end = string; *string;) {
		size_t length = visible_bytes(string, &sound_end);

		if (length)
			text_add_bytes(text, string, length);
		else
			text_printf(text, "\\x%02x", (uint8_t)*string);
		string += length ? length : 1;
	}
}

size_t text_visible_width(const char *string)
{
	size_t width = 0;

	for (const char *sound_end = string; *string;) {
		size_t length = visible_bytes(string, &sound_end);

		width += length ? 1 : strlen("\\xNN");
		string += length ? length : 1;
	}
	return width;
}

const char *text_number(char buffer[NUMBER_BYTES], int64_t value)
{
	char digits[NUMBER_BYTES];
	int length = snprintf(digits, sizeof(digits), "%" PRId64, value);
	char *out = buffer;

	for (int i = 0; i < length; i++) {
		*out++ = digits[i];
		if (digits[i] != '-' && i < length - 1 && (length - 1 - i) % 3 == 0)
			*out++ = ',';
	}
	*out = '\0';
	return buffer;
}
