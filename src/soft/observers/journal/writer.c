/* Taking a journal, its ring, and the notes about threads. */
#include "ring.h"

/* Waking the reader is a system call, so it is left asleep until this much is waiting. */
#define WAKING_SEGMENTS 4u
#define PATIENCE_NS 100000000
#define THREAD_ID_BITS 0x3fffffffu /* of `reader_id`; the rest are marks */
#define VALUES_IN_NOTE 256u

_Static_assert(JOURNAL_SEGMENT_BYTES <= MAX_PLACE_ALIGNMENT, "the ring cannot be aligned");
_Static_assert(MAX_STEPS == JOURNAL_MAX_STEPS, "the reader relies on this limit");

static uint32_t next_serial(struct journal_pool *pool)
{
	return __atomic_add_fetch(&pool->serials, 1, __ATOMIC_RELAXED);
}

void journal_identify(struct journal_source *source)
{
	source->owner = (struct journal_process){ journal_own_namespace(), host_process_id(),
						  next_serial(source->pool) };
	journal_restart_tickets();
}

static bool has_reader(const struct journal_pool *pool)
{
	return __atomic_load_n(&pool->reader_id, __ATOMIC_RELAXED) & THREAD_ID_BITS;
}

void journal_wake_reader(struct journal_pool *pool)
{
	if (__atomic_exchange_n(&pool->reader_sleeps, 0, __ATOMIC_SEQ_CST))
		host_wake(&pool->reader_sleeps);
}

/* Gives `limit` if all are taken. */
static uint32_t claim(struct journal_pool *pool, uint32_t limit)
{
	uint32_t index = 0;

	for (uint8_t state = JOURNAL_FREE; index < limit; index++, state = JOURNAL_FREE)
		if (!pool->states[index] &&
		    __atomic_compare_exchange_n(&pool->states[index], &state, JOURNAL_CLAIMED,
						false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			break;
	for (uint32_t used = pool->used; index < limit && used <= index;)
		if (__atomic_compare_exchange_n(&pool->used, &used, index + 1, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED))
			break;
	return index;
}

/* The reader frees the journals of ended processes, but it may be a little behind. */
static uint32_t claim_patiently(struct journal_pool *pool, uint32_t limit)
{
	uint32_t index = claim(pool, limit);

	for (uint32_t tries = 0; index == limit && tries < 5 && !pool->refused && has_reader(pool);
	     tries++) {
		journal_wake_reader(pool);
		host_wait(&pool->refused, 0, PATIENCE_NS);
		index = claim(pool, limit);
	}
	return index;
}

void journal_close(struct engine *engine, bool is_own)
{
	struct journal_writer *writer = &engine->journal;

	if (!writer->is_open)
		return;
	writer->is_open = false;
	observers_join(engine);
	if (is_own)
		__atomic_store_n(&writer->shared->is_closed, true, __ATOMIC_RELEASE);
	host_unshare(writer->shared, JOURNAL_BYTES);
	engine_flush(engine);
}

void journal_open(struct engine *engine, const struct journal_source *source)
{
	struct journal_pool *pool = source->pool;
	uint32_t limit = source->limit;
	struct journal_writer *writer = &engine->journal;
	uint32_t index = claim_patiently(pool, limit);

	journal_close(engine, false);
	if (index == limit || !host_share(writer->shared, journal_at(pool, index), JOURNAL_BYTES)) {
		__atomic_fetch_add(&pool->refused, 1, __ATOMIC_RELAXED);
		return;
	}
	if (engine->traces.count > 1)
		engine_flush(engine);

	struct journal *journal = writer->shared;
	journal->cursor = journal->ring_address = writer->segment = (uint64_t)journal->ring;
	journal->published = journal->consumed = journal->writer_sleeps = journal->is_closed =
		journal->epoch = 0;
	copy_bytes(&journal->owner, &source->owner, sizeof(journal->owner));
	writer->pool = pool;
	writer->pool_identity = pool->identity;
	writer->events = pool->events;
	writer->detail = pool->detail;
	writer->branches_to_look = 0;
	writer->is_open = true;
	observers_join(engine);
	__atomic_store_n(&pool->states[index], JOURNAL_OPEN, __ATOMIC_RELEASE);
	journal_note(engine, JOURNAL_EXECUTABLE, source->executable,
		     string_bytes(source->executable));
}

void journal_publish(struct engine *engine)
{
	struct journal *journal = engine->journal.shared;

	if (engine->journal.is_open)
		__atomic_store_n(&journal->published,
				 (uint32_t)(journal->cursor - (uint64_t)journal->ring),
				 __ATOMIC_RELEASE);
}

/* A program that outlives its reader runs on, and writes over what nobody will read. */
static void wait_for_segment(struct journal_writer *writer, uint32_t segment)
{
	struct journal *journal = writer->shared;

	for (;;) {
		uint32_t consumed = __atomic_load_n(&journal->consumed, __ATOMIC_ACQUIRE);
		uint32_t reading = consumed / JOURNAL_SEGMENT_BYTES;

		if (reading != segment || !has_reader(writer->pool) ||
		    writer->pool->identity != writer->pool_identity)
			return;
		__atomic_store_n(&journal->writer_sleeps, true, __ATOMIC_SEQ_CST);
		journal_wake_reader(writer->pool);
		host_wait(&journal->consumed, consumed, PATIENCE_NS);
	}
}

void journal_turn_segment(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;
	struct journal *journal = writer->shared;
	uint32_t next =
		(uint32_t)((writer->segment - (uint64_t)journal->ring) / JOURNAL_SEGMENT_BYTES +
			   1) %
		JOURNAL_SEGMENTS;

	*(uint32_t *)pointer_to(journal->cursor) = JOURNAL_END_OF_SEGMENT;
	journal_publish(engine);
	wait_for_segment(writer, next);
	writer->segment = (uint64_t)journal->ring + (uint64_t)next * JOURNAL_SEGMENT_BYTES;
	__atomic_store_n(&journal->cursor, writer->segment, __ATOMIC_RELEASE);
	journal_publish(engine);
	if ((next + JOURNAL_SEGMENTS - journal->consumed / JOURNAL_SEGMENT_BYTES) %
		    JOURNAL_SEGMENTS >=
	    WAKING_SEGMENTS)
		journal_wake_reader(writer->pool);
}

void journal_note(struct engine *engine, enum journal_note kind, const void *data, size_t bytes)
{
	if (!engine->journal.is_open)
		return;

	uint8_t *to = begin_note(engine, kind, bytes);
	for (size_t i = 0; i < bytes; i += WORD_BYTES)
		to = put32(to, (uint32_t)load32((const uint8_t *)data + i));
	commit(engine, to);
}

void journal_note_thread(struct engine *engine, const char *name, uint32_t token, uint32_t flags)
{
	struct journal_thread thread;

	if (!engine->journal.is_open)
		return;
	zero_bytes(&thread, sizeof(thread));
	thread.thread_id = host_thread_id();
	thread.token = token;
	engine->journal.shared->is_lent = host_process_id() != engine->journal.shared->owner.id;
	thread.flags = flags;
	for (uint32_t i = 0; i + 1 < sizeof(thread.name) && name[i]; i++)
		thread.name[i] = name[i];
	journal_note(engine, JOURNAL_THREAD, &thread, sizeof(thread));
	journal_publish(engine);
}

static void end_epoch(struct engine *engine, enum journal_note kind)
{
	const struct journal_writer *writer = &engine->journal;

	if (!writer->is_open)
		return;
	for (uint32_t first = 0; first < writer->counter_count; first += VALUES_IN_NOTE) {
		uint32_t left = writer->counter_count - first;
		size_t bytes = (left < VALUES_IN_NOTE ? left : VALUES_IN_NOTE) * sizeof(uint64_t);
		uint8_t *to =
			put64(begin_note(engine, JOURNAL_VALUES, sizeof(uint64_t) + bytes), first);

		copy_bytes(to, &writer->shared->counters[first], bytes);
		commit(engine, to + bytes);
	}
	journal_note(engine, kind, NULL, 0);
	__atomic_fetch_add(&writer->shared->epoch, 1, __ATOMIC_SEQ_CST);
}

void journal_end_thread(struct engine *engine)
{
	if (!engine->journal.is_open)
		return;
	end_epoch(engine, JOURNAL_THREAD_END);
	journal_publish(engine);
	engine->journal.shared->is_lent = false;
}

void journal_note_flush(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;

	end_epoch(engine, JOURNAL_FLUSH);
	writer->mapping_count = writer->counter_count = writer->missed_exit = 0;
	table_clear(&writer->pair_by_key);
}

uint32_t journal_note_spawn(struct engine *engine)
{
	if (!journal_follows_calls(engine))
		return 0;

	uint32_t token = next_serial(engine->journal.pool);
	journal_note(engine, JOURNAL_SPAWN, &token, sizeof(token));
	journal_publish(engine);
	return token;
}
