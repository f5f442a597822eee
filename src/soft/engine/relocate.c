/* Copies one instruction into the cache, so that its RIP-relative operand means what it did. */
#include "emit.h"
#include "translate.h"

/* VEX, XOP and EVEX hold these inverted, 5 higher. */
#define INDEX_AND_BASE_BITS (REX_X_BIT | REX_B_BIT)
#define MODRM_REG_FIELD 0x38u
#define SIB_ABSOLUTE 0x25u
#define ADDRESS_SIZE_PREFIX 0x67u

static bool is_within_reach(const struct engine *engine, uint64_t address)
{
	int64_t distance = (int64_t)(address - engine_run_address(engine, engine->cursor));

	return !engine->config.force_far && fits_int32(distance - 32) && fits_int32(distance);
}

/* RIP-relative addressing ignores these bits, so they may be anything in the original. */
static void clear_extension_bits(uint8_t *copy, const struct shape *shape)
{
	if (shape->rex_offset && shape->encoding == ENCODING_LEGACY)
		copy[shape->rex_offset - 1] &= (uint8_t)~INDEX_AND_BASE_BITS;
	else if (shape->rex_offset)
		copy[shape->rex_offset - 1] |= INDEX_AND_BASE_BITS << 5;
}

/* The instruction again, with another addressing form. `sib` is 0 for none. */
static void emit_readdressed(struct engine *engine, const struct step *step, uint8_t modrm,
			     uint8_t sib, uint32_t displacement)
{
	const struct shape *shape = step->shape;
	uint8_t *copy = engine->cursor;

	emit_instruction(engine, step->bytes, shape->modrm_offset);
	clear_extension_bits(copy, shape);
	emit_byte(engine, (step->bytes[shape->modrm_offset] & MODRM_REG_FIELD) | modrm);
	if (sib)
		emit_byte(engine, sib);
	emit_int32(engine, displacement);
	for (uint32_t i = shape->displacement_offset + 4u; i < shape->length; i++)
		emit_byte(engine, step->bytes[i]);
}

static uint8_t rex_of(const struct step *step)
{
	return step->shape->rex_offset ? step->bytes[step->shape->rex_offset - 1] : 0;
}

uint8_t relocate_instruction(struct engine *engine, const struct step *step)
{
	const struct shape *shape = step->shape;

	if (!shape->rip_relative) {
		emit_instruction(engine, step->bytes, shape->length);
		return NO_REGISTER;
	}

	uint64_t address = step_data_address(step);
	/* A 32-bit address wraps, so it is always within reach. */
	if (shape->address32 || is_within_reach(engine, address)) {
		emit_readdressed(engine, step, MODRM(0, 0, 5), 0,
				 (uint32_t)(address - engine_run_address(engine, engine->cursor) -
					    shape->length));
	} else if (shape->loads_address) {
		uint32_t reg = (step->bytes[shape->modrm_offset] >> 3 & 7u) |
			       (rex_of(step) & REX_R_BIT ? 8 : 0);

		emit_move_constant(engine, reg, address);
	} else if (address <= INT32_MAX && shape->length < MAX_INSTRUCTION_BYTES) {
		emit_readdressed(engine, step, MODRM(0, 0, 4), SIB_ABSOLUTE, (uint32_t)address);
	} else {
		emit_spill(engine, shape->unused_register);
		emit_move_constant(engine, shape->unused_register, address);
		emit_readdressed(engine, step, MODRM(2, 0, shape->unused_register), 0, 0);
		emit_restore(engine, shape->unused_register);
		return shape->unused_register;
	}
	return NO_REGISTER;
}

void relocate_branch_operand(struct engine *engine, const struct step *step)
{
	const struct shape *shape = step->shape;
	bool by_register = shape->rip_relative && !is_within_reach(engine, step_data_address(step));

	if (by_register)
		emit_move_constant(engine, SOFT_RCX, step_data_address(step));
	if (shape->segment_prefix)
		emit_byte(engine, shape->segment_prefix);
	if (by_register) {
		EMIT(engine, REX_W, 0x8b, MODRM(0, SOFT_RCX, SOFT_RCX));
	} else if (shape->rip_relative) {
		emit_load(engine, SOFT_RCX, pointer_to(step_data_address(step)));
	} else {
		if (shape->address32)
			emit_byte(engine, ADDRESS_SIZE_PREFIX);
		emit_byte(engine, REX_W | (rex_of(step) & INDEX_AND_BASE_BITS));
		emit_byte(engine, 0x8b);
		emit_byte(engine, (step->bytes[shape->modrm_offset] & ~MODRM_REG_FIELD) |
					  MODRM(0, SOFT_RCX, 0));
		for (uint32_t i = shape->modrm_offset + 1u; i < shape->length; i++)
			emit_byte(engine, step->bytes[i]);
	}
}
