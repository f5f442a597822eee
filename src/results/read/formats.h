/* The reader of each format. What gives an int gives 0 or a TARE_E* code. */
#pragma once

#include "read.h"

#include <jansson.h>

/* A member that is missing, or of another type, is "" or no number. `object` may be NULL. */
static inline const char *string_in(const json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));

	return string ? string : "";
}

static inline double number_in(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return json_is_number(member) ? json_number_value(member) : NO_NUMBER;
}

/* A copy that lasts as long as the result, or NULL. */
static inline const char *keep_member(struct result *result, const json_t *object, const char *key)
{
	return result_keep_string(result, json_string_value(json_object_get(object, key)));
}

/* The remedy is for a file that holds something else. What is no number becomes null. */
int json_file_read(json_t **document, FILE *file, const char *label, const char *remedy,
		   size_t flags);

/* A count that does not say is measured. False if the word is no quality. */
bool read_quality(uint32_t *quality, const json_t *object, const char *key);

/* If it is strict, each event must state its quality, and each region its calls. */
int read_stat(struct result *result, const json_t *document, bool is_strict);
int read_benchmarks(struct figures *figures, const json_t *document);
void read_hyperfine(struct figures *figures, const json_t *document);
