#include "geometry.h"

#include <cpuid.h>

#define INTEL_CACHE_LEAF 4u
#define AMD_CACHE_LEAF 0x8000001du
#define MAX_DESCRIBED_CACHES 16u
#define TYPE_INSTRUCTION 2u

const struct cache_geometry default_caches[CACHE_LEVELS] = {
	[CACHE_L1I] = { 32u << 10, 8, 64 },
	[CACHE_L1D] = { 32u << 10, 8, 64 },
	[CACHE_LAST] = { 8u << 20, 16, 64 },
};

static bool is_power_of_two(uint32_t value)
{
	return value && !(value & (value - 1));
}

bool geometry_is_possible(const struct cache_geometry *cache, enum cache_level level)
{
	if (cache->ways < 1 || cache->ways > 64 || cache->line_bytes < 16 ||
	    cache->line_bytes > 128 || !is_power_of_two(cache->line_bytes) ||
	    cache->size_bytes % (cache->ways * cache->line_bytes))
		return false;

	uint32_t sets = cache->size_bytes / cache->ways / cache->line_bytes;
	if (level == CACHE_LAST)
		return sets >= 1 && cache->size_bytes <= 1u << 30;
	return sets >= 2 && is_power_of_two(sets) && sets <= 4096 && sets * cache->ways <= 16384;
}

/* Both vendors' leaves have one layout, and list the caches from the first level outwards. */
static bool read_leaf(struct cache_geometry caches[CACHE_LEVELS], uint32_t leaf)
{
	uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;

	for (uint32_t level = 0; level < CACHE_LEVELS; level++)
		caches[level] = (struct cache_geometry){ 0, 0, 0 };
	for (uint32_t i = 0; i < MAX_DESCRIBED_CACHES &&
			     __get_cpuid_count(leaf, i, &eax, &ebx, &ecx, &edx) && eax & 31;
	     i++) {
		uint32_t ways = (ebx >> 22) + 1;
		uint32_t line_bytes = (ebx & 0xfff) + 1;
		uint32_t partitions = (ebx >> 12 & 0x3ff) + 1;
		uint32_t level = eax >> 5 & 7;

		if (level <= 3)
			caches[level > 1			? CACHE_LAST
			       : (eax & 31) == TYPE_INSTRUCTION ? CACHE_L1I
								: CACHE_L1D] =
				(struct cache_geometry){ ways * line_bytes * partitions * (ecx + 1),
							 ways, line_bytes };
	}
	return geometry_is_possible(&caches[CACHE_L1I], CACHE_L1I) &&
	       geometry_is_possible(&caches[CACHE_L1D], CACHE_L1D) &&
	       geometry_is_possible(&caches[CACHE_LAST], CACHE_LAST);
}

bool geometry_of_host(struct cache_geometry caches[CACHE_LEVELS])
{
	return read_leaf(caches, INTEL_CACHE_LEAF) || read_leaf(caches, AMD_CACHE_LEAF);
}
