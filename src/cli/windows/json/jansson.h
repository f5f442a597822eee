/*
 * The part of Jansson's interface that the commands use, for Windows.
 *
 * Debian and Ubuntu package no C library for JSON for mingw. Without this, `make windows` would
 * have to download and build one, the tree would have to carry a copy, or each command that
 * tare.exe shares with Linux would need a second way to read and write its reports.
 *
 * It behaves as Jansson does, and a test compares the two. A function whose name ends in _new takes
 * over the caller's reference, even if it fails. All accept NULL for a value.
 */
#ifndef CLI_WINDOWS_JANSSON_H
#define CLI_WINDOWS_JANSSON_H

#include <stdbool.h>
#include <stddef.h>

#define JSON_PARSER_MAX_DEPTH 2048
#define JSON_DECODE_ANY 0x4u
#define JSON_DECODE_INT_AS_REAL 0x8u
#define JSON_INDENT(spaces) ((spaces)&0x1fu)
#define JSON_REAL_PRECISION(digits) (((digits)&0x1fu) << 11)

typedef struct json_t json_t;
typedef long long json_int_t;

typedef struct json_error_t {
	int line;
	int position;
	char text[160];
} json_error_t;

void json_set_alloc_funcs(void *(*allocate)(size_t), void (*release)(void *));
json_t *json_incref(json_t *value);
void json_decref(json_t *value);

json_t *json_null(void);
json_t *json_boolean(bool is_true);
json_t *json_integer(json_int_t number);
/* These two give NULL for what JSON cannot hold: a number that is not finite, or bad UTF-8. */
json_t *json_real(double number);
json_t *json_string(const char *string);
json_t *json_array(void);
json_t *json_object(void);

bool json_is_null(const json_t *value);
bool json_is_true(const json_t *value);
bool json_is_integer(const json_t *value);
bool json_is_number(const json_t *value);
bool json_is_string(const json_t *value);
bool json_is_array(const json_t *value);
bool json_is_object(const json_t *value);

/* These give 0 or NULL for a value of another type. */
json_int_t json_integer_value(const json_t *value);
double json_number_value(const json_t *value);
const char *json_string_value(const json_t *value);
size_t json_array_size(const json_t *array);
json_t *json_array_get(const json_t *array, size_t index);
json_t *json_object_get(const json_t *object, const char *key);

/* These give 0 or -1. */
int json_array_append(json_t *array, json_t *value);
int json_array_append_new(json_t *array, json_t *value);
int json_object_set_new(json_t *object, const char *key, json_t *value);
int json_object_update(json_t *object, json_t *other);

/* It knows {} [] s o O b i I f n, and ? or * after s, o and O. */
json_t *json_pack(const char *format, ...);
json_t *json_loadb(const char *text, size_t length, size_t flags, json_error_t *error);
char *json_dumps(const json_t *value, size_t flags);

#endif
