/*
 * Built once with Jansson and once with its stand-in for Windows. It prints some packed values,
 * and then what becomes of seeded random damage to a document.
 */
#include "../support/seeded.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASES 30000
#define DEEPEST 2048

static const char document[] =
	"{\"a\": [1, -0, 2.5e-7, 1E+300, 9223372036854775807, true, false, null, {}, []],\r\n"
	" \"b\": \"\\u00e9\\ud83d\\ude00\\n\\u001f\\/ \xe2\x82\xac\xf0\x9f\x98\x80\", \"c\": "
	"{\"a\": 0.1, \"b\": 1e20},"
	" \"d\": 1, \"e\": 2, \"f\": 3, \"a1\": 4}";

static void print(json_t *value, size_t flags)
{
	char *text = value ? json_dumps(value, flags) : NULL;

	puts(text ? text : "refused");
	free(text);
	json_decref(value);
}

static void print_damaged(void)
{
	static const char letters[] = "\"\\{}[],:.-+eEu0189adD \t\x01\x80\xbf\xc0\xed\xf4\xf8";
	size_t length = sizeof(document) - 1;
	char text[sizeof(document)];

	memcpy(text, document, sizeof(document));
	for (size_t edits = pick(3); edits-- > 0;) {
		size_t at = pick(length);

		if (pick(3))
			text[at] = letters[pick(sizeof(letters) - 1)];
		else
			memmove(text + at, text + at + 1, --length - at);
	}
	if (!pick(16))
		length = pick(length);

	json_t *value = json_loadb(text, length, pick(2) ? JSON_DECODE_INT_AS_REAL : 0, NULL);
	print(value, pick(8) ? 0 : JSON_INDENT(2) | JSON_REAL_PRECISION(15));
}

static void print_nesting(size_t depth)
{
	static char text[2 * (DEEPEST + 1)];

	memset(text, '[', depth);
	memset(text + depth, ']', depth);
	print(json_loadb(text, 2 * depth, 0, NULL), 0);
}

int main(void)
{
	json_t *object = json_pack("{s:s, s:s*, s:s?, s:[s*], s:o*}", "a", "x", "b", NULL, "c",
				   NULL, "d", NULL, "e", NULL);
	json_t *other = json_pack("{s:b, s:i, s:I, s:f, s:o, s:n}", "a", 2, "i", -1, "I",
				  (json_int_t)INT64_MIN, "f", 3.0, "o", json_array(), "n");

	json_object_update(object, other);
	print(object, JSON_INDENT(2));
	print(other, 0);
	print(json_pack("{s:s, s:o}", "bad", "\xff", "dropped", json_object()), 0);
	print(json_pack("[o]", NULL), 0);
	print_nesting(DEEPEST);
	print_nesting(DEEPEST + 1);
	for (int i = 0; i < CASES; i++)
		print_damaged();
	return 0;
}
