/* Which memory holds code, and whether that code can change without a system call. */
#ifndef SOFT_CODE_MAP_H
#define SOFT_CODE_MAP_H

#include "kernel.h"

enum code_class {
	CODE_UNMAPPED,
	CODE_FORBIDDEN,	   /* mapped, but not executable */
	CODE_EXECUTE_ONLY, /* it would run, but cannot be read */
	CODE_STABLE,	   /* a private, read-only view of a file, or the vDSO */
	CODE_VOLATILE,	   /* writable, shared or anonymous: a JIT's memory */
};

struct code_range {
	uint64_t start;
	uint64_t end;
	enum code_class class;
};

#define MAX_CODE_RANGES 2048u

/* The executable ranges met so far. All zeros is an empty map. Threads may share one. */
struct code_map {
	struct spin_lock lock;
	uint32_t count;
	bool overflowed; /* a stable range had to be dropped */
	struct code_range ranges[MAX_CODE_RANGES];
};

static inline bool code_range_has(const struct code_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static inline bool code_is_runnable(enum code_class class)
{
	return class == CODE_STABLE || class == CODE_VOLATILE;
}

/* The range around `address`, from the map or else from the kernel. */
struct code_range code_map_find(struct code_map *map, uint64_t address);
/* Drops what is known about [start, end). Tells whether stable code may have been there. */
bool code_map_forget(struct code_map *map, uint64_t start, uint64_t end);

struct journal_mapping;

/* Asks the kernel what is mapped at `address`. False if it cannot be asked. */
bool code_map_describe(uint64_t address, struct journal_mapping *mapping);

#endif
