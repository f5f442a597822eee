/*
 * Writes x86 instructions at the engine's cursor. Memory operands are the engine's own, reached
 * RIP-relative. Nothing here changes the flags unless it says so.
 */
#ifndef SOFT_ENGINE_EMIT_H
#define SOFT_ENGINE_EMIT_H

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

/* lea reg, [reg + amount] */
static inline void emit_advance(struct engine *engine, uint32_t reg, int32_t amount)
{
	bool small = amount == (int8_t)amount;

	emit_byte(engine, REX_W | (reg >> 3) * 5);
	emit_byte(engine, 0x8d);
	emit_byte(engine, MODRM(small ? 1u : 2u, reg, reg));
	if ((reg & 7) == SOFT_RSP)
		emit_byte(engine, 0x24);
	if (small)
		emit_byte(engine, (uint32_t)amount);
	else
		emit_int32(engine, (uint32_t)amount);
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

/* Counts `weights`. It may change the flags that are not in `live_flags`. */
void emit_count(struct engine *engine, uint64_t weights, uint32_t live_flags);
void emit_increment(struct engine *engine, uint64_t *counter, uint32_t live_flags);
/* As emit_count with no effect on flags, where the caller has a register to spare. */
void emit_count_with(struct engine *engine, uint64_t weights, uint32_t scratch);
/* Counts the loads and stores of the repeated string instruction that just ran. */
void emit_count_elements(struct engine *engine, const struct shape *shape, uint32_t step);

#endif
