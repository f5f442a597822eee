/* Reads JSON as RFC 8259 has it, but for \u0000, which a C string cannot hold. */
#include "json_value.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define END_OF_TEXT (-1)
#define HIGH_SURROGATE 0xd800u
#define LOW_SURROGATE 0xdc00u
#define SURROGATE_BITS 0x3ffu

struct loader {
	const char *text;
	size_t length, position;
	size_t flags;
	char *scratch; /* for one string or number; as long as the text */
	const char *problem;
};

static json_t *read_value(struct loader *loader, uint32_t depth);

static json_t *refuse(struct loader *loader, const char *problem)
{
	if (!loader->problem)
		loader->problem = problem;
	return NULL;
}

static int peek(const struct loader *loader)
{
	return loader->position < loader->length ? (uint8_t)loader->text[loader->position]
						 : END_OF_TEXT;
}

/* Gives the letter that it took, or 0. */
static int take_any(struct loader *loader, const char *letters)
{
	int letter = peek(loader);

	if (letter <= 0 || !strchr(letters, letter))
		return 0;
	loader->position++;
	return letter;
}

static bool take_run(struct loader *loader, const char *letters)
{
	size_t start = loader->position;

	while (take_any(loader, letters))
		continue;
	return loader->position > start;
}

static int take_token(struct loader *loader, const char *letters)
{
	take_run(loader, " \t\r\n");
	return take_any(loader, letters);
}

/* The four digits after \u, or 0. */
static uint32_t read_unit(struct loader *loader)
{
	char digits[5] = "";

	for (int i = 0; i < 4; i++)
		if (!(digits[i] = (char)take_any(loader, "0123456789abcdefABCDEF")))
			return 0;
	return (uint32_t)strtoul(digits, NULL, 16);
}

/* What follows a backslash, as a code point; or 0. */
static uint32_t read_escape(struct loader *loader)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	int letter = take_any(loader, letters);

	if (letter)
		return (uint8_t)meanings[strchr(letters, letter) - letters];

	uint32_t high = take_any(loader, "u") ? read_unit(loader) : 0;
	if ((high & ~SURROGATE_BITS) != HIGH_SURROGATE)
		return high;

	uint32_t low = take_any(loader, "\\") && take_any(loader, "u") ? read_unit(loader) : 0;
	if ((low & ~SURROGATE_BITS) != LOW_SURROGATE)
		return 0;
	return 0x10000 + ((high & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
}

static char *put_utf8(char *to, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*to++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return to;
}

/* The opening quote has been taken. */
static json_t *read_string(struct loader *loader)
{
	char *to = loader->scratch;

	while (!take_any(loader, "\"")) {
		if (peek(loader) < ' ')
			return refuse(loader, "a string has a control character, or no end");
		if (!take_any(loader, "\\")) {
			*to++ = loader->text[loader->position++];
			continue;
		}

		uint32_t point = read_escape(loader);
		if (!point)
			return refuse(loader, "a string has an invalid escape");
		to = put_utf8(to, point);
	}
	*to = '\0';

	json_t *string = json_string(loader->scratch);
	return string ? string : refuse(loader, "a string is not UTF-8");
}

static json_t *read_number(struct loader *loader)
{
	static const char digits[] = "0123456789";
	size_t start = loader->position;

	take_any(loader, "-");

	bool is_valid = take_any(loader, "0") || take_run(loader, digits);
	size_t whole_end = loader->position;
	if (is_valid && take_any(loader, "."))
		is_valid = take_run(loader, digits);
	if (is_valid && take_any(loader, "eE")) {
		take_any(loader, "+-");
		is_valid = take_run(loader, digits);
	}
	if (!is_valid)
		return refuse(loader, "a value was expected");
	memcpy(loader->scratch, loader->text + start, loader->position - start);
	loader->scratch[loader->position - start] = '\0';

	json_t *number;
	if (loader->position == whole_end && !(loader->flags & JSON_DECODE_INT_AS_REAL)) {
		errno = 0;

		json_int_t whole = strtoll(loader->scratch, NULL, 10);
		number = errno ? NULL : json_integer(whole);
	} else {
		number = json_real(strtod(loader->scratch, NULL));
	}
	return number ? number : refuse(loader, "a number is too large");
}

static json_t *read_word(struct loader *loader, const char *word, json_t *value)
{
	for (; *word; word++)
		if (!take_any(loader, (const char[]){ *word, '\0' }))
			return refuse(loader, "a value was expected");
	return value;
}

static bool read_member(struct loader *loader, json_t *parent, uint32_t depth)
{
	if (json_is_array(parent))
		return !json_array_append_new(parent, read_value(loader, depth));

	json_t *key = take_token(loader, "\"") ? read_string(loader)
					       : refuse(loader, "a name in quotes was expected");
	if (!key)
		return false;

	json_t *value = take_token(loader, ":") ? read_value(loader, depth)
						: refuse(loader, "':' was expected");
	int error = json_object_set_new(parent, key->string, value);
	json_decref(key);
	return !error;
}

static json_t *read_members(struct loader *loader, json_t *parent, const char *closer,
			    uint32_t depth)
{
	bool is_valid = parent;

	if (is_valid && take_token(loader, closer))
		return parent;
	do
		is_valid = is_valid && read_member(loader, parent, depth + 1);
	while (is_valid && take_token(loader, ","));
	if (is_valid && take_token(loader, closer))
		return parent;
	json_decref(parent);
	return refuse(loader, is_valid ? "',' or a closing bracket was expected" : "out of memory");
}

static json_t *read_value(struct loader *loader, uint32_t depth)
{
	if (depth >= JSON_PARSER_MAX_DEPTH)
		return refuse(loader, "values are nested more than 2048 deep");
	switch (take_token(loader, "{[\"tfn")) {
	case '{':
		return read_members(loader, json_object(), "}", depth);
	case '[':
		return read_members(loader, json_array(), "]", depth);
	case '"':
		return read_string(loader);
	case 't':
		return read_word(loader, "rue", json_boolean(true));
	case 'f':
		return read_word(loader, "alse", json_boolean(false));
	case 'n':
		return read_word(loader, "ull", json_null());
	default:
		return read_number(loader);
	}
}

static void describe_problem(const struct loader *loader, json_error_t *error)
{
	*error = (json_error_t){ .line = 1, .position = (int)loader->position };
	for (size_t i = 0; i < loader->position; i++)
		error->line += loader->text[i] == '\n';
	snprintf(error->text, sizeof(error->text), "%s", loader->problem);
}

json_t *json_loadb(const char *text, size_t length, size_t flags, json_error_t *error)
{
	struct loader loader = { text, length, 0, flags, json_allocate(length + 1), NULL };
	json_t *value = loader.scratch ? read_value(&loader, 0) : refuse(&loader, "out of memory");

	if (value)
		take_token(&loader, "");
	if (loader.position < length)
		refuse(&loader, "the end of the file was expected");
	if (!(flags & JSON_DECODE_ANY) && !json_is_array(value) && !json_is_object(value))
		refuse(&loader, "'[' or '{' was expected");
	json_release(loader.scratch);
	if (!loader.problem)
		return value;
	json_decref(value);
	if (error)
		describe_problem(&loader, error);
	return NULL;
}
