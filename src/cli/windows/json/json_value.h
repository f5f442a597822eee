/* How a value is kept, for the files of this folder. */
#ifndef CLI_WINDOWS_JSON_VALUE_H
#define CLI_WINDOWS_JSON_VALUE_H

#include "jansson.h"

enum json_kind {
	JSON_NULL,
	JSON_FALSE,
	JSON_TRUE,
	JSON_INTEGER,
	JSON_REAL,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT
};

/* Of an array or an object. In an object, each is also the head of one chain of a hash table. */
struct json_member {
	json_t *key;
	json_t *value;
	size_t first_in_chain; /* a position plus 1, or 0 */
	size_t next_in_chain;
};

struct json_t {
	enum json_kind kind;
	size_t references; /* 0 for the three constants */
	json_int_t integer;
	double real;
	size_t count, capacity;
	struct json_member *members;
	char string[];
};

void *json_allocate(size_t bytes);
void json_release(void *memory);

#endif
