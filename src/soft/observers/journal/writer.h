/*
 * The writing side of a journal; journal.h has the layout. While an engine has none, the
 * functions that note something do nothing. Only the thread that has the engine may call them.
 */
#pragma once

#include "journal.h"
#include "soft/engine/code_map.h"

struct engine;
struct shape;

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

/*
 * Takes one of the pool's journals, in place of any that the engine had, and drops
 * the translations. If there is none to be had, the pool is told and the engine goes without.
 */
void journal_open(struct engine *engine, const struct journal_source *source);
/* `is_own` is false in the child of a fork, which leaves the journal to its parent. */
void journal_close(struct engine *engine, bool is_own);

void journal_note(struct engine *engine, enum journal_note kind, const void *data, size_t bytes);
void journal_note_thread(struct engine *engine, const char *name, uint32_t token, uint32_t flags);
void journal_end_thread(struct engine *engine);
/* Gives the token for the child's journal_note_thread. */
uint32_t journal_note_spawn(struct engine *engine);
/* Lets the reader have all that is written. */
void journal_publish(struct engine *engine);

/* For the instruction at `cpu.rip`, with `stack` as RSP after it. */
void journal_note_instruction(struct engine *engine, const struct shape *shape, uint64_t next_pc,
			      uint64_t stack);
void journal_note_miss(struct engine *engine, uint32_t step, enum soft_event event);
