#include "options.h"

#include "base/error.h"
#include "base/options.h"
#include "base/wording.h"
#include "base/words.h"
#include "count/backends/backends.h"

#include <cpuid.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CPU 65535u
#define MIN_CODE_CACHE_BYTES (64u << 10)
#define MAX_CODE_CACHE_BYTES (256u << 20)
#define INTEL_CACHE_LEAF 4u
#define AMD_CACHE_LEAF 0x8000001du
#define MAX_DESCRIBED_CACHES 16u
#define TYPE_INSTRUCTION 2u

#define GEOMETRY_RULES                                                                             \
	"SIZE:WAYS:LINE, such as 32K:8:64, with 1 to 64 ways, lines of 16, 32, 64 or 128 bytes "   \
	"and a whole number of sets. The last level is at most 1G; a first level has at most "     \
	"16384 lines, in 2, 4, 8, ... 4096 sets"

static const struct cache_geometry default_caches[CACHE_LEVELS] = {
	[CACHE_L1I] = { 32u << 10, 8, 64 },
	[CACHE_L1D] = { 32u << 10, 8, 64 },
	[CACHE_LAST] = { 8u << 20, 16, 64 },
};

static bool is_power_of_two(uint32_t value)
{
	return value && !(value & (value - 1));
}

static bool geometry_is_possible(const struct cache_geometry *cache, enum cache_level level)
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
static bool read_cache_leaf(struct cache_geometry caches[CACHE_LEVELS], uint32_t leaf)
{
	uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;

	memset(caches, 0, CACHE_LEVELS * sizeof(*caches));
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

/* Digits, then K, M or G for a power of 1024. Moves `*text` past them. */
static bool take_size(const char **text, uint64_t *value)
{
	static const char units[] = "kKmMgG";
	size_t digits = strspn(*text, "0123456789");

	if (!digits || digits > 10)
		return false;
	*value = strtoull(*text, NULL, 10);
	*text += digits;

	const char *unit = **text ? strchr(units, **text) : NULL;
	if (unit) {
		*value <<= 10 * ((unit - units) / 2 + 1);
		++*text;
	}
	return true;
}

static bool read_size(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
	return take_size(&text, value) && !*text && *value >= least && *value <= most;
}

static bool read_switch(const char *value, bool *is_on)
{
	*is_on = !*value || words_equal(value, "on") || words_equal(value, "1");
	return *is_on || words_equal(value, "off") || words_equal(value, "0");
}

static bool set_backend(void *target, const char *value)
{
	struct options *options = target;

	options->backend = backend_find(value);
	return options->backend || words_equal(value, "auto");
}

static bool set_pin(void *target, const char *value)
{
	struct options *options = target;
	uint64_t cpu = 0;

	if (*value && !read_size(value, 0, MAX_CPU, &cpu))
		return false;
	options->pin_cpu = *value ? (int32_t)cpu : PIN_HERE;
	return true;
}

static bool set_rdpmc(void *target, const char *value)
{
	struct options *options = target;
	bool is_on;
	bool is_valid = read_switch(value, &is_on);

	options->avoids_rdpmc = !is_on;
	return is_valid;
}

static bool set_code_cache(void *target, const char *value)
{
	struct options *options = target;
	uint64_t bytes;

	if (!read_size(value, MIN_CODE_CACHE_BYTES, MAX_CODE_CACHE_BYTES, &bytes))
		return false;
	options->code_cache_bytes = (uint32_t)bytes;
	return true;
}

static bool set_far(void *target, const char *value)
{
	struct options *options = target;

	return read_switch(value, &options->forces_far);
}

static bool set_cache(struct options *options, enum cache_level level, const char *value)
{
	uint32_t numbers[3];

	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++) {
		uint64_t number;

		if (!take_size(&value, &number) || number > UINT32_MAX ||
		    *value++ != (i + 1 < ARRAY_COUNT(numbers) ? ':' : '\0'))
			return false;
		numbers[i] = (uint32_t)number;
	}
	options->caches[level] = (struct cache_geometry){ numbers[0], numbers[1], numbers[2] };
	return geometry_is_possible(&options->caches[level], level);
}

static bool set_l1i(void *options, const char *value)
{
	return set_cache(options, CACHE_L1I, value);
}

static bool set_l1d(void *options, const char *value)
{
	return set_cache(options, CACHE_L1D, value);
}

static bool set_llc(void *options, const char *value)
{
	return set_cache(options, CACHE_LAST, value);
}

static bool set_caches(void *target, const char *value)
{
	struct options *options = target;

	memcpy(options->caches, default_caches, sizeof(options->caches));
	if (words_equal(value, "host"))
		return read_cache_leaf(options->caches, INTEL_CACHE_LEAF) ||
		       read_cache_leaf(options->caches, AMD_CACHE_LEAF);
	return words_equal(value, "default");
}

static bool set_start(void *target, const char *value)
{
	struct options *options = target;

	options->starts_warm = words_equal(value, "warm");
	return options->starts_warm || words_equal(value, "cold");
}

static const struct known_option known[] = {
	{ "backend", set_backend, BACKEND_NAMES },
	{ "pin", set_pin, "a CPU's number, or nothing for the one that the thread is on" },
	{ "rdpmc", set_rdpmc, "on or off" },
	{ "code-cache", set_code_cache, "a size from 64K to 256M" },
	{ "force-far", set_far, "on or off" },
	{ "sim-cache", set_caches, "default, or host where the CPU describes its caches" },
	{ "sim-l1i", set_l1i, GEOMETRY_RULES },
	{ "sim-l1d", set_l1d, GEOMETRY_RULES },
	{ "sim-llc", set_llc, GEOMETRY_RULES },
	{ "sim-start", set_start, "cold or warm" },
};

static int refuse(void *options, const char *option)
{
	(void)options;
	return fail(TARE_EINVAL,
		    "unknown option '%.*s'; options look like 'backend=" TRACER_NAME ",pin'",
		    (int)strcspn(option, "="), option);
}

int options_parse(struct options *options, const char *text)
{
	*options = (struct options){ .pin_cpu = PIN_NOT };
	set_caches(options, "default");
	return options_read(&(struct option_list){ known, ARRAY_COUNT(known), refuse, "'" },
			    options, text);
}
