#include "results/write/document.h"

#include <setjmp.h>
#include <stdlib.h>

#define DOCUMENT_VERSION 1
#define EXACT_DOUBLE_DIGITS 15

/* Jansson passes a failure on as a missing member, so it is caught at its source. */
static bool has_failed;
/* Its parser would abort, or go on with a byte missing, so that is left at once. */
static jmp_buf parser_exit;
static bool is_parsing;

static void *allocate(size_t bytes)
{
	void *memory = malloc(bytes);

	has_failed |= !memory;
	if (!memory && is_parsing)
		longjmp(parser_exit, 1);
	return memory;
}

json_t *document_new(const char *format)
{
	json_set_alloc_funcs(allocate, free);
	return json_pack("{s:s, s:i}", "format", format, "version", DOCUMENT_VERSION);
}

int document_parse(json_t **document, const char *text, size_t length, size_t flags,
		   json_error_t *problem)
{
	*document = NULL;
	json_set_alloc_funcs(allocate, free);
	if (setjmp(parser_exit)) {
		is_parsing = false;
		return fail_out_of_memory();
	}
	is_parsing = true;
	*document = json_loadb(text, length, flags, problem);
	is_parsing = false;
	return 0;
}

static json_t *parse_and_free(struct text *text)
{
	json_t *value = NULL;

	if (!text->has_failed)
		document_parse(&value, text->data, text->length, JSON_DECODE_ANY, NULL);
	has_failed |= !value;
	text_free(text);
	return value;
}

json_t *document_string(const char *string)
{
	struct text quoted = { 0 };

	if (!string)
		return json_null();
	text_add_json(&quoted, string);
	return parse_and_free(&quoted);
}

json_t *document_count(int64_t value)
{
	return value == TARE_NO_VALUE ? json_null() : json_integer(value);
}

const char *document_member(const json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));

	return string ? string : "";
}

void document_add_members(json_t *object, struct text *members)
{
	struct text whole = { .has_failed = members->has_failed };

	if (!members->has_failed)
		text_printf(&whole, "{%s}", members->data);
	text_free(members);

	json_t *parsed = parse_and_free(&whole);
	json_object_update(object, parsed);
	json_decref(parsed);
}

void document_spoil(void)
{
	has_failed = true;
}

void document_finish(struct text *text, json_t *document)
{
	char *string =
		json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(EXACT_DOUBLE_DIGITS));

	if (string && !has_failed)
		text_printf(text, "%s\n", string);
	else
		text->has_failed = true;
	free(string);
	json_decref(document);
}

int document_report(const struct output *output, json_t *document, struct text *text)
{
	text->has_failed |= has_failed;
	if (output->format == FORMAT_JSON)
		document_finish(text, document);
	else
		json_decref(document);

	int error = output_write(output, text);
	text_free(text);
	return error;
}
