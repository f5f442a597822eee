/* Turns what Zydis says about an instruction into a shape. No other file knows about Zydis. */
#include "shape.h"

#include <Zydis/Zydis.h>

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

#define REPEAT_PREFIXES (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

static uint8_t general_register(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	return (uint8_t)(whole - ZYDIS_REGISTER_RAX);
}

static bool is_string(const ZydisDecodedInstruction *instruction)
{
	return instruction->meta.category == ZYDIS_CATEGORY_STRINGOP ||
	       instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

/* Those that are not here are SHAPE_PLAIN, unless kind_of finds otherwise. */
static const uint8_t kinds[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[ZYDIS_MNEMONIC_JMP] = SHAPE_JUMP,	   [ZYDIS_MNEMONIC_CALL] = SHAPE_CALL,
	[ZYDIS_MNEMONIC_RET] = SHAPE_RETURN,	   [ZYDIS_MNEMONIC_LOOP] = SHAPE_LOOP,
	[ZYDIS_MNEMONIC_LOOPE] = SHAPE_LOOP,	   [ZYDIS_MNEMONIC_LOOPNE] = SHAPE_LOOP,
	[ZYDIS_MNEMONIC_JRCXZ] = SHAPE_LOOP,	   [ZYDIS_MNEMONIC_JECXZ] = SHAPE_LOOP,
	[ZYDIS_MNEMONIC_IRET] = SHAPE_FAR,	   [ZYDIS_MNEMONIC_IRETD] = SHAPE_FAR,
	[ZYDIS_MNEMONIC_IRETQ] = SHAPE_FAR,	   [ZYDIS_MNEMONIC_SYSENTER] = SHAPE_FAR,
	[ZYDIS_MNEMONIC_UIRET] = SHAPE_FAR,	   [ZYDIS_MNEMONIC_SYSCALL] = SHAPE_SYSCALL,
	[ZYDIS_MNEMONIC_INT] = SHAPE_TRAP,	   [ZYDIS_MNEMONIC_INT1] = SHAPE_TRAP,
	[ZYDIS_MNEMONIC_INT3] = SHAPE_TRAP,	   [ZYDIS_MNEMONIC_POPF] = SHAPE_POPF,
	[ZYDIS_MNEMONIC_POPFQ] = SHAPE_POPF,	   [ZYDIS_MNEMONIC_XBEGIN] = SHAPE_XBEGIN,
	[ZYDIS_MNEMONIC_CPUID] = SHAPE_CPUID,	   [ZYDIS_MNEMONIC_RDTSC] = SHAPE_CLOCK,
	[ZYDIS_MNEMONIC_RDTSCP] = SHAPE_CLOCK,	   [ZYDIS_MNEMONIC_RDRAND] = SHAPE_RANDOM,
	[ZYDIS_MNEMONIC_RDSEED] = SHAPE_RANDOM,	   [ZYDIS_MNEMONIC_RDMSR] = SHAPE_PRIVILEGED,
	[ZYDIS_MNEMONIC_WRMSR] = SHAPE_PRIVILEGED, [ZYDIS_MNEMONIC_RDPMC] = SHAPE_PRIVILEGED,
	[ZYDIS_MNEMONIC_CLI] = SHAPE_PRIVILEGED,   [ZYDIS_MNEMONIC_STI] = SHAPE_PRIVILEGED,
};

static enum shape_kind transfer_kind(const ZydisDecodedInstruction *instruction,
				     enum shape_kind kind)
{
	bool wide = instruction->attributes & ZYDIS_ATTRIB_HAS_REX && instruction->raw.rex.W;

	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return SHAPE_FAR;
	/* Intel and AMD disagree about a 16-bit branch. REX.W overrides the prefix on both. */
	for (uint32_t i = 0; i < instruction->raw.prefix_count; i++)
		if (instruction->raw.prefixes[i].value == 0x66 && !wide)
			return SHAPE_FAR;
	if (instruction->raw.imm[0].is_relative || kind == SHAPE_RETURN)
		return kind;
	return kind == SHAPE_CALL ? SHAPE_CALL_INDIRECT : SHAPE_JUMP_INDIRECT;
}

static enum shape_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->mnemonic;
	/* What is left with a relative target is the jcc family. */
	enum shape_kind kind = !kinds[mnemonic] && instruction->raw.imm[0].is_relative
				       ? SHAPE_JCC
				       : kinds[mnemonic];

	if (kind >= SHAPE_JCC && kind <= SHAPE_RETURN)
		return transfer_kind(instruction, kind);
	if (mnemonic == ZYDIS_MNEMONIC_INT && instruction->raw.imm[0].value.u == 0x80)
		return SHAPE_SYSCALL32;
	/* Its forms in the two-byte map are those with control and debug registers. */
	if (mnemonic == ZYDIS_MNEMONIC_MOV && instruction->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return SHAPE_PRIVILEGED;
	return is_string(instruction) && instruction->attributes & REPEAT_PREFIXES ? SHAPE_REP
										   : kind;
}

static uint8_t pack_flags(ZydisAccessedFlagsMask flags)
{
	return (uint8_t)((flags & ALL_FLAGS & ~FLAG_OF) | (flags & ZYDIS_CPUFLAG_OF ? FLAG_OF : 0));
}

/*
 * Only instructions on this list are trusted to replace flags. Shifts and repeated compares may
 * write nothing, and a flag that the manual leaves undefined often keeps its value.
 */
static uint8_t flags_always_written(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_ADC:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_SBB:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_XADD:
	case ZYDIS_MNEMONIC_CMPXCHG:
	case ZYDIS_MNEMONIC_POPCNT:
	case ZYDIS_MNEMONIC_COMISS:
	case ZYDIS_MNEMONIC_COMISD:
	case ZYDIS_MNEMONIC_UCOMISS:
	case ZYDIS_MNEMONIC_UCOMISD:
	case ZYDIS_MNEMONIC_VCOMISS:
	case ZYDIS_MNEMONIC_VCOMISD:
	case ZYDIS_MNEMONIC_VUCOMISS:
	case ZYDIS_MNEMONIC_VUCOMISD:
	case ZYDIS_MNEMONIC_PTEST:
	case ZYDIS_MNEMONIC_VPTEST:
	/* These four leave AF undefined, and every processor clears it. */
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_TEST:
		return ALL_FLAGS;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		return ALL_FLAGS & ~FLAG_CF;
	default:
		return 0;
	}
}

static void describe_flags(struct shape *shape, const ZydisDecodedInstruction *instruction)
{
	/* The kernel, a signal handler or the engine sees the flags at these. */
	bool leaves_program = shape->kind >= SHAPE_SYSCALL ||
			      instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
			      instruction->mnemonic == ZYDIS_MNEMONIC_HLT;

	if (leaves_program)
		shape->flags_read = ALL_FLAGS;
	else if (instruction->cpu_flags)
		shape->flags_read = pack_flags(instruction->cpu_flags->tested);
	shape->flags_written = flags_always_written(instruction->mnemonic);
}

/* Zydis calls the operand of these a read, but they move no data to the program. */
static bool only_names_an_address(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_MPX:
		return true;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static void describe_access(struct access *access, const ZydisDecodedInstruction *instruction,
			    const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	bool pushes = hidden && memory->base == ZYDIS_REGISTER_RSP &&
		      operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	access->base = general_register(memory->base);
	access->index = general_register(memory->index);
	access->scale_shift = memory->scale ? (uint8_t)__builtin_ctz(memory->scale) : 0;
	access->bytes = operand->size >= 8 ? operand->size / 8 : 1;
	access->offset = (int8_t)(pushes ? -access->bytes : 0);
	if (memory->segment == ZYDIS_REGISTER_FS)
		access->segment = SEGMENT_FS;
	else if (memory->segment == ZYDIS_REGISTER_GS)
		access->segment = SEGMENT_GS;
	/* EVEX scales an 8-bit displacement. That byte is part of the key, so a 0 does no harm. */
	if (!hidden && instruction->raw.disp.size)
		access->displacement_scale =
			instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
					instruction->raw.disp.value
				? (uint8_t)(memory->disp.value / instruction->raw.disp.value)
				: 1;
}

static void describe_memory(struct shape *shape, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;

	if (only_names_an_address(instruction))
		return;
	for (uint32_t i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_MIB)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			shape->loads++;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
			shape->stores++;
			shape->writes_data |= operand->mem.base != ZYDIS_REGISTER_RSP;
		}
		if (shape->access_count < ARRAY_COUNT(shape->accesses))
			describe_access(&shape->accesses[shape->access_count++], instruction,
					operand);
	}
	/* At nesting level L, enter copies L - 1 frame pointers and pushes the new one too. */
	uint8_t level = instruction->mnemonic == ZYDIS_MNEMONIC_ENTER
				? instruction->raw.imm[1].value.u % 32
				: 0;
	if (level) {
		shape->loads = level - 1;
		shape->stores = level + 1;
	}
}

static void describe_registers(struct shape *shape, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	uint32_t used = 0;
	bool names_rsp = false;

	for (uint32_t i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
		uint8_t reg = NO_REGISTER;

		if (is_register || operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			reg = general_register(is_register ? operand->reg.value
							   : operand->mem.base);
		if (reg == NO_REGISTER)
			continue;
		used |= 1u << reg;
		if (!is_register || !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		shape->registers_written |= (uint16_t)(1u << reg);
		names_rsp |=
			reg == SOFT_RSP && operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	}
	shape->unused_register = shape->rip_relative ? shape_unused_register(used) : 0;
	/* Zydis leaves the pointers out of some string instructions' operands. */
	if (is_string(instruction))
		shape->registers_written |= 1u << SOFT_RSI | 1u << SOFT_RDI | 1u << SOFT_RCX;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_PUSH || shape->kind == SHAPE_CALL)
		shape->stack_shift = (int8_t)(-instruction->operand_width / 8);
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_POP && !names_rsp)
		shape->stack_shift = (int8_t)(instruction->operand_width / 8);
}

static void describe_encoding(struct shape *shape, const ZydisDecodedInstruction *instruction)
{
	const struct ZydisDecodedInstructionRaw_ *raw = &instruction->raw;

	shape->encoding = ENCODING_VEX3;
	switch (instruction->encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		if (raw->vex.size == 2)
			shape->encoding = ENCODING_VEX2;
		else
			shape->rex_offset = raw->vex.offset + 2;
		break;
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		shape->rex_offset = raw->xop.offset + 2;
		break;
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		shape->rex_offset = raw->evex.offset + 2;
		break;
	default:
		shape->encoding = ENCODING_LEGACY;
		if (instruction->attributes & ZYDIS_ATTRIB_HAS_REX)
			shape->rex_offset = raw->rex.offset + 1;
	}
	shape->length = instruction->length;
	shape->opcode = instruction->opcode;
	shape->modrm_offset = raw->modrm.offset;
	shape->displacement_offset = raw->disp.offset;
	shape->displacement_bytes = raw->disp.size / 8;
	shape->immediate_offset = raw->imm[0].offset;
	shape->immediate_bytes = raw->imm[0].size / 8;
	shape->address32 = instruction->address_width == 32;
	shape->rip_relative = instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
			      raw->modrm.mod == 0 && raw->modrm.rm == 5 && raw->disp.size;
	shape->loads_address =
		instruction->mnemonic == ZYDIS_MNEMONIC_LEA && instruction->operand_width == 64;
	if (instruction->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		shape->segment_prefix = 0x64;
	else if (instruction->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS)
		shape->segment_prefix = 0x65;
}

static uint32_t key_bytes(const struct shape *shape, const ZydisDecodedInstruction *instruction)
{
	/* Here a later byte chooses the operation or its registers. */
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_ENTER ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_INT)
		return shape->length;
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
	    shape->displacement_bytes == 1)
		return shape->displacement_offset + 1u;
	if (shape->displacement_bytes)
		return shape->displacement_offset;
	return shape->immediate_bytes ? shape->immediate_offset : shape->length;
}

uint32_t shape_decode(struct shape *shape, const uint8_t *bytes, uint32_t available)
{
	ZydisDecoder decoder;
	struct decoded decoded;

	zero_bytes(shape, sizeof(*shape));
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZyanStatus status = ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded.instruction,
						   decoded.operands);
	/* MVEX and the mask branches exist only on Knights Corner; newer CPUs reuse the space. */
	if (ZYAN_FAILED(status) || decoded.instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
	    decoded.instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
	    decoded.instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNCV) {
		shape->kind = status == ZYDIS_STATUS_NO_MORE_DATA ? SHAPE_CUT_SHORT : SHAPE_UNKNOWN;
		shape->flags_read = ALL_FLAGS;
		/* So that a change to any of these bytes is noticed. */
		shape->length = (uint8_t)available;
		return 0;
	}

	shape->kind = (uint8_t)kind_of(&decoded.instruction);
	describe_encoding(shape, &decoded.instruction);
	describe_flags(shape, &decoded.instruction);
	describe_memory(shape, &decoded);
	describe_registers(shape, &decoded);
	return key_bytes(shape, &decoded.instruction);
}
