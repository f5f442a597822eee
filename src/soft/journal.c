#include "journal.h"

#include "stops.h"

#include <asm/stat.h>
#include <linux/futex.h>
#include <linux/resource.h>
#include <linux/time_types.h>

/* Waking the reader is a system call, so it is left asleep until this much is waiting. */
#define WAKING_SEGMENTS 4u
#define PATIENCE_NS 100000000
#define WORD_BYTES sizeof(uint32_t)
#define VALUES_IN_NOTE 256u
#define INVERSE_OF_SALT UINT64_C(0xf1de83e19937733d)

_Static_assert(MAX_STEPS == JOURNAL_MAX_STEPS, "the reader relies on this limit");

uint32_t journal_pool_fit(bool is_new_file)
{
	uint64_t by_file =
		is_new_file ? kernel_limit(RLIMIT_FSIZE) / 3 / JOURNAL_BYTES : UINT64_MAX;
	uint64_t by_addresses = kernel_limit(RLIMIT_AS) / 16 / JOURNAL_BYTES;
	uint64_t fitting = by_file < by_addresses ? by_file : by_addresses;

	return fitting < MAX_JOURNALS ? (uint32_t)fitting : MAX_JOURNALS;
}

uint64_t journal_own_namespace(void)
{
	struct stat status;

	status.st_ino = 0;
	KERNEL(__NR_stat, "/proc/thread-self/ns/pid", &status);
	return status.st_ino;
}

static uint32_t next_serial(struct journal_pool *pool)
{
	return __atomic_add_fetch(&pool->serials, 1, __ATOMIC_RELAXED);
}

void journal_identify(struct journal_source *source)
{
	source->owner =
		(struct journal_process){ journal_own_namespace(), (int32_t)KERNEL(__NR_getpid),
					  next_serial(source->pool) };
}

static bool has_reader(const struct journal_pool *pool)
{
	return __atomic_load_n(&pool->reader_id, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

static void wake_reader(struct journal_pool *pool)
{
	if (__atomic_exchange_n(&pool->reader_sleeps, 0, __ATOMIC_SEQ_CST))
		KERNEL(__NR_futex, &pool->reader_sleeps, FUTEX_WAKE, 1);
}

static void wait_while(uint32_t *word, uint32_t value, int64_t nanoseconds)
{
	const struct __kernel_timespec limit = { 0, nanoseconds };

	KERNEL(__NR_futex, word, FUTEX_WAIT, value, &limit);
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
		wake_reader(pool);
		wait_while(&pool->refused, 0, PATIENCE_NS);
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
	if (is_own)
		__atomic_store_n(&writer->shared->is_closed, true, __ATOMIC_RELEASE);
	KERNEL(__NR_mmap, writer->shared, JOURNAL_BYTES, PROT_READ | PROT_WRITE,
	       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
	engine_flush(engine);
}

/* The bytes of a note that ends in this string. They may run a little past its NUL. */
static size_t string_bytes(const char *string)
{
	size_t length = 0;

	while (string[length])
		length++;
	return (length / WORD_BYTES + 1) * WORD_BYTES;
}

void journal_open(struct engine *engine, const struct journal_source *source)
{
	struct journal_pool *pool = source->pool;
	uint32_t limit = source->limit;
	struct journal_writer *writer = &engine->journal;
	uint32_t index = claim_patiently(pool, limit);

	journal_close(engine, false);
	/* With an old size of 0, this makes a second view of shared memory. */
	if (index == limit ||
	    kernel_failed(KERNEL(__NR_mremap, journal_at(pool, index), 0, JOURNAL_BYTES,
				 MREMAP_MAYMOVE | MREMAP_FIXED, writer->shared))) {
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
	writer->is_open = true;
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
		wake_reader(writer->pool);
		wait_while(&journal->consumed, consumed, PATIENCE_NS);
	}
}

static __attribute__((noinline)) void turn_segment(struct engine *engine)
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
		wake_reader(writer->pool);
}

/* Gives room for a record that ends short of the slack. */
static inline uint8_t *reserve(struct engine *engine, size_t bytes)
{
	const struct journal_writer *writer = &engine->journal;

	if (writer->shared->cursor + bytes >=
	    writer->segment + JOURNAL_SEGMENT_BYTES - JOURNAL_SLACK_BYTES)
		turn_segment(engine);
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
static uint8_t *begin_note(struct engine *engine, enum journal_note kind, size_t bytes)
{
	return put32(reserve(engine, WORD_BYTES + bytes),
		     JOURNAL_WORD(JOURNAL_NOTE, JOURNAL_NOTE_NUMBER(kind, bytes)));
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
	thread.thread_id = (int32_t)KERNEL(__NR_gettid);
	thread.token = token;
	engine->journal.shared->is_lent = KERNEL(__NR_getpid) != engine->journal.shared->owner.id;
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

void journal_forget_range(struct engine *engine, uint64_t start, uint64_t end)
{
	struct journal_writer *writer = &engine->journal;

	for (uint32_t i = 0; i < writer->mapping_count && i < ARRAY_COUNT(writer->mappings); i++)
		if (writer->mappings[i].start < end && start < writer->mappings[i].end)
			writer->mappings[i].end = 0;
}

static void describe_mapping(struct engine *engine, uint64_t pc)
{
	struct journal_writer *writer = &engine->journal;
	struct journal_mapping mapping;

	for (uint32_t i = 0; i < writer->mapping_count && i < ARRAY_COUNT(writer->mappings); i++)
		if (code_range_has(&writer->mappings[i], pc))
			return;
	if (!code_map_describe(pc, &mapping))
		return;
	writer->mappings[writer->mapping_count++ % ARRAY_COUNT(writer->mappings)] =
		(struct code_range){ mapping.start, mapping.end, CODE_STABLE };
	journal_note(engine, JOURNAL_MAPPING, &mapping,
		     offsetof(struct journal_mapping, path) + string_bytes(mapping.path));
	/* The reader should look at the file while it is still there. */
	journal_publish(engine);
	wake_reader(writer->pool);
}

static struct journal_step step_of(const struct shape *shape, int32_t pc_offset, bool is_taken)
{
	static const uint8_t kinds[SHAPE_RETURN + 1] = {
		[SHAPE_REP] = JOURNAL_REPEATED,
		[SHAPE_JCC] = JOURNAL_CONDITIONAL,
		[SHAPE_LOOP] = JOURNAL_CONDITIONAL,
		[SHAPE_JUMP] = JOURNAL_JUMP,
		[SHAPE_CALL] = JOURNAL_CALL,
		[SHAPE_JUMP_INDIRECT] = JOURNAL_INDIRECT_JUMP,
		[SHAPE_CALL_INDIRECT] = JOURNAL_INDIRECT_CALL,
		[SHAPE_RETURN] = JOURNAL_RETURN,
	};
	uint8_t kind = shape->kind <= SHAPE_RETURN ? kinds[shape->kind] : JOURNAL_PLAIN;

	return (struct journal_step){ .pc_offset = pc_offset,
				      .length = shape->length,
				      .kind = kind & 7u,
				      .is_taken = kind == JOURNAL_CONDITIONAL
							  ? is_taken
							  : kind >= JOURNAL_JUMP,
				      .loads = shape->loads,
				      .stores = shape->stores };
}

/* A marker's lead is left out when its branch is met, unless the trace ends in between. */
static uint32_t count_own_steps(struct engine *engine, const struct path *path)
{
	uint32_t count = path->count;

	while (count && path->end == PATH_GOES_ON &&
	       stop_is_led_by(engine, path->steps[count - 1].pc))
		count--;
	return count;
}

void journal_describe_trace(struct engine *engine, const struct trace *trace,
			    const struct path *path)
{
	if (!engine->journal.is_open)
		return;
	describe_mapping(engine, trace->pc);

	uint32_t own_steps = count_own_steps(engine, path);
	uint8_t *to = begin_note(engine, JOURNAL_TRACE,
				 sizeof(struct journal_trace) +
					 trace->exit_count * sizeof(struct journal_exit) +
					 trace->step_count * sizeof(struct journal_step));
	const struct journal_trace head = { trace->pc, trace->first_exit, trace->exit_count,
					    trace->step_count };

	__builtin_memcpy(to, &head, sizeof(head));
	to += sizeof(head);
	for (uint32_t i = 0; i < trace->exit_count; i++) {
		const struct exit *exit = &engine->exits.at[trace->first_exit + i];

		to = put64(put64(to, exit->kind == EXIT_INDIRECT ? 0 : exit->target), exit->steps);
	}
	for (uint32_t i = 0; i < trace->step_count; i++) {
		const struct step *source = &path->steps[i];
		struct journal_step step =
			step_of(source->shape, (int32_t)(source->pc - path->pc), source->taken);

		step.is_void = i >= own_steps;
		to = put64(to, load64(&step));
	}
	commit(engine, to);
}

uint32_t journal_exit_word(const struct engine *engine, const struct exit *exit)
{
	uint32_t tag = exit->kind == EXIT_INDIRECT ? JOURNAL_WITH_TARGET : JOURNAL_EXIT;

	if (journal_follows_calls(engine) && exit->steps) {
		uint32_t last = engine->traces.at[exit->trace].first_step + exit->steps - 1;

		if (tag || exit->kind == EXIT_PAIR ||
		    engine->shapes.shapes[engine->steps.at[last].shape].kind == SHAPE_CALL)
			tag |= JOURNAL_WITH_STACK;
	}
	return JOURNAL_WORD(tag, exit - engine->exits.at);
}

void journal_note_exit(struct engine *engine, const struct exit *exit)
{
	if (!engine->journal.is_open)
		return;

	uint8_t *to = reserve(engine, WORD_BYTES + 2 * sizeof(uint64_t));
	struct journal_writer *writer = &engine->journal;

	/* With pairs it is the landing that notes an indirect branch, and this one reached none. */
	writer->missed_exit = 0;
	if (engine->exit_id == EXIT_ID_MISS && journal_has_pairs(engine)) {
		writer->missed_exit =
			(uint32_t)((writer->lookup_key - engine->cpu.rip) * INVERSE_OF_SALT);
		exit = &engine->exits.at[writer->missed_exit];
	}
	if (!exit || !exit->steps || exit->is_noted_in_line)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	to = put32(to, word);
	to = word & JOURNAL_WITH_TARGET ? put64(to, engine->cpu.rip) : to;
	commit(engine, word & JOURNAL_WITH_STACK ? put64(to, engine->cpu.gpr[SOFT_RSP]) : to);
}

struct exit *journal_add_pair(struct engine *engine)
{
	struct journal_writer *writer = &engine->journal;
	const struct journal_pair pair = { engine->cpu.rip, engine->exits.count,
					   writer->missed_exit };
	const struct exit *indirect = &engine->exits.at[pair.indirect_exit];

	table_put(&writer->pair_by_key, writer->lookup_key, pair.exit);
	journal_note(engine, JOURNAL_PAIR, &pair, sizeof(pair));
	engine->exits.at[pair.exit] = (struct exit){ .target = pair.target,
						     .trace = indirect->trace,
						     .steps = indirect->steps,
						     .kind = EXIT_PAIR };
	return &engine->exits.at[engine->exits.count++];
}

/* Misses and elements belong to the next record, so an exit that may have some needs one. */
static bool needs_record(const struct engine *engine, const struct exit *exit)
{
	const struct step_record *steps =
		&engine->steps.at[engine->traces.at[exit->trace].first_step];

	for (uint32_t i = 0; journal_wants_elements(engine) && i < exit->steps; i++)
		if (engine->shapes.shapes[steps[i].shape].kind == SHAPE_REP)
			return true;
	return engine->sim;
}

uint64_t *journal_take_counter(struct engine *engine, const struct exit *exit)
{
	struct journal_writer *writer = &engine->journal;
	const uint32_t exit_id = (uint32_t)(exit - engine->exits.at);

	if (!writer->is_open || !(writer->detail & JOURNAL_COUNTERS) ||
	    writer->counter_count == JOURNAL_MAX_COUNTERS || needs_record(engine, exit))
		return NULL;

	uint64_t *counter = &writer->shared->counters[writer->counter_count++];
	*counter = 0;
	journal_note(engine, JOURNAL_COUNTER, &exit_id, sizeof(exit_id));
	return counter;
}

void journal_note_partial(struct engine *engine, const struct exit *exit, uint32_t steps)
{
	const struct journal_partial partial = { (uint32_t)(exit - engine->exits.at), steps };

	journal_note(engine, JOURNAL_PARTIAL, &partial, sizeof(partial));
}

void journal_note_instruction(struct engine *engine, const struct shape *shape, uint64_t next_pc,
			      uint64_t stack)
{
	uint64_t pc = engine->cpu.rip;

	if (!engine->journal.is_open)
		return;

	const struct journal_instruction instruction = {
		pc, next_pc, stack, step_of(shape, 0, next_pc != pc + shape->length)
	};
	describe_mapping(engine, pc);
	journal_note(engine, JOURNAL_INSTRUCTION, &instruction, sizeof(instruction));
}

void journal_note_miss(struct engine *engine, uint32_t step, enum soft_event event)
{
	if (engine->journal.is_open && engine->journal.events & SOFT_BIT(event))
		commit(engine, put32(reserve(engine, WORD_BYTES),
				     JOURNAL_WORD(JOURNAL_MISS, JOURNAL_PLACE(step, event))));
}

void journal_note_elements(struct engine *engine, const struct shape *shape, uint32_t step,
			   uint64_t count)
{
	if (journal_wants_elements(engine))
		commit(engine, put64(put32(reserve(engine, WORD_BYTES + sizeof(count)),
					   JOURNAL_WORD(JOURNAL_ELEMENTS, step)),
				     shape->address32 ? (uint32_t)count : count));
}

void journal_retract_instruction(struct engine *engine)
{
	if (engine->journal.is_open)
		engine->journal.shared->cursor -= WORD_BYTES + sizeof(struct journal_instruction);
}

void journal_retract_exit(struct engine *engine, const struct exit *exit)
{
	if (!engine->journal.is_open)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	engine->journal.shared->cursor -= WORD_BYTES +
					  (word & JOURNAL_WITH_TARGET ? sizeof(uint64_t) : 0) +
					  (word & JOURNAL_WITH_STACK ? sizeof(uint64_t) : 0);
}
