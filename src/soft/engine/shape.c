#include "shape.h"

#include "soft/hosts/linux/segment.h"

#define MAX_KEY_BYTES 7u

struct decode_request {
	const struct shape_cache *cache;
	struct shape *shape;
	const uint8_t *bytes;
	uint32_t available;
	uint32_t key_bytes;
};

static uint64_t key_of(uint64_t leading_bytes, uint32_t count)
{
	return (leading_bytes << (64 - 8 * count)) | count;
}

/* Zydis reads a stack canary through FS, which a translated program may have pointed anywhere. */
static void decode_on_own_fs(void *argument)
{
	struct decode_request *request = argument;
	const struct shape_cache *cache = request->cache;
	uint64_t program_fs = 0;

	if (cache->zydis_fs_base) {
		program_fs = segment_read_fs(cache->has_wrfsbase);
		segment_write_fs(cache->has_wrfsbase, cache->zydis_fs_base);
	}
	request->key_bytes = shape_decode(request->shape, request->bytes, request->available);
	if (cache->zydis_fs_base)
		segment_write_fs(cache->has_wrfsbase, program_fs);
}

void shapes_empty(struct shape_cache *cache)
{
	table_clear(&cache->index);
	for (uint32_t i = 0; i < OUTLINES; i++)
		cache->shapes[i] = (struct shape){ .length = (uint8_t)(i / 4),
						   .loads = i >> 1 & 1,
						   .stores = i & 1 };
	cache->count = OUTLINES;
}

uint32_t shape_find(struct shape_cache *cache, const uint8_t *bytes, uint32_t available)
{
	uint64_t leading = load64(bytes);
	uint32_t known = 0;

	/* No instruction's key is the start of another's, so the first match is the only one. */
	for (uint32_t count = 1; count <= MAX_KEY_BYTES && !known; count++)
		known = table_find(&cache->index, key_of(leading, count));
	if (known && cache->shapes[known].length <= available)
		return known;

	uint32_t index = cache->count++;
	struct decode_request request = { cache, &cache->shapes[index], bytes, available, 0 };

	soft_call_preserving(decode_on_own_fs, &request);
	if (request.key_bytes && request.key_bytes <= MAX_KEY_BYTES)
		table_put(&cache->index, key_of(leading, request.key_bytes), index);
	return index;
}
