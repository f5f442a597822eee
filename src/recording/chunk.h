/* The framing of a recording, for the writer and the reader: header, chunks, checksum and zstd. */
#pragma once

#include "os/lazy_library.h"

#include <stdint.h>
#include <zlib.h>
#include <zstd.h>

/* As in PNG, a transfer that changes line ends or drops the top bit spoils it. */
#define FILE_MAGIC "\x89TARE\r\n\x1a"

/* These two are stored as they are in memory, which is little-endian. */
struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum; /* of the above */
};

struct chunk_header {
	uint32_t kind;
	uint32_t compression;
	uint32_t stored_bytes;
	uint32_t plain_bytes;
	uint32_t stored_checksum;
	uint32_t checksum; /* of the above, carried on from the header before */
};

#define CHUNK_RECORDS 1u
#define CHUNK_IS_ESSENTIAL 0x80000000u /* in a kind: a reader that does not know it must stop */
#define CHUNK_PLAIN 0u
#define CHUNK_ZSTD 1u
#define CHUNK_MAX_BYTES (16u << 20)

/* The most that one record holds. */
#define RECORD_MAX_ROWS 4096u
#define RECORD_MAX_WORDS 65536u

/* Call it before any checksum, or zstd. Gives 0 or a TARE_E* code, with the error set. */
static inline int chunk_load_libraries(void)
{
	int error = lazy_library_load(LAZY_ZSTD, "recordings");

	return error ? error : lazy_library_load(LAZY_ZLIB, "recordings");
}

/* Start with 0. */
static inline uint32_t chunk_checksum(uint32_t checksum, const void *data, size_t bytes)
{
	return (uint32_t)crc32_z(checksum, data, bytes);
}

static inline uint32_t file_header_checksum(const struct file_header *header)
{
	return chunk_checksum(0, header, offsetof(struct file_header, checksum));
}

/* The chain shows up a chunk that is missing, repeated or from another file. */
static inline uint32_t chunk_header_checksum(const struct chunk_header *header, uint32_t previous)
{
	return chunk_checksum(previous, header, offsetof(struct chunk_header, checksum));
}
