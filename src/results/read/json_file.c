#include "json_file.h"

#include "base/text.h"
#include "base/words.h"
#include "results/write/document.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES (256u << 20)
#define FIRST_READ_BYTES 65536u
#define BYTE_ORDER_MARK 0xfeffu

/* JSON has an escape for each unit of UTF-16, and outside strings it has only ASCII. */
static void narrow_utf16(struct text *text, const uint8_t *bytes, size_t size, bool is_big_endian)
{
	for (size_t i = 0; i + 1 < size; i += 2) {
		unsigned unit = bytes[i + is_big_endian] | (unsigned)bytes[i + !is_big_endian] << 8;

		if (unit && unit < 0x80)
			text_add(text, (char[]){ (char)unit, '\0' });
		else if (i || unit != BYTE_ORDER_MARK)
			text_printf(text, "\\u%04x", unit);
	}
}

/* How long the word at `at` is, if it stands for a number that JSON lacks. */
static size_t odd_number_length(const char *at)
{
	static const char *const spellings[] = { "nan", "inf", "infinity" };
	size_t sign = *at == '-', length = strspn(at + sign, "afintyAFINTY");
	char word[sizeof("infinity")];

	if (!length || length >= sizeof(word))
		return 0;
	memcpy(word, at + sign, length);
	word[length] = '\0';
	for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
		if (words_equal(word, spellings[i]))
			return sign + length;
	return 0;
}

/* `to` needs a third more room than `from`. Gives the length. */
static size_t replace_odd_numbers(char *to, const char *from)
{
	bool is_in_string = false;
	size_t length = 0;

	while (*from) {
		size_t odd = is_in_string ? 0 : odd_number_length(from);

		if (odd) {
			length += (size_t)sprintf(to + length, "null");
			from += odd;
			continue;
		}
		is_in_string ^= *from == '"';
		if (*from == '\\' && from[1])
			to[length++] = *from++;
		to[length++] = *from++;
	}
	return length;
}

static int parse_utf8(json_t **document, const char *text, const char *label,
		      const struct json_reader *reader)
{
	json_error_t problem;

	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	if (!text[strspn(text, " \t\r\n")])
		return fail(TARE_EINVAL, "'%s' is empty; %s", label, reader->remedy);
	if (text[strspn(text, " \t\r\n")] != '{')
		return fail(TARE_EINVAL, "'%s' is not a JSON result file; %s", label,
			    reader->remedy);

	char *clean = malloc(strlen(text) / 3 * 4 + 4);
	if (!clean)
		return fail_out_of_memory();

	size_t length = replace_odd_numbers(clean, text);
	int error = document_parse(document, clean, length, reader->flags, &problem);

	free(clean);
	if (error || *document)
		return error;
	if ((size_t)problem.position >= length)
		return fail(TARE_EINVAL,
			    "'%s' is truncated: its JSON stops at line %d; save it again", label,
			    problem.line);
	return fail(TARE_EINVAL, "'%s' is not valid JSON at line %d: %s; save it again", label,
		    problem.line, problem.text);
}

int json_file_parse(json_t **document, const char *bytes, size_t size, const char *label,
		    const struct json_reader *reader)
{
	const uint8_t *start = (const uint8_t *)bytes;
	bool is_big_endian = size >= 2 && (!start[0] || (start[0] == 0xfe && start[1] == 0xff));
	bool is_little_endian = size >= 2 && (!start[1] || (start[0] == 0xff && start[1] == 0xfe));
	struct text text = { 0 };

	text_add(&text, "");
	if (is_big_endian || is_little_endian)
		narrow_utf16(&text, start, size, is_big_endian);
	else
		text_printf(&text, "%.*s", (int)size, bytes);

	int error = text.has_failed ? fail_out_of_memory()
				    : parse_utf8(document, text.data, label, reader);
	text_free(&text);
	return error;
}

int json_file_read(json_t **document, FILE *file, const char *label,
		   const struct json_reader *reader)
{
	size_t size = 0, capacity = 0;
	char *bytes = NULL;
	int error = 0;

	while (!error && size == capacity) {
		capacity = capacity ? capacity * 2 : FIRST_READ_BYTES;

		char *grown = capacity <= MAX_FILE_BYTES ? realloc(bytes, capacity) : NULL;
		if (!grown) {
			error = capacity <= MAX_FILE_BYTES
					? fail_out_of_memory()
					: fail(TARE_ENOMEM,
					       "'%s' is too large; give a file under %u MiB", label,
					       MAX_FILE_BYTES >> 20);
			break;
		}
		bytes = grown;
		size += fread(bytes + size, 1, capacity - size, file);
		if (ferror(file))
			error = fail(TARE_EIO, "cannot read '%s': %s; %s", label, strerror(errno),
				     reader->remedy);
	}
	if (!error)
		error = json_file_parse(document, bytes, size, label, reader);
	free(bytes);
	return error;
}
