/*
 * Writes JSON into a text, value by value. In each call `key` is the member's name inside an
 * object, and NULL anywhere else. Out of memory shows in the text's `has_failed`.
 */
#pragma once

#include "text.h"

#define JSON_MAX_DEPTH 64u

/* Start with only `text` set. The text may be emptied between calls, to write a long one in parts.
 */
struct json {
	struct text *text;
	uint32_t depth;
	uint32_t row_depth; /* from this depth on all goes on one line; 0 if nothing does */
	bool has_members;   /* the innermost open object or array has */
	char closers[JSON_MAX_DEPTH];
};

/* The outermost object of one of tare's own formats, with its `format` and `version`. */
void json_open_document(struct json *json, const char *format);
void json_open_object(struct json *json, const char *key);
void json_open_array(struct json *json, const char *key);
/* These two go on one line, with all that is in them. */
void json_open_row(struct json *json, const char *key);
void json_open_list(struct json *json, const char *key);
/* Closes the innermost. After the outermost comes a newline. */
void json_close(struct json *json);

/* NULL becomes null. */
void json_put_string(struct json *json, const char *key, const char *value);
/* A list of the strings up to a NULL. */
void json_put_strings(struct json *json, const char *key, const char *const *values);
PRINTF_LIKE(3) void json_put_printed(struct json *json, const char *key, const char *format, ...);
/* TARE_NO_VALUE becomes null. */
void json_put_count(struct json *json, const char *key, int64_t value);
/* What is no number becomes null. */
void json_put_real(struct json *json, const char *key, double value);
/* As a string, since JSON's numbers do not hold 64 bits everywhere; or null. */
void json_put_hex(struct json *json, const char *key, bool is_known, uint64_t value);
void json_put_truth(struct json *json, const char *key, bool value);
/* A value that is JSON already, such as "null" or "0.25". */
void json_put_literal(struct json *json, const char *key, const char *literal);
