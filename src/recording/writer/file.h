/* The file under a writer. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef RECORDING_WRITER_FILE_H
#define RECORDING_WRITER_FILE_H

#include "os/file.h"
#include "recording/chunk.h"

struct recording_file {
	struct os_file out;
	uint64_t chunk_count; /* of whole ones */
	uint32_t checksum;    /* of the latest header */
	struct chunk_coder coder;
	uint8_t *stored;
	size_t stored_capacity;
};

/* Begins a recording beside `path`, or in a stream. Call recording_file_free even if it fails. */
int recording_file_create(struct recording_file *file, const char *path);
int recording_file_add_chunk(struct recording_file *file, const void *records, size_t bytes);
int recording_file_close(struct recording_file *file);
/* Removes the file if it was never published. */
void recording_file_free(struct recording_file *file);

#endif
