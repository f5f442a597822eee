/* What an engine holds for its journal; see writer.h. */
#ifndef SOFT_JOURNAL_STATE_H
#define SOFT_JOURNAL_STATE_H

#include "journal.h"
#include "soft/engine/code_map.h"

struct journal_writer {
	struct journal *shared; /* a place in the engine's mapping */
	struct journal_pool *pool;
	uint64_t pool_identity;
	uint64_t segment; /* the address of the one being written */
	uint32_t events;
	uint32_t detail;
	bool is_open;
	uint32_t counter_count;
	/* With pairs, a lookup goes by this: the target plus the salt of the exit. */
	uint64_t lookup_key;
	uint32_t missed_exit; /* the indirect one that has just led to the engine, or 0 */
	struct table pair_by_key;
	uint32_t mapping_count;
	struct code_range mappings[32]; /* the latest that were described */
	/* See stacks.c. Translated code writes the first two. */
	uint64_t former_stack;
	uint64_t holder;
	uint64_t look_above;
	uint32_t look_bytes;
	uint32_t branches_to_look;
	bool diverts_lookups;
};

#endif
