/* How writer.c and code.c put a record in the ring: reserve, fill in, and commit. */
#ifndef SOFT_JOURNAL_RING_H
#define SOFT_JOURNAL_RING_H

#include "writer.h"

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
	size_t length = 0;

	while (string[length])
		length++;
	return (length / WORD_BYTES + 1) * WORD_BYTES;
}

#endif
