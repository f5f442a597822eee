/* What this folder's files share. To put a record in the ring: reserve, fill in, and commit. */
#pragma once

#include "soft/engine/path.h"

#define WORD_BYTES sizeof(uint32_t)

/* Ends the segment, and waits until the reader has left the next. */
void journal_turn_segment(struct engine *engine);
void journal_wake_reader(struct journal_pool *pool);

/* Gives room for a record that ends short of the slack. */
static inline uint8_t *reserve(struct engine *engine, size_t bytes)
{
	const struct journal_writer *writer = &engine->journal;

	if (writer->shared->cursor + bytes >=
	    writer->segment + JOURNAL_SEGMENT_BYTES - JOURNAL_SLACK_BYTES)
		journal_turn_segment(engine);
	return pointer_to(writer->shared->cursor);
}

/* Last of all, so that a thread that is killed leaves only whole records. */
static inline void commit(struct engine *engine, const uint8_t *end)
{
	__atomic_store_n(&engine->journal.shared->cursor, (uint64_t)end, __ATOMIC_RELEASE);
}

static inline uint8_t *put32(uint8_t *to, uint32_t value)
{
	__builtin_memcpy(to, &value, sizeof(value));
	return to + sizeof(value);
}

static inline uint8_t *put64(uint8_t *to, uint64_t value)
{
	__builtin_memcpy(to, &value, sizeof(value));
	return to + sizeof(value);
}

/* `bytes` is a whole number of words. */
static inline uint8_t *begin_note(struct engine *engine, enum journal_note kind, size_t bytes)
{
	return put32(reserve(engine, WORD_BYTES + bytes),
		     JOURNAL_WORD(JOURNAL_NOTE, JOURNAL_NOTE_NUMBER(kind, bytes)));
}

/* The bytes of a note that ends in this string. They may run a little past its NUL. */
static inline size_t string_bytes(const char *string)
{
	return (string_length(string) / WORD_BYTES + 1) * WORD_BYTES;
}

static inline bool journal_wants_elements(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.events & SOFT_ACCESS_EVENTS;
}

static inline bool journal_has_pairs(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.detail & JOURNAL_PAIRS;
}

static inline bool journal_follows_calls(const struct engine *engine)
{
	return engine->journal.is_open && engine->journal.detail & JOURNAL_CALLS;
}

/* stacks.c, for a journal that follows calls. A trace ends at a step that makes a move. */
enum stack_move journal_stack_move(const struct path *path, const struct step *step);
void journal_emit_before_move(struct engine *engine, const struct step *step, enum stack_move move);
/* In the exit's link: goes to `far`, which is near, if RSP has gone far. RCX is scratch. */
void journal_emit_move_check(struct engine *engine, enum stack_move move, const uint8_t *far);
/* For an exit with a `stack_move`, after its record. It may change that, and drop its link. */
void journal_note_move(struct engine *engine, const struct exit *taken);
/* After a move, each indirect branch may have to lead to the engine, and there to this. */
void journal_look_at_landing(struct engine *engine);
/* Sees to that, each time that the engine enters the cache. */
void journal_steer_lookups(struct engine *engine);
void journal_restart_tickets(void);

/* An odd multiple, so that the exit can be found again from it. */
static inline uint64_t journal_salt(uint32_t exit_id)
{
	return exit_id * UINT64_C(0x9e3779b97f4a7c15);
}

void journal_note_flush(struct engine *engine);
/* The first word of an exit's record. */
uint32_t journal_exit_word(const struct engine *engine, const struct exit *exit);

/* The hooks that are in emit.c. */
void journal_emit_guard(struct engine *engine, struct departure *departure);
void journal_emit_exit(struct engine *engine, struct departure *departure);
void journal_emit_lookup(struct engine *engine, struct departure *departure);
void journal_emit_landing(struct engine *engine, const uint8_t *mismatch);
void journal_emit_elements(struct engine *engine, const struct shape *shape, uint32_t step);
