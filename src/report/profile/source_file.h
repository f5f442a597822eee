/* A text file, by lines. */
#ifndef REPORT_PROFILE_SOURCE_FILE_H
#define REPORT_PROFILE_SOURCE_FILE_H

#include "base/array.h"

#include <time.h>

#define SOURCE_FILE_MAX_BYTES (256u << 20)

struct source_file {
	char *data;
	ARRAY(const char *) lines; /* without their ends, or a byte order mark */
	time_t changed;
};

/*
 * Tries each tail of the path under each folder, up to a NULL, and then the path itself. False,
 * with the file empty, if none is an ordinary file that can be read and is not too large.
 */
bool source_file_find(struct source_file *file, const char *path, const char *const *folders);
void source_file_free(struct source_file *file);

#endif
