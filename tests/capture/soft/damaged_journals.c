/*
 * A wild pointer in a program can land in its journal. Whatever the collector then finds, it stays
 * within its own memory, ends, and lets the writer go. A whole journal adds up.
 */
#include "../../support/seeded.h"
#include "capture/soft/collector/collector.h"

#include <stdio.h>
#include <string.h>

#define ROUNDS 3000u
#define PASSES 40u

static struct journal *journal;
static uint32_t length;

/* In place of the writer, which would only make the rounds slow. */
int recording_write(struct recording_writer *writer, struct recording_item *item)
{
	return (void)writer, (void)item, 0;
}

int recording_flush(struct recording_writer *writer)
{
	return (void)writer, 0;
}

static void put(uint32_t word, const void *data, size_t bytes)
{
	memcpy(journal->ring + length, &word, sizeof(word));
	memcpy(journal->ring + length + sizeof(word), data, bytes);
	length += (uint32_t)(sizeof(word) + bytes);
}

#define NOTE(kind, value)                                                                          \
	put(JOURNAL_WORD(JOURNAL_NOTE, JOURNAL_NOTE_NUMBER(kind, sizeof(value))), &(value),        \
	    sizeof(value))

/* A branch and a call, at 0x1000; a return, at 0x2000. Their exits are 2, 3 and 4. */
static void describe_code(void)
{
	const struct {
		struct journal_trace trace;
		struct journal_exit exits[2];
		struct journal_step steps[2];
	} caller = { { 0x1000, 2, 2, 2 },
		     { { 0x1000, 1 }, { 0x2000, 2 } },
		     { { .length = 2, .kind = JOURNAL_CONDITIONAL },
		       { .pc_offset = 2, .length = 5, .kind = JOURNAL_CALL, .is_taken = true } } };
	const struct {
		struct journal_trace trace;
		struct journal_exit exit;
		struct journal_step step;
	} callee = { { 0x2000, 4, 1, 1 },
		     { 0, 1 },
		     { .length = 1, .kind = JOURNAL_RETURN, .is_taken = true } };
	const uint64_t mapping[] = { 0x1000, 0x3000, 0, 1, '/' };
	const struct journal_pair pair = { 0x1007, 5, 4 };
	const uint32_t counted_exit = 5;

	NOTE(JOURNAL_MAPPING, mapping);
	NOTE(JOURNAL_TRACE, caller);
	NOTE(JOURNAL_TRACE, callee);
	NOTE(JOURNAL_PAIR, pair);
	NOTE(JOURNAL_COUNTER, counted_exit);
}

/* Each pass is six instructions. */
static void write_journal(bool has_stack)
{
	const struct journal_thread thread = { .thread_id = 1 };
	const struct journal_partial partial = { 3, 1 };
	const struct journal_instruction instruction = { 0x1007, 0x1009, 0x8008, { .length = 2 } };
	const struct journal_signal handler = { 0x1009, 0x7000, 0x2000, 0x8008, 1 };
	const uint64_t slot = 0x8000, returned[] = { 0x1007, 0x8008 }, values[] = { 0, 0 };
	const struct journal_signal resumed = { 0x2001, 0x7008, 0x2000, 0x8000 - 0x800, 0 };
	const uint64_t look[] = { 0x8008, true, 0x1007, 0 };
	struct journal_switch move = { .from = 0x8000, .to = 0x9000 };
	uint32_t with_stack = has_stack ? JOURNAL_WITH_STACK : 0;

	length = 0;
	NOTE(JOURNAL_THREAD, thread);
	describe_code();
	for (uint32_t i = 0; i < PASSES; i++) {
		put(JOURNAL_WORD(JOURNAL_MISS, JOURNAL_PLACE(0, SOFT_SIM_BRANCH_MISSES)), &slot, 0);
		put(JOURNAL_WORD(JOURNAL_EXIT, 2), &slot, 0);
		put(JOURNAL_WORD(with_stack, 3), &slot, has_stack ? sizeof(slot) : 0);
		put(JOURNAL_WORD(JOURNAL_WITH_TARGET | with_stack, 4), returned,
		    has_stack ? sizeof(returned) : sizeof(*returned));
		NOTE(JOURNAL_INSTRUCTION, instruction);
		NOTE(JOURNAL_PARTIAL, partial);
		NOTE(JOURNAL_SIGNAL, handler);
		NOTE(JOURNAL_VALUES, values);
		if (i % 2)
			NOTE(JOURNAL_SIGNAL_RETURN, resumed);
		/* Some tickets are missing, as when a thread is killed. */
		move.ticket += 1 + i % 2;
		move.from ^= 0x1000;
		move.to ^= 0x1000;
		move.holder = i % 3 ? 0 : 0x9000;
		NOTE(JOURNAL_SWITCH, move);
		NOTE(JOURNAL_LOOK, look);
	}
}

/* Tells whether the outcome is a possible one. */
static bool collect(struct journal_pool *pool, uint32_t round, uint32_t damages)
{
	const struct collector_settings settings = {
		.mode = RECORDING_EXACT + round % 3,
		.wants_call_paths = round % 2 && round % 3 != 2,
		.event_count = 2,
		.events = { SOFT_INSTRUCTIONS, SOFT_SIM_BRANCH_MISSES },
		.period = 5,
	};
	struct collector *collector;

	write_journal(settings.wants_call_paths);
	for (uint32_t i = 0; i < damages; i++)
		journal->ring[pick(i % 2 ? length : 400)] ^= (uint8_t)(1u << pick(8));
	journal->published = length;
	journal->consumed = 0;
	pool->used = 1;
	pool->states[0] = JOURNAL_OPEN;
	if (collector_create(&collector, &settings, pool, 1, NULL) ||
	    collector_finish(collector, false))
		return false;

	const struct collector_result *result = collector_result(collector);
	bool adds_up = !result->fault[0] &&
		       result->totals[SOFT_INSTRUCTIONS] == UINT64_C(6) * PASSES &&
		       result->totals[SOFT_SIM_BRANCH_MISSES] == PASSES;
	collector_destroy(collector);
	return (damages || adds_up) && journal->consumed == UINT32_MAX;
}

int main(void)
{
	struct journal_pool *pool = collector_map_pool(NULL, -1, 1);

	if (!pool)
		return 1;
	journal = journal_at(pool, 0);
	for (uint32_t round = 0; round < ROUNDS; round++) {
		if (collect(pool, round, round < 6 ? 0 : 1 + pick(3)))
			continue;
		printf("round %u failed\n", round);
		return 1;
	}
	return 0;
}
