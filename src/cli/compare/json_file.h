/* JSON as it is really saved: with a byte order mark, in UTF-16, or with Google's bare NaN. */
#ifndef CLI_COMPARE_JSON_FILE_H
#define CLI_COMPARE_JSON_FILE_H

#include <jansson.h>
#include <stdio.h>

#define MAX_FILE_BYTES (256u << 20)

/* These give 0 or a TARE_E* code. `label` is for errors. What is no number becomes null. */
int json_file_read(json_t **document, FILE *file, const char *label);
int json_file_parse(json_t **document, const char *bytes, size_t size, const char *label);

#endif
