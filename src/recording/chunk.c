#include "chunk.h"

#include "os/lazy_library.h"

#include <zlib.h>
#include <zstd.h>

#define ZSTD_LEVEL 1

int chunk_load_libraries(void)
{
	int error = lazy_library_load(LAZY_ZSTD, "recordings");

	return error ? error : lazy_library_load(LAZY_ZLIB, "recordings");
}

uint32_t chunk_checksum(uint32_t checksum, const void *data, size_t bytes)
{
	return (uint32_t)crc32_z(checksum, data, bytes);
}

/* zstd's errors are huge sizes, so the two functions below need no other test for them. */
size_t chunk_compress(struct chunk_coder *coder, void *out, const void *data, size_t bytes)
{
	if (!coder->compressor && !(coder->compressor = ZSTD_createCCtx()))
		return 0;

	size_t stored = ZSTD_compressCCtx(coder->compressor, out, bytes, data, bytes, ZSTD_LEVEL);
	return stored < bytes ? stored : 0;
}

bool chunk_prepare_to_expand(struct chunk_coder *coder)
{
	return coder->expander || (coder->expander = ZSTD_createDCtx());
}

bool chunk_expand(struct chunk_coder *coder, void *out, size_t out_bytes, const void *data,
		  size_t bytes)
{
	return chunk_prepare_to_expand(coder) &&
	       ZSTD_decompressDCtx(coder->expander, out, out_bytes, data, bytes) == out_bytes;
}

void chunk_coder_free(struct chunk_coder *coder)
{
	if (coder->compressor)
		ZSTD_freeCCtx(coder->compressor);
	if (coder->expander)
		ZSTD_freeDCtx(coder->expander);
}
