/* The file under a writer. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef RECORDING_WRITER_FILE_H
#define RECORDING_WRITER_FILE_H

#include "base/text.h"
#include "recording/chunk.h"

/* A file has this after its name until it is published, unless that name is taken. */
#define RECORDING_PARTIAL_ENDING ".partial"

struct recording_file {
	int fd;
	char *path;	       /* as the user gave it */
	struct text target;    /* absolute, and past any symbolic link; empty for a stream */
	struct text temporary; /* its name until it is published; then empty */
	bool has_former;       /* publishing it would replace a file with something in it */
	uint64_t bytes;
	uint64_t chunk_count; /* of whole ones */
	uint32_t checksum;    /* of the latest header */
	struct chunk_coder coder;
	uint8_t *stored;
	size_t stored_capacity;
};

/* Opens a new file beside `path`, or a stream. Call recording_file_free even if it fails. */
int recording_file_open(struct recording_file *file, const char *path);
/* The same, and begins a recording in it. */
int recording_file_create(struct recording_file *file, const char *path);
int recording_file_add_chunk(struct recording_file *file, const void *records, size_t bytes);
int recording_file_publish(struct recording_file *file);
int recording_file_close(struct recording_file *file);
/* Removes the file if it was never published. */
void recording_file_free(struct recording_file *file);

#endif
