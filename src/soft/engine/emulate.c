/* Instructions that the engine carries out itself, for regions and programs alike. */
#include "engine.h"

#include <cpuid.h>

/* The arithmetic flags, TF, DF, NT, AC and ID: all that user code can change. */
#define RFLAGS_WRITABLE UINT64_C(0x244dd5)
#define OPCODE_RETF 0xcbu
#define CPUID_7_EBX_RTM (1u << 11)

static enum soft_obstacle set_flags(struct soft_cpu *cpu, uint64_t value, uint64_t mask)
{
	/* The program would be told of every instruction of the copy. */
	if (value & RFLAGS_TF)
		return SOFT_TRAP_FLAG;
	mask &= RFLAGS_WRITABLE;
	cpu->rflags = (cpu->rflags & ~mask) | (value & mask);
	return SOFT_NO_OBSTACLE;
}

static enum soft_obstacle emulate_popf(struct engine *engine, const struct shape *shape)
{
	struct soft_cpu *cpu = &engine->cpu;
	uint32_t bytes = shape->accesses[0].bytes;
	uint64_t value = (uint64_t)instruction_field(pointer_to(cpu->gpr[SOFT_RSP]), bytes);

	if (set_flags(cpu, value, bytes == 2 ? UINT16_MAX : UINT64_MAX))
		return SOFT_TRAP_FLAG;
	cpu->gpr[SOFT_RSP] += bytes;
	engine_retire_instruction(engine, shape);
	return SOFT_NO_OBSTACLE;
}

/* A transaction may abort for any reason, so its program must have another way; that is taken. */
static enum soft_obstacle emulate_xbegin(struct engine *engine, const struct shape *shape)
{
	uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;

	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(ebx & CPUID_7_EBX_RTM))
		return SOFT_UNKNOWN_INSTRUCTION;

	int64_t distance = instruction_field(pointer_to(engine->cpu.rip + shape->immediate_offset),
					     shape->immediate_bytes);
	engine_retire_instruction(engine, shape);
	engine->cpu.rip += (uint64_t)distance;
	engine->cpu.gpr[SOFT_RAX] = 0;
	return SOFT_NO_OBSTACLE;
}

/* iretq and retfq that stay in the same segment, as used to serialise or to load a context. */
static enum soft_obstacle emulate_far_return(struct engine *engine, const struct shape *shape)
{
	struct soft_cpu *cpu = &engine->cpu;
	const uint8_t *code = pointer_to(cpu->rip);
	const uint64_t *stack = pointer_to(cpu->gpr[SOFT_RSP]);
	bool is_wide = shape->rex_offset && code[shape->rex_offset - 1] & REX_W_BIT;
	bool is_iret = shape->opcode == OPCODE_IRET;
	uint16_t code_segment;

	__asm__("mov %%cs, %0" : "=r"(code_segment));
	if (!is_wide || (!is_iret && shape->opcode != OPCODE_RETF) ||
	    (uint16_t)stack[1] != code_segment)
		return SOFT_FAR_BRANCH;
	if (is_iret && set_flags(cpu, stack[2], UINT64_MAX))
		return SOFT_TRAP_FLAG;

	struct shape counted;
	copy_bytes(&counted, shape, sizeof(counted));
	counted.kind = is_iret ? SHAPE_FAR : SHAPE_RETURN;
	engine_retire_branch(engine, &counted, stack[0],
			     is_iret ? stack[3] : cpu->gpr[SOFT_RSP] + 16);
	return SOFT_NO_OBSTACLE;
}

enum soft_obstacle engine_emulate(struct engine *engine, const struct shape *shape)
{
	switch (shape->kind) {
	case SHAPE_POPF:
		return emulate_popf(engine, shape);
	case SHAPE_XBEGIN:
		return emulate_xbegin(engine, shape);
	case SHAPE_FAR:
		return emulate_far_return(engine, shape);
	case SHAPE_TRAP:
		return SOFT_BREAKPOINT;
	case SHAPE_SYSCALL32:
		return SOFT_SYSTEM_CALL;
	case SHAPE_CUT_SHORT:
		return SOFT_UNREADABLE_CODE;
	default:
		return SOFT_UNKNOWN_INSTRUCTION;
	}
}
