/* The JSON that commands write. Out of memory anywhere in it makes the whole text fail. */
#ifndef RESULTS_WRITE_DOCUMENT_H
#define RESULTS_WRITE_DOCUMENT_H

#include "os/output.h"

#include <jansson.h>

/* An object with `format` and `version`. Make it before its parts, or their failures go unseen. */
json_t *document_new(const char *format);
/* Fails only for want of memory. Bad text leaves NULL, and `problem` says why. */
int document_parse(json_t **document, const char *text, size_t length, size_t flags,
		   json_error_t *problem);
/* Bytes that are not UTF-8 become U+FFFD. NULL becomes null. */
json_t *document_string(const char *string);
/* TARE_NO_VALUE becomes null. */
json_t *document_count(int64_t value);
/* The string under that key, or "". */
const char *document_member(const json_t *object, const char *key);
/* Adds the members that the library has written as text, and frees that. */
void document_add_members(json_t *object, struct text *members);
/* For a part that could not be made for want of memory. */
void document_spoil(void);
/* Writes the document, and frees it. */
void document_finish(struct text *text, json_t *document);
/* Sends the document if JSON is wanted, and else `text`, which was made from it. Frees both. */
int document_report(const struct output *output, json_t *document, struct text *text);

#endif
