/* Where a report goes, as a stream. A file is replaced only once all of it has been written. */
#pragma once

#include "os/file.h"

#include <stdio.h>

struct sink {
	FILE *stream;
	const char *path; /* NULL for standard output */
	struct os_file file;
	struct text scratch;
};

/* These give 0 or a TARE_E* code, with the error set. */

/* Close it either way. Only one may be open at a time. */
int sink_open(struct sink *sink, const char *path);
/* Whether all writing has worked so far. */
int sink_check(const struct sink *sink);
/* Gives `error` back if it is not 0, and then leaves any former file as it was. */
int sink_close(struct sink *sink, int error);

/* Passes the string through one of text.h's functions, such as text_add_json. */
void sink_put(struct sink *sink, void (*add)(struct text *, const char *), const char *string);
