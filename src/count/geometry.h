/* The shapes of the simulated caches. */
#ifndef COUNT_GEOMETRY_H
#define COUNT_GEOMETRY_H

#include <stdbool.h>
#include <stdint.h>

enum cache_level {
	CACHE_L1I,
	CACHE_L1D,
	CACHE_LAST,
	CACHE_LEVELS
};

struct cache_geometry {
	uint32_t size_bytes;
	uint32_t ways;
	uint32_t line_bytes;
};

#define GEOMETRY_RULES                                                                             \
	"SIZE:WAYS:LINE, such as 32K:8:64, with 1 to 64 ways, lines of 16, 32, 64 or 128 bytes "   \
	"and a whole number of sets. The last level is at most 1G; a first level has at most "     \
	"16384 lines, in 2, 4, 8, ... 4096 sets"

extern const struct cache_geometry default_caches[CACHE_LEVELS];

bool geometry_is_possible(const struct cache_geometry *cache, enum cache_level level);
/* False if this processor does not describe its caches, or they cannot be simulated. */
bool geometry_of_host(struct cache_geometry caches[CACHE_LEVELS]);

#endif
