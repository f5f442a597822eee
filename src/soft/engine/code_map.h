/* Which memory holds code, and whether that code can change without a system call. */
#pragma once

#include "code_files.h"
#include "table.h"

enum code_class {
	CODE_NONE,     /* not mapped, not executable, or not readable */
	CODE_STABLE,   /* a private, read-only view of a program, a library or the vDSO */
	CODE_VOLATILE, /* all other code, such as a JIT's or that of a file that is changing */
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
	/* Only where every system call is seen. Otherwise the host looks for shared views. */
	struct code_files *files;
	struct table changing_files; /* by inode */
	struct known_code {
		struct code_range range;
		uint64_t inode;
	} known[MAX_CODE_RANGES];
};

static inline bool code_range_has(const struct code_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

/* The range around `address`, from the map or else from the host. */
struct code_range code_map_find(struct code_map *map, uint64_t address);
/* Drops what is known about [start, end). Tells whether stable code may have been there. */
bool code_map_forget(struct code_map *map, uint64_t start, uint64_t end);
/* The same for a file that was written, or `has_view` to write by. Its code is then volatile. */
bool code_map_forget_file(struct code_map *map, uint64_t inode, bool has_view);
