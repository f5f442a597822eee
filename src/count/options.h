/* The options of a set, from text such as "backend=soft,pin=2". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PIN_NOT (-1)
#define PIN_HERE (-2)

enum cache_level {
	CACHE_L1I,
	CACHE_L1D,
	CACHE_LAST,
	CACHE_LEVELS
};

/* The shape of a simulated cache. */
struct cache_geometry {
	uint32_t size_bytes;
	uint32_t ways;
	uint32_t line_bytes;
};

struct options {
	const struct backend *backend; /* NULL for auto */
	int32_t pin_cpu;
	bool avoids_rdpmc;
	uint32_t code_cache_bytes; /* 0 for the default */
	bool forces_far;
	struct cache_geometry caches[CACHE_LEVELS];
	bool starts_warm; /* the simulators keep their state from one region to the next */
};

int options_parse(struct options *options, const char *text);
