/* JSON as it is really saved: in any text that tare reads, and with Google's bare NaN. */
#ifndef RESULTS_READ_JSON_FILE_H
#define RESULTS_READ_JSON_FILE_H

#include <jansson.h>
#include <stdio.h>

struct json_reader {
	const char *remedy; /* for a file that holds something else */
	size_t flags;	    /* Jansson's */
};

/* Gives 0 or a TARE_E* code. `label` is for errors. What is no number becomes null. */
int json_file_read(json_t **document, FILE *file, const char *label,
		   const struct json_reader *reader);

#endif
