/* Writes a value as text. */
#include "json_value.h"

#include <stdio.h>
#include <string.h>

#define MOST_DIGITS 17

/* It runs twice: with no text, to find the length, and then to fill the text in. */
struct dumper {
	char *text;
	size_t length;
	size_t indent;
	int digits;
};

static void put_bytes(struct dumper *dumper, const char *bytes, size_t count)
{
	if (dumper->text)
		memcpy(dumper->text + dumper->length, bytes, count);
	dumper->length += count;
}

static void put(struct dumper *dumper, const char *string)
{
	put_bytes(dumper, string, strlen(string));
}

static void put_string(struct dumper *dumper, const char *string)
{
	static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";

	put(dumper, "\"");
	for (; *string; string++) {
		const char *special = strchr(specials, *string);
		char piece[8] = { *string };

		if (special)
			snprintf(piece, sizeof(piece), "\\%c", letters[special - specials]);
		else if ((unsigned char)*string < ' ')
			snprintf(piece, sizeof(piece), "\\u%04X", (unsigned char)*string);
		put(dumper, piece);
	}
	put(dumper, "\"");
}

/* So that it reads back as a real, and with nothing needless in its exponent. */
static void put_real(struct dumper *dumper, double number)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*g", dumper->digits, number);

	const char *exponent = strchr(text, 'e');
	if (!exponent) {
		put(dumper, text);
		put(dumper, strchr(text, '.') ? "" : ".0");
		return;
	}
	put_bytes(dumper, text, (size_t)(exponent - text) + (exponent[1] == '-' ? 2 : 1));
	put(dumper, exponent + 2 + strspn(exponent + 2, "0"));
}

static void put_break(struct dumper *dumper, size_t depth, const char *without_indent)
{
	put(dumper, dumper->indent ? "\n" : without_indent);
	for (size_t i = 0; i < depth * dumper->indent; i++)
		put(dumper, " ");
}

static void put_value(struct dumper *dumper, const json_t *value, size_t depth);

static void put_members(struct dumper *dumper, const json_t *parent, size_t depth)
{
	put(dumper, parent->kind == JSON_ARRAY ? "[" : "{");
	for (size_t i = 0; i < parent->count; i++) {
		put(dumper, i ? "," : "");
		put_break(dumper, depth + 1, i ? " " : "");
		if (parent->members[i].key) {
			put_string(dumper, parent->members[i].key->string);
			put(dumper, ": ");
		}
		put_value(dumper, parent->members[i].value, depth + 1);
	}
	if (parent->count)
		put_break(dumper, depth, "");
	put(dumper, parent->kind == JSON_ARRAY ? "]" : "}");
}

static void put_value(struct dumper *dumper, const json_t *value, size_t depth)
{
	static const char *const constants[] = { "null", "false", "true" };
	char digits[32];

	if (value->kind <= JSON_TRUE) {
		put(dumper, constants[value->kind]);
	} else if (value->kind == JSON_INTEGER) {
		snprintf(digits, sizeof(digits), "%lld", value->integer);
		put(dumper, digits);
	} else if (value->kind == JSON_REAL) {
		put_real(dumper, value->real);
	} else if (value->kind == JSON_STRING) {
		put_string(dumper, value->string);
	} else {
		put_members(dumper, value, depth);
	}
}

char *json_dumps(const json_t *value, size_t flags)
{
	int digits = (int)(flags / JSON_REAL_PRECISION(1) % 32);
	struct dumper dumper = { NULL, 0, JSON_INDENT(flags), digits ? digits : MOST_DIGITS };

	if (!json_is_array(value) && !json_is_object(value))
		return NULL;
	put_value(&dumper, value, 0);
	dumper.text = json_allocate(dumper.length + 1);
	if (!dumper.text)
		return NULL;
	dumper.length = 0;
	put_value(&dumper, value, 0);
	dumper.text[dumper.length] = '\0';
	return dumper.text;
}
