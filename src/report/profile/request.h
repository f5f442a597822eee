/* What to make a profile of, beside the files. It outlives the profile. */
#pragma once

#include "base/array.h"

typedef ARRAY(const char *) string_list;

/* An ELF file for raw BTS records. */
struct profile_binary {
	const char *path;
	uint64_t base; /* what was added to its addresses when it was loaded */
};

struct profile_request {
	string_list symbol_places; /* as in symbols.h; ends with NULL, if it has any */
	ARRAY(struct profile_binary) binaries;
	const char *event;  /* the one to sort by, or NULL for the first */
	int32_t thread_id;  /* the only one wanted, or 0 */
	bool wants_inlined; /* inlined functions count as functions */
};
