/* The code that writes an exit's record into the journal. */
#include "soft/engine/emit.h"
#include "ring.h"

/* A new exit for the indirect one that has just missed, and the present target. */
static struct exit *add_pair(struct engine *engine)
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
						     .kind = EXIT_KEYED };
	return &engine->exits.at[engine->exits.count++];
}

/* Misses and elements belong to the next record, so an exit that may have some needs one. */
static bool can_have_counter(const struct engine *engine, const struct exit *exit)
{
	if (!(engine->journal.detail & JOURNAL_COUNTERS) || engine->simulators.models)
		return false;
	for (uint32_t i = 0; journal_wants_elements(engine) && i < exit->steps; i++)
		if (engine_step_shape(engine, exit, i)->kind == SHAPE_REP)
			return false;
	return engine->journal.counter_count < JOURNAL_MAX_COUNTERS;
}

/* A counter for the exit to add to in place of a record. */
static uint64_t *take_counter(struct engine *engine, const struct exit *exit)
{
	uint64_t *counter = &engine->journal.shared->counters[engine->journal.counter_count++];
	const uint32_t exit_id = (uint32_t)(exit - engine->exits.at);

	*counter = 0;
	journal_note(engine, JOURNAL_COUNTER, &exit_id, sizeof(exit_id));
	return counter;
}

/* mov [base + offset], reg. Gives the offset after it. */
static uint32_t emit_field(struct engine *engine, uint32_t base, uint32_t offset, uint32_t reg)
{
	emit_byte(engine, REX_W);
	emit_with_address(engine, 0x89, reg, base, (int32_t)offset);
	return offset + sizeof(uint64_t);
}

/* Leaves the new cursor in `base`. */
static void emit_record(struct engine *engine, uint32_t base, uint32_t word, bool has_rcx,
			bool has_rsp)
{
	uint32_t bytes = sizeof(word);

	emit_load(engine, base, &engine->journal.shared->cursor);
	emit_byte(engine, 0xc7); /* mov dword [base], word */
	emit_byte(engine, MODRM(0, 0, base));
	emit_int32(engine, word);
	if (has_rcx)
		bytes = emit_field(engine, base, bytes, SOFT_RCX);
	if (has_rsp)
		bytes = emit_field(engine, base, bytes, SOFT_RSP);
	emit_advance(engine, base, (int32_t)bytes);
	emit_store(engine, &engine->journal.shared->cursor, base);
}

/* Goes to `full`, which is near, if the segment is. RCX is scratch. */
static void emit_room_check(struct engine *engine, const uint8_t *full)
{
	emit_load(engine, SOFT_RCX, &engine->journal.shared->cursor);
	EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 5)); /* movzx ecx, ch */
	emit_jrcxz(engine, full);
}

static void emit_direct_record(struct engine *engine, const struct exit *exit)
{
	uint32_t word = journal_exit_word(engine, exit);

	emit_record(engine, SOFT_RCX, word, false, word & JOURNAL_WITH_STACK);
}

void journal_emit_guard(struct engine *engine, struct departure *departure)
{
	if (can_have_counter(engine, departure->exit))
		return;
	emit_room_check(engine, departure_guard(engine, departure));
	if (departure->exit->stack_move)
		journal_emit_move_check(engine, departure->exit->stack_move, departure->way_out);
}

void journal_emit_exit(struct engine *engine, struct departure *departure)
{
	const struct exit *exit = departure->exit;

	if (exit->kind == EXIT_INDIRECT)
		return;
	if (can_have_counter(engine, exit)) {
		counters_emit_increment(engine, take_counter(engine, exit), departure);
		return;
	}
	departure_take_rcx(engine, departure);
	emit_direct_record(engine, exit);
	/* With no guard before the record, the room is checked after it: movzx ecx, ch; jrcxz */
	if (exit->is_in_line) {
		EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 5), OPCODE_JRCXZ, 0);
		departure->hop = engine->cursor;
	}
}

void journal_emit_lookup(struct engine *engine, struct departure *departure)
{
	const struct exit *exit = departure->exit;

	if (journal_has_pairs(engine)) {
		/* mov rax, salt; lea rcx, [rcx + rax]; mov [key], rcx */
		emit_move_constant(engine, SOFT_RAX,
				   journal_salt((uint32_t)(exit - engine->exits.at)));
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RCX));
		emit_store(engine, &engine->journal.lookup_key, SOFT_RCX);
		return;
	}

	uint32_t word = journal_exit_word(engine, exit);
	emit_record(engine, SOFT_RAX, word, true, word & JOURNAL_WITH_STACK);
	EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 4), OPCODE_JRCXZ, 0); /* movzx ecx, ah; jrcxz */
	departure->hop = engine->cursor;
	emit_load(engine, SOFT_RCX, &engine->cpu.rip);
}

/* A full segment counts as a mismatch. */
void journal_emit_landing(struct engine *engine, const uint8_t *mismatch)
{
	const struct exit *pair = add_pair(engine);

	if (can_have_counter(engine, pair)) {
		counters_emit_increment(engine, take_counter(engine, pair),
					&(struct departure){ .scratch = SOFT_RAX });
		return;
	}
	emit_room_check(engine, mismatch);
	emit_direct_record(engine, pair);
}

void journal_emit_elements(struct engine *engine, const struct shape *shape, uint32_t step)
{
	(void)shape;
	if (journal_wants_elements(engine))
		emit_record(engine, SOFT_RAX, JOURNAL_WORD(JOURNAL_ELEMENTS, step), true, false);
}
