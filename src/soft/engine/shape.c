#include "shape.h"

#define MAX_KEY_BYTES 7u

struct decode_request {
	struct shape *shape;
	const uint8_t *bytes;
	uint32_t available;
	uint32_t key_bytes;
};

static uint64_t key_of(uint64_t leading_bytes, uint32_t count)
{
	return (leading_bytes << (64 - 8 * count)) | count;
}

static void decode(void *argument)
{
	struct decode_request *request = argument;

	request->key_bytes = shape_decode(request->shape, request->bytes, request->available);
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
	struct decode_request request = { &cache->shapes[index], bytes, available, 0 };

	cache->call_decoder(decode, &request);
	if (request.key_bytes && request.key_bytes <= MAX_KEY_BYTES)
		table_put(&cache->index, key_of(leading, request.key_bytes), index);
	return index;
}
