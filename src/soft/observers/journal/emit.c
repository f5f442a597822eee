/* The code that writes an exit's record into the journal. */
#include "soft/engine/emit.h"
#include "writer.h"

/* mov dword [base], word */
static void emit_word(struct engine *engine, uint32_t base, uint32_t word)
{
	emit_byte(engine, 0xc7);
	emit_byte(engine, MODRM(0, 0, base));
	emit_int32(engine, word);
}

/* mov [base + offset], reg. Gives the offset after it. */
static uint32_t emit_field(struct engine *engine, uint32_t base, uint32_t offset, uint32_t reg)
{
	EMIT(engine, REX_W, 0x89);
	emit_byte(engine, MODRM(1, reg, base));
	emit_byte(engine, offset);
	return offset + sizeof(uint64_t);
}

/* Leaves the new cursor in `base`. */
static void emit_record(struct engine *engine, uint32_t base, uint32_t word, bool has_rcx,
			bool has_rsp)
{
	uint32_t bytes = sizeof(word);

	emit_load(engine, base, &engine->journal.shared->cursor);
	emit_word(engine, base, word);
	if (has_rcx)
		bytes = emit_field(engine, base, bytes, SOFT_RCX);
	if (has_rsp)
		bytes = emit_field(engine, base, bytes, SOFT_RSP);
	emit_advance(engine, base, (int32_t)bytes);
	emit_store(engine, &engine->journal.shared->cursor, base);
}

void journal_emit_room_check(struct engine *engine, const uint8_t *full)
{
	emit_load(engine, SOFT_RCX, &engine->journal.shared->cursor);
	EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 5)); /* movzx ecx, ch */
	emit_jrcxz(engine, full);
}

void journal_emit_exit(struct engine *engine, const struct exit *exit)
{
	if (!engine->journal.is_open)
		return;

	uint32_t word = journal_exit_word(engine, exit);
	emit_record(engine, SOFT_RCX, word, false, word & JOURNAL_WITH_STACK);
}

uint8_t *journal_emit_before_site(struct engine *engine, struct exit *exit, uint32_t live_flags)
{
	uint64_t *counter = journal_take_counter(engine, exit);

	exit->is_noted_in_line = true;
	if (counter) {
		emit_increment(engine, counter, live_flags);
		return NULL;
	}
	emit_spill(engine, SOFT_RCX);
	journal_emit_exit(engine, exit);
	EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 5), OPCODE_JRCXZ, 0); /* movzx ecx, ch; jrcxz */

	uint8_t *hop = engine->cursor;
	emit_restore(engine, SOFT_RCX);
	return hop;
}

void journal_emit_after_site(struct engine *engine, const struct exit *exit, uint8_t *hop)
{
	hop[-1] = (uint8_t)(emit_way_out(engine, exit) - hop);
}

uint8_t *journal_emit_indirect_exit(struct engine *engine, const struct exit *exit)
{
	if (journal_has_pairs(engine)) {
		/* mov rax, salt; lea rcx, [rcx + rax]; mov [key], rcx */
		emit_move_constant(engine, SOFT_RAX,
				   journal_salt((uint32_t)(exit - engine->exits.at)));
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RCX));
		emit_store(engine, &engine->journal.lookup_key, SOFT_RCX);
		return NULL;
	}

	uint32_t word = journal_exit_word(engine, exit);
	emit_record(engine, SOFT_RAX, word, true, word & JOURNAL_WITH_STACK);
	EMIT(engine, 0x0f, 0xb6, MODRM(3, SOFT_RCX, 4), OPCODE_JRCXZ, 0); /* movzx ecx, ah; jrcxz */

	uint8_t *hop = engine->cursor;
	emit_load(engine, SOFT_RCX, &engine->cpu.rip);
	return hop;
}

void journal_emit_after_lookup(struct engine *engine, uint8_t *hop)
{
	hop[-1] = (uint8_t)(engine->cursor - hop);
	emit_jump(engine, engine->code);
}

void journal_emit_pair(struct engine *engine, const uint8_t *mismatch)
{
	const struct exit *pair = journal_add_pair(engine);
	uint64_t *counter = journal_take_counter(engine, pair);

	if (counter) {
		emit_load(engine, SOFT_RAX, counter);
		emit_advance(engine, SOFT_RAX, 1);
		emit_store(engine, counter, SOFT_RAX);
		return;
	}
	journal_emit_room_check(engine, mismatch);
	journal_emit_exit(engine, pair);
}

void journal_emit_elements(struct engine *engine, uint32_t step)
{
	emit_record(engine, SOFT_RAX, JOURNAL_WORD(JOURNAL_ELEMENTS, step), true, false);
}
