/* What the user should know about some numbers: a sentence each, and each sentence once. */
#pragma once

#include "array.h"
#include "json.h"

/* All zeros is none. Running out of memory only sets `has_failed`, to be checked at the end. */
struct notes {
	ARRAY(char *) sentences;
	bool has_failed;
};

PRINTF_LIKE(2) void notes_add(struct notes *notes, const char *format, ...);
/* Adds the text unless it is empty, and frees it. */
void notes_take(struct notes *notes, struct text *sentence);
void notes_merge(struct notes *notes, const struct notes *more);
void notes_free(struct notes *notes);

/* As the member "notes". */
void notes_write_json(struct json *json, const struct notes *notes);
/* For a terminal: a line each, after `prefix`. */
void notes_write_text(struct text *text, const struct notes *notes, const char *prefix);
