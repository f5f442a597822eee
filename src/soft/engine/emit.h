/*
 * Writes x86 instructions at the engine's cursor. Memory operands are the engine's own, reached
 * RIP-relative. Nothing here changes the flags unless it says so.
 */
#pragma once

#include "engine.h"

#define REX_W 0x48u
#define MODRM(mod, reg, rm) (uint8_t)((mod) << 6 | ((reg)&7) << 3 | ((rm)&7))
#define CONDITION_NOT_EQUAL 5u
#define JUMP_BYTES 5u
#define OPCODE_JRCXZ 0xe3u

static inline void emit_byte(struct engine *engine, uint32_t byte)
{
	*engine->cursor++ = (uint8_t)byte;
}

static inline void emit_int32(struct engine *engine, uint32_t value)
{
	__builtin_memcpy(engine->cursor, &value, sizeof(value));
	engine->cursor += sizeof(value);
}

static inline void emit_int64(struct engine *engine, uint64_t value)
{
	__builtin_memcpy(engine->cursor, &value, sizeof(value));
	engine->cursor += sizeof(value);
}

/* Up to 16 bytes. All 16 are read and written, which is quicker than a loop. */
static inline void emit_instruction(struct engine *engine, const uint8_t *bytes, uint32_t count)
{
	uint8_t *start = engine->cursor;

	emit_int64(engine, load64(bytes));
	emit_int64(engine, load64(bytes + 8));
	engine->cursor = start + count;
}

#define EMIT(engine, ...)                                                                          \
	do {                                                                                       \
		static const uint8_t bytes_[16] = { __VA_ARGS__ };                                 \
		emit_instruction(engine, bytes_, sizeof((uint8_t[]){ __VA_ARGS__ }));              \
	} while (0)

/* The distance to `data` from the end of the instruction, which has `trailing` more bytes. */
static inline void emit_relative(struct engine *engine, const void *data, uint32_t trailing)
{
	emit_int32(engine, (uint32_t)((uint64_t)data - engine_run_address(engine, engine->cursor) -
				      4 - trailing));
}

/* The distance to another place in the cache, from the end of an instruction that ends here. */
static inline void emit_distance(struct engine *engine, const void *code)
{
	emit_int32(engine, (uint32_t)((uint64_t)code - (uint64_t)engine->cursor - 4));
}

/* Points the rel32 at `site` to `target`, in one store. */
static inline void patch_relative(uint8_t *site, const void *target)
{
	uint32_t distance = (uint32_t)((uint64_t)target - (uint64_t)site - 4);

	/* A store to code clears the pipeline, so it is worth a look first. */
	if ((uint32_t)load32(site) != distance)
		__asm__ volatile("movl %1, (%0)" : : "r"(site), "r"(distance) : "memory");
}

/* A 64-bit operation between a register and memory. */
static inline void emit_with_memory(struct engine *engine, uint32_t opcode, uint32_t reg,
				    const void *memory)
{
	emit_byte(engine, REX_W | (reg >> 3) << 2);
	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(0, reg, 5));
	emit_relative(engine, memory, 0);
}

/* mov reg, [memory] */
static inline void emit_load(struct engine *engine, uint32_t reg, const void *memory)
{
	emit_with_memory(engine, 0x8b, reg, memory);
}

/* mov [memory], reg */
static inline void emit_store(struct engine *engine, const void *memory, uint32_t reg)
{
	emit_with_memory(engine, 0x89, reg, memory);
}

static inline void emit_spill(struct engine *engine, uint32_t reg)
{
	emit_store(engine, &engine->cpu.gpr[reg], reg);
}

static inline void emit_restore(struct engine *engine, uint32_t reg)
{
	emit_load(engine, reg, &engine->cpu.gpr[reg]);
}

/* mov dword [memory], value */
static inline void emit_store_constant(struct engine *engine, const void *memory, uint32_t value)
{
	EMIT(engine, 0xc7, MODRM(0, 0, 5));
	emit_relative(engine, memory, 4);
	emit_int32(engine, value);
}

/* mov reg, value */
static inline void emit_move_constant(struct engine *engine, uint32_t reg, uint64_t value)
{
	bool wide = value > UINT32_MAX;

	if (wide || reg >= 8)
		emit_byte(engine, (wide ? REX_W : 0x40) | reg >> 3);
	emit_byte(engine, 0xb8 + (reg & 7));
	if (wide)
		emit_int64(engine, value);
	else
		emit_int32(engine, (uint32_t)value);
}

/* An `address` that has a SIB byte. Any other is a base register below R8, and not RSP. */
#define INDEXED(base, index, shift) (0x100u | MODRM(shift, index, base))

/* op reg, [address + displacement], 32 bits wide unless the caller has emitted REX.W */
static inline void emit_with_address(struct engine *engine, uint32_t opcode, uint32_t reg,
				     uint32_t address, int32_t displacement)
{
	bool is_small = displacement == (int8_t)displacement, has_sib = address > UINT8_MAX;

	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(is_small ? 1u : 2u, reg, has_sib ? 4 : address));
	if (has_sib)
		emit_byte(engine, address);
	if (is_small)
		emit_byte(engine, (uint32_t)displacement);
	else
		emit_int32(engine, (uint32_t)displacement);
}

/* lea reg, [reg + amount] */
static inline void emit_advance(struct engine *engine, uint32_t reg, int32_t amount)
{
	emit_byte(engine, REX_W | (reg >> 3) * 5);
	emit_with_address(engine, 0x8d, reg, (reg & 7) == SOFT_RSP ? INDEXED(reg, reg, 0u) : reg,
			  amount);
}

/* lahf; seto al */
static inline void emit_flags_to_rax(struct engine *engine)
{
	EMIT(engine, 0x9f, 0x0f, 0x90, MODRM(3, 0, SOFT_RAX));
}

/* add al, 0x7f; sahf. The addition overflows just when OF was set. */
static inline void emit_flags_from_rax(struct engine *engine)
{
	EMIT(engine, 0x04, 0x7f, 0x9e);
}

/* jmp target */
static inline void emit_jump(struct engine *engine, const void *target)
{
	emit_byte(engine, 0xe9);
	emit_distance(engine, target);
}

/* jcc target */
static inline void emit_branch(struct engine *engine, uint32_t condition, const void *target)
{
	emit_byte(engine, 0x0f);
	emit_byte(engine, 0x80 | condition);
	emit_distance(engine, target);
}

/* jrcxz target, which is near */
static inline void emit_jrcxz(struct engine *engine, const uint8_t *target)
{
	emit_byte(engine, OPCODE_JRCXZ);
	emit_byte(engine, (uint32_t)(target - engine->cursor - 1));
}

/* Gives the start of: mov rcx, [saved rcx]; jmp stub */
static inline const uint8_t *emit_way_out(struct engine *engine, const struct exit *exit)
{
	const uint8_t *start = engine->cursor;

	emit_restore(engine, SOFT_RCX);
	emit_jump(engine, engine_exit_stub(engine, exit));
	return start;
}

/* jmp [memory] */
static inline void emit_jump_through(struct engine *engine, const void *memory)
{
	EMIT(engine, 0xff, MODRM(0, 4, 5));
	emit_relative(engine, memory, 0);
}

/* jmp [word]; word: dq address. The word is aligned, in case the program checks alignment. */
static inline void emit_jump_absolute(struct engine *engine, uint64_t address)
{
	uint8_t *word = pointer_to(((uint64_t)engine->cursor + 6 + 7) & ~UINT64_C(7));

	emit_jump_through(engine, pointer_to(engine_run_address(engine, word)));
	engine->cursor = word;
	emit_int64(engine, address);
}

/* Overwrites the code at `at` with a jump. */
static inline void patch_jump(uint8_t *at, const void *target)
{
	at[0] = 0xe9;
	patch_relative(at + 1, target);
}

/* The code of an exit, as the engine and its observers write it in turn. */
struct departure {
	struct exit *exit;
	uint8_t live_flags;
	uint8_t scratch;	/* a register that is spilled, or NO_REGISTER */
	bool are_flags_saved;	/* between an observer's open_exit and its emit_exit */
	const uint8_t *way_out; /* see departure_guard */
	/* Outside a link: the end of a short jump to the engine, with RCX spilled. */
	uint8_t *hop;
};

static inline void departure_take_rcx(struct engine *engine, struct departure *departure)
{
	if (departure->scratch != SOFT_RCX)
		emit_spill(engine, SOFT_RCX);
	departure->scratch = SOFT_RCX;
}

static inline void departure_give_rcx(struct engine *engine, struct departure *departure)
{
	if (departure->scratch != SOFT_RCX)
		return;
	emit_restore(engine, SOFT_RCX);
	departure->scratch = NO_REGISTER;
}

/* For a guard: takes RCX, and gives a place nearby to jump to if the engine must be gone to. */
static inline const uint8_t *departure_guard(struct engine *engine, struct departure *departure)
{
	if (!departure->way_out) {
		departure->way_out = emit_way_out(engine, departure->exit);
		departure->exit->link = engine_offset(engine);
		departure_take_rcx(engine, departure);
	}
	return departure->way_out;
}

static inline void departure_emit(struct engine *engine, struct departure *departure)
{
	OBSERVE(engine, open_exit, departure);
	OBSERVE(engine, emit_exit, departure);
	departure_give_rcx(engine, departure);
}
