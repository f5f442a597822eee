#include "shape.h"

#include "segment.h"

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

/* No instruction's key is the start of another's, so a match at any length is the only one. */
static uint32_t find_at_length(const struct shape_cache *cache, uint64_t leading, uint32_t count,
			       uint32_t available)
{
	uint32_t index = table_find(&cache->index, key_of(leading, count));

	return index && cache->shapes[index].length <= available ? index : 0;
}

static __attribute__((noinline)) uint32_t
find_or_add(struct shape_cache *cache, const uint8_t *bytes, uint32_t available, uint8_t *hint)
{
	struct shape *shape = &cache->shapes[cache->count + 1];
	struct decode_request request = { cache, shape, bytes, available,
					  shape_decode_common(shape, bytes, available) };
	uint32_t longest = request.key_bytes ? request.key_bytes : MAX_KEY_BYTES;
	uint64_t leading = load64(bytes);

	for (uint32_t count = request.key_bytes ? request.key_bytes : 1; count <= longest;
	     count++) {
		uint32_t index = find_at_length(cache, leading, count, available);

		if (index) {
			*hint = (uint8_t)count;
			return index;
		}
	}
	if (!request.key_bytes)
		soft_call_preserving(decode_on_own_fs, &request);
	cache->count++;
	if (request.key_bytes && request.key_bytes <= MAX_KEY_BYTES) {
		table_put(&cache->index, key_of(leading, request.key_bytes), cache->count);
		*hint = (uint8_t)request.key_bytes;
	}
	return cache->count;
}

uint32_t shape_find(struct shape_cache *cache, const uint8_t *bytes, uint32_t available)
{
	uint64_t leading = load64(bytes);
	uint8_t *hint =
		&cache->key_hints[((uint32_t)leading << 8) * 0x9e3779b1u >> (32 - KEY_HINT_BITS)];
	uint32_t index = *hint ? find_at_length(cache, leading, *hint, available) : 0;

	return index ? index : find_or_add(cache, bytes, available, hint);
}
