/* libzstd is loaded on first use, since a linked library would slow every counted exec. */
#include "chunk.h"

#include "base/error.h"
#include "os/lazy_library.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <zstd.h>

#define CRC_POLYNOMIAL 0xedb88320u
#define ZSTD_LEVEL 1

/* crc_tables[n][b] is the effect of byte b with n more bytes after it. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (uint32_t after = 0; after < 8; after++) {
			for (int bit = 0; bit < 8; bit++)
				crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
			crc_tables[after][byte] = crc;
		}
	}
}

uint32_t chunk_checksum(uint32_t checksum, const void *data, size_t bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *next = data;
	uint32_t crc = ~checksum;
	uint64_t word;

	pthread_once(&once, fill_crc_tables);
	for (; bytes >= sizeof(word); bytes -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		word ^= crc;
		crc = 0;
#pragma GCC unroll 8
		for (uint32_t i = 0; i < sizeof(word); i++)
			crc ^= crc_tables[7 - i][(uint8_t)(word >> 8 * i)];
	}
	while (bytes--)
		crc = crc >> 8 ^ crc_tables[0][(uint8_t)crc ^ *next++];
	return ~crc;
}

static struct {
	char problem[ERROR_BYTES / 2]; /* empty once it is loaded */
	__typeof__(ZSTD_createCCtx) *createCCtx;
	__typeof__(ZSTD_compressCCtx) *compressCCtx;
	__typeof__(ZSTD_freeCCtx) *freeCCtx;
	__typeof__(ZSTD_createDCtx) *createDCtx;
	__typeof__(ZSTD_decompressDCtx) *decompressDCtx;
	__typeof__(ZSTD_freeDCtx) *freeDCtx;
} zstd;

#define ENTRY(name)                                                                                \
	{                                                                                          \
		"ZSTD_" #name, &zstd.name                                                          \
	}

static void load_once(void)
{
	static const struct lazy_function functions[] = {
		ENTRY(createCCtx), ENTRY(compressCCtx),	  ENTRY(freeCCtx),
		ENTRY(createDCtx), ENTRY(decompressDCtx), ENTRY(freeDCtx),
	};
	const char *problem = lazy_library_load("libzstd.so.1", functions, ARRAY_COUNT(functions));

	snprintf(zstd.problem, sizeof(zstd.problem), "%s", problem ? problem : "");
}

int chunk_load_zstd(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_once);
	if (!zstd.problem[0])
		return 0;
	return fail(TARE_ENOTSUP,
		    "recordings need libzstd.so.1, which cannot be loaded (%s); install libzstd1, "
		    "or see the limits in 'ulimit -a'",
		    zstd.problem);
}

/* zstd's errors are huge sizes, so the two functions below need no other test for them. */
size_t chunk_compress(struct chunk_coder *coder, void *out, const void *data, size_t bytes)
{
	if (!coder->compressor && !(coder->compressor = zstd.createCCtx()))
		return 0;

	size_t stored = zstd.compressCCtx(coder->compressor, out, bytes, data, bytes, ZSTD_LEVEL);
	return stored < bytes ? stored : 0;
}

bool chunk_prepare_to_expand(struct chunk_coder *coder)
{
	return coder->expander || (coder->expander = zstd.createDCtx());
}

bool chunk_expand(struct chunk_coder *coder, void *out, size_t out_bytes, const void *data,
		  size_t bytes)
{
	return chunk_prepare_to_expand(coder) &&
	       zstd.decompressDCtx(coder->expander, out, out_bytes, data, bytes) == out_bytes;
}

void chunk_coder_free(struct chunk_coder *coder)
{
	if (coder->compressor)
		zstd.freeCCtx(coder->compressor);
	if (coder->expander)
		zstd.freeDCtx(coder->expander);
}
