/* Instructions whose operand is in the struct sim, which RDX points at in simulating code. */
#ifndef SOFT_SIM_OPERANDS_H
#define SOFT_SIM_OPERANDS_H

#include "emit.h"
#include "sim.h"

static inline uint32_t offset_in_sim(const struct engine *engine, const void *field)
{
	return (uint32_t)((uint64_t)field - (uint64_t)engine->sim);
}

/* op reg, [rdx + field], 32 bits wide unless the caller has emitted REX.W */
static inline void emit_with_field(struct engine *engine, uint32_t opcode, uint32_t reg,
				   const void *field)
{
	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(2u, reg, SOFT_RDX));
	emit_int32(engine, offset_in_sim(engine, field));
}

/* op reg, [rdx + (rax << shift) + table] */
static inline void emit_with_element(struct engine *engine, uint32_t opcode, uint32_t reg,
				     uint32_t shift, const void *table)
{
	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(2u, reg, 4));
	emit_byte(engine, MODRM(shift, SOFT_RAX, SOFT_RDX));
	emit_int32(engine, offset_in_sim(engine, table));
}

/* and eax, mask */
static inline void emit_mask(struct engine *engine, uint32_t mask)
{
	emit_byte(engine, 0x25);
	emit_int32(engine, mask);
}

/* call [rdx + helper] */
static inline void emit_help(struct engine *engine, enum sim_helper helper)
{
	emit_with_field(engine, 0xff, 2, (const void *)&engine->sim->helpers[helper]);
}

#endif
