#include "json.h"

#include "numbers.h"

#include <inttypes.h>

#define DOCUMENT_VERSION 1
#define INDENT 2

static void break_line(const struct json *json)
{
	text_printf(json->text, "\n%*s", (int)json->depth * INDENT, "");
}

static void begin_value(struct json *json, const char *key)
{
	if (json->has_members)
		text_add(json->text, json->row_depth ? ", " : ",");
	if (json->depth && !json->row_depth)
		break_line(json);
	if (key) {
		text_add_json(json->text, key);
		text_add(json->text, ": ");
	}
	json->has_members = true;
}

static void open_container(struct json *json, const char *key, bool is_object, bool is_row)
{
	begin_value(json, key);
	text_add(json->text, is_object ? "{" : "[");
	json->text->has_failed |= json->depth >= JSON_MAX_DEPTH;
	json->closers[json->depth++ % JSON_MAX_DEPTH] = is_object ? '}' : ']';
	json->has_members = false;
	if (is_row && !json->row_depth)
		json->row_depth = json->depth;
}

void json_open_document(struct json *json, const char *format)
{
	json_open_object(json, NULL);
	json_put_string(json, "format", format);
	json_put_count(json, "version", DOCUMENT_VERSION);
}

void json_open_object(struct json *json, const char *key)
{
	open_container(json, key, true, false);
}

void json_open_array(struct json *json, const char *key)
{
	open_container(json, key, false, false);
}

void json_open_row(struct json *json, const char *key)
{
	open_container(json, key, true, true);
}

void json_open_list(struct json *json, const char *key)
{
	open_container(json, key, false, true);
}

void json_close(struct json *json)
{
	char closer = json->closers[--json->depth % JSON_MAX_DEPTH];

	if (json->has_members && !json->row_depth)
		break_line(json);
	text_add(json->text, (char[]){ closer, json->depth ? '\0' : '\n', '\0' });
	json->has_members = json->depth;
	if (json->row_depth > json->depth)
		json->row_depth = 0;
}

void json_put_literal(struct json *json, const char *key, const char *literal)
{
	begin_value(json, key);
	text_add(json->text, literal);
}

void json_put_string(struct json *json, const char *key, const char *value)
{
	json_put_literal(json, key, value ? "" : "null");
	if (value)
		text_add_json(json->text, value);
}

void json_put_strings(struct json *json, const char *key, const char *const *values)
{
	json_open_list(json, key);
	for (; *values; values++)
		json_put_string(json, NULL, *values);
	json_close(json);
}

void json_put_printed(struct json *json, const char *key, const char *format, ...)
{
	struct text value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&value, format, arguments);
	va_end(arguments);
	json->text->has_failed |= value.has_failed;
	json_put_string(json, key, text_string(&value));
	text_free(&value);
}

void json_put_count(struct json *json, const char *key, int64_t value)
{
	json_put_literal(json, key, value == TARE_NO_VALUE ? "null" : "");
	if (value != TARE_NO_VALUE)
		text_printf(json->text, "%" PRId64, value);
}

void json_put_real(struct json *json, const char *key, double value)
{
	char number[NUMBER_BYTES];

	json_put_literal(json, key, numbers_exact(number, value, "null"));
}

void json_put_hex(struct json *json, const char *key, bool is_known, uint64_t value)
{
	json_put_literal(json, key, is_known ? "" : "null");
	if (is_known)
		text_printf(json->text, "\"0x%" PRIx64 "\"", value);
}

void json_put_truth(struct json *json, const char *key, bool value)
{
	json_put_literal(json, key, value ? "true" : "false");
}
