/* The framing of a recording, for the writer and the reader: header, chunks, checksum and zstd. */
#ifndef RECORDING_CHUNK_H
#define RECORDING_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Call it before all else here. Gives 0 or a TARE_E* code, with the error set. */
int chunk_load_libraries(void);

/* CRC-32, as zlib has it. Start with 0. */
uint32_t chunk_checksum(uint32_t checksum, const void *data, size_t bytes);

static inline uint32_t file_header_checksum(const struct file_header *header)
{
	return chunk_checksum(0, header, offsetof(struct file_header, checksum));
}

/* The chain shows up a chunk that is missing, repeated or from another file. */
static inline uint32_t chunk_header_checksum(const struct chunk_header *header, uint32_t previous)
{
	return chunk_checksum(previous, header, offsetof(struct chunk_header, checksum));
}

/* All zeros is ready for use. */
struct chunk_coder {
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *expander;
};

/* Gives the compressed size, or 0 unless that is below `bytes`, which is the room in `out`. */
size_t chunk_compress(struct chunk_coder *coder, void *out, const void *data, size_t bytes);
/* False if there is no memory. */
bool chunk_prepare_to_expand(struct chunk_coder *coder);
/* False unless the data expands to exactly `out_bytes`. */
bool chunk_expand(struct chunk_coder *coder, void *out, size_t out_bytes, const void *data,
		  size_t bytes);
void chunk_coder_free(struct chunk_coder *coder);

#endif
