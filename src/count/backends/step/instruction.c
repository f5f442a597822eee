/* Zydis would tell all this, but the libraries that step are built without it. */
#include "instruction.h"

#define FLAG_CARRY 0x001u
#define FLAG_PARITY 0x004u
#define FLAG_ZERO 0x040u
#define FLAG_SIGN 0x080u
#define FLAG_OVERFLOW 0x800u

#define OPCODE_JCC 0x70u
#define OPCODE_LOOPNE 0xe0u
#define OPCODE_LOOPE 0xe1u
#define OPCODE_JRCXZ 0xe3u
#define VECTOR_LINUX 0x80u
#define VECTOR_WINDOWS 0x2eu
#define SEGMENT_SS 2u
#define MODRM_REGISTER 0xc0u

/* The opcode maps that VEX, EVEX and XOP name. */
enum map {
	MAP_0F = 1,
	MAP_0F38 = 2,
	MAP_0F3A = 3,
	MAP_HALF_FLOATS = 5,
	MAP_MORE_HALF_FLOATS = 6,
	MAP_XOP_WITH_BYTE = 8,
	MAP_XOP = 9,
	MAP_XOP_WITH_DWORD = 10,
};

struct reader {
	const uint8_t *code;
	uint32_t available;
	uint32_t position; /* it may pass `available` */
	bool is_64_bit;
	bool has_rep, has_short_operand, has_other_address, has_rex_w;
	struct instruction instruction;
};

static uint8_t take(struct reader *reader)
{
	return reader->position++ < reader->available ? reader->code[reader->position - 1] : 0;
}

static uint8_t peek(const struct reader *reader)
{
	return reader->position < reader->available ? reader->code[reader->position] : 0;
}

static bool skip(struct reader *reader, uint32_t bytes)
{
	reader->position += bytes;
	return true;
}

/* The ModRM byte, with its SIB and displacement, and then an immediate. */
static bool skip_modrm(struct reader *reader, uint32_t immediate_bytes)
{
	uint8_t modrm = take(reader);
	uint32_t mode = modrm >> 6;
	uint32_t base = modrm & 7;
	bool is_16_bit = !reader->is_64_bit && reader->has_other_address;

	if (modrm >= MODRM_REGISTER)
		return skip(reader, immediate_bytes);
	if (!is_16_bit && base == 4)
		base = take(reader) & 7;
	if (mode == 2 || (mode == 0 && base == (is_16_bit ? 6 : 5)))
		return skip(reader, (is_16_bit ? 2 : 4) + immediate_bytes);
	return skip(reader, mode + immediate_bytes);
}

static bool skip_in_map_0f(struct reader *reader, uint8_t opcode)
{
	switch (opcode) {
	case 0x05 ... 0x09:
	case 0x0e:
	case 0x30 ... 0x37:
	case 0x77:
	case 0xa0 ... 0xa2:
	case 0xa8 ... 0xaa:
	case 0xc8 ... 0xcf:
		return true;
	case 0x20 ... 0x23: /* control and debug registers, whatever the ModRM byte's mode */
		return skip(reader, 1);
	case 0x38:
	case 0x3a:
		return skip(reader, 1) && skip_modrm(reader, opcode == 0x3a);
	case 0x0f:
	case 0x70 ... 0x73:
	case 0xa4:
	case 0xac:
	case 0xba:
	case 0xc2:
	case 0xc4 ... 0xc6:
		return skip_modrm(reader, 1);
	case 0x78: /* extrq and insertq; or with no prefix, vmread */
		return skip_modrm(reader, reader->has_short_operand || reader->has_rep ? 2 : 0);
	default:
		return skip_modrm(reader, 0);
	}
}

static bool skip_in_map(struct reader *reader, uint32_t map, uint32_t prefix_bytes)
{
	skip(reader, prefix_bytes);

	uint8_t opcode = take(reader);
	switch (map) {
	case MAP_0F:
		return skip_in_map_0f(reader, opcode);
	case MAP_0F38:
	case MAP_HALF_FLOATS:
	case MAP_MORE_HALF_FLOATS:
	case MAP_XOP:
		return skip_modrm(reader, 0);
	case MAP_0F3A:
	case MAP_XOP_WITH_BYTE:
		return skip_modrm(reader, 1);
	case MAP_XOP_WITH_DWORD:
		return skip_modrm(reader, 4);
	default:
		return false;
	}
}

/* In 32-bit code these are bound, les and lds, unless what follows would name a register. */
static bool skip_vector_prefixed(struct reader *reader, uint8_t opcode)
{
	uint8_t next = peek(reader);

	if (!reader->is_64_bit && next < MODRM_REGISTER)
		return skip_modrm(reader, 0);
	if (opcode == 0x62)
		return skip_in_map(reader, next & 7, 3);
	return opcode == 0xc4 ? skip_in_map(reader, next & 0x1f, 2)
			      : skip_in_map(reader, MAP_0F, 1);
}

/* add, or, adc, sbb, and, sub, xor and cmp, with the one-byte instructions between them. */
static bool skip_arithmetic(struct reader *reader, uint32_t form, uint32_t operand_bytes)
{
	if (form < 4)
		return skip_modrm(reader, 0);
	return form > 5 || skip(reader, form == 4 ? 1 : operand_bytes);
}

/*
 * Moves from the first opcode byte of a non-branch to its end, since a stop anywhere else shows
 * that a handler has moved the thread. False if the encoding is unknown.
 */
static bool skip_operands(struct reader *reader, uint8_t opcode)
{
	uint32_t operand_bytes = reader->has_short_operand && !reader->has_rex_w ? 2 : 4;

	switch (opcode) {
	case 0x00 ... 0x0e:
	case 0x10 ... 0x3f:
		return skip_arithmetic(reader, opcode & 7, operand_bytes);
	case 0x0f:
		return skip_in_map_0f(reader, take(reader));
	case 0x62:
	case 0xc4:
	case 0xc5:
		return skip_vector_prefixed(reader, opcode);
	case 0x8f: /* XOP, or pop */
		return (peek(reader) & 0x1f) >= MAP_XOP_WITH_BYTE
			       ? skip_in_map(reader, peek(reader) & 0x1f, 2)
			       : skip_modrm(reader, 0);
	case 0x63:
	case 0x84 ... 0x8e:
	case 0xd0 ... 0xd3:
	case 0xd8 ... 0xdf:
	case 0xfe ... 0xff:
		return skip_modrm(reader, 0);
	case 0x6b:
	case 0x80:
	case 0x82 ... 0x83:
	case 0xc0 ... 0xc1:
	case 0xc6:
		return skip_modrm(reader, 1);
	case 0x69:
	case 0x81:
	case 0xc7:
		return skip_modrm(reader, operand_bytes);
	case 0xf6 ... 0xf7: /* of this group, only test has an immediate */
		if (peek(reader) & 0x30)
			return skip_modrm(reader, 0);
		return skip_modrm(reader, opcode & 1 ? operand_bytes : 1);
	case 0x6a:
	case 0xa8:
	case 0xb0 ... 0xb7:
	case 0xd4:
	case 0xe4 ... 0xe7:
		return skip(reader, 1);
	case 0xd5: /* aad, or in 64-bit code APX's REX2 prefix */
		return !reader->is_64_bit && skip(reader, 1);
	case 0x68:
	case 0xa9:
		return skip(reader, operand_bytes);
	case 0xa0 ... 0xa3: /* mov with a whole address */
		return skip(reader, (reader->is_64_bit ? 8u : 4u) >> reader->has_other_address);
	case 0xb8 ... 0xbf:
		return skip(reader, reader->has_rex_w ? 8 : operand_bytes);
	case 0xc8: /* enter */
		return skip(reader, 3);
	default:
		return true;
	}
}

static bool is_other_prefix(uint8_t byte)
{
	return byte == 0xf0 || byte == 0x64 || byte == 0x65 || (byte & 0xe7) == 0x26;
}

static uint8_t take_opcode(struct reader *reader)
{
	for (;;) {
		uint8_t byte = take(reader);
		bool is_rex = reader->is_64_bit && (byte & 0xf0) == 0x40;

		if (byte == 0xf2 || byte == 0xf3)
			reader->has_rep = true;
		else if (byte == 0x66)
			reader->has_short_operand = true;
		else if (byte == 0x67)
			reader->has_other_address = true;
		else if (!is_rex && !is_other_prefix(byte))
			return byte;
		reader->has_rex_w = is_rex && byte & 8;
	}
}

static enum instruction_kind ending_here(struct reader *reader, enum instruction_kind kind)
{
	reader->instruction.end = reader->instruction.address + reader->position;
	return kind;
}

/* REX.W overrides the prefix, as in the padded call of __tls_get_addr. */
static enum instruction_kind near_branch(const struct reader *reader, enum instruction_kind kind)
{
	return reader->has_short_operand && !reader->has_rex_w ? INSTRUCTION_FAR : kind;
}

static enum instruction_kind direct_branch(struct reader *reader, enum instruction_kind kind,
					   uint32_t distance_bytes)
{
	uint32_t bits = 0;

	for (uint32_t i = 0; i < distance_bytes; i++)
		bits |= (uint32_t)take(reader) << 8 * i;
	ending_here(reader, kind);

	intptr_t distance = distance_bytes == 1 ? (int8_t)bits : (int32_t)bits;
	reader->instruction.target = reader->instruction.end + (uintptr_t)distance;
	return near_branch(reader, kind);
}

static enum instruction_kind conditional(struct reader *reader, uint8_t opcode,
					 uint32_t distance_bytes)
{
	reader->instruction.opcode = opcode;
	reader->instruction.count_bytes =
		(reader->is_64_bit ? 8u : 4u) >> reader->has_other_address;
	return direct_branch(reader, INSTRUCTION_CONDITIONAL, distance_bytes);
}

/* The 32-bit vDSO has an int 0x80 after its fast call, and the kernel returns past that. */
static enum instruction_kind fast_system_call(struct reader *reader)
{
	const uint8_t *next = reader->code + reader->position;

	if (!reader->is_64_bit && reader->position + 2 <= reader->available && next[0] == 0xcd &&
	    next[1] == VECTOR_LINUX)
		reader->position += 2;
	return ending_here(reader, INSTRUCTION_SYSTEM_CALL);
}

static enum instruction_kind classify_escaped(struct reader *reader)
{
	uint8_t opcode = take(reader);

	if ((opcode & 0xf0) == 0x80)
		return conditional(reader, OPCODE_JCC | (opcode & 0x0f), 4);
	if (opcode == 0x05 || opcode == 0x34)
		return fast_system_call(reader);
	if (opcode == 0x0b)
		return ending_here(reader, INSTRUCTION_UNDEFINED);
	if (opcode == 0x1e && reader->has_rep && (take(reader) & 0xfe) == 0xfa)
		return ending_here(reader, INSTRUCTION_PADDING);
	return INSTRUCTION_PLAIN;
}

static enum instruction_kind classify_group_5(struct reader *reader)
{
	switch (take(reader) >> 3 & 7) {
	case 2:
		return near_branch(reader, INSTRUCTION_CALL);
	case 4:
		return near_branch(reader, INSTRUCTION_JUMP);
	case 3:
	case 5:
		return INSTRUCTION_FAR;
	default:
		return INSTRUCTION_PLAIN;
	}
}

/* SS loaded from memory has a length that is not worked out, and goes with a far stack switch. */
static enum instruction_kind classify_segment_load(struct reader *reader)
{
	uint8_t modrm = take(reader);

	if ((modrm >> 3 & 7) != SEGMENT_SS)
		return INSTRUCTION_PLAIN;
	return modrm >= MODRM_REGISTER ? ending_here(reader, INSTRUCTION_LOAD_SS) : INSTRUCTION_FAR;
}

static enum instruction_kind classify_interrupt(struct reader *reader)
{
	uint8_t vector = take(reader);

	return vector == VECTOR_LINUX || vector == VECTOR_WINDOWS
		       ? ending_here(reader, INSTRUCTION_SYSTEM_CALL)
		       : INSTRUCTION_BREAKPOINT;
}

static enum instruction_kind classify(struct reader *reader, uint8_t opcode)
{
	switch (opcode) {
	case 0x0f:
		return classify_escaped(reader);
	case 0x17: /* pop ss */
		return ending_here(reader, INSTRUCTION_LOAD_SS);
	case 0x6c ... 0x6f: /* ins, outs */
	case 0xa4 ... 0xa7: /* movs, cmps */
	case 0xaa ... 0xaf: /* stos, lods, scas */
		return reader->has_rep ? ending_here(reader, INSTRUCTION_REPEATED)
				       : INSTRUCTION_PLAIN;
	case OPCODE_JCC ... OPCODE_JCC + 0x0f:
	case OPCODE_LOOPNE ... OPCODE_JRCXZ:
		return conditional(reader, opcode, 1);
	case 0x8e:
		return classify_segment_load(reader);
	case 0x9c:
		return ending_here(reader, INSTRUCTION_PUSH_FLAGS);
	case 0x9d:
		return ending_here(reader, INSTRUCTION_POP_FLAGS);
	case 0xc2:
	case 0xc3:
		return near_branch(reader, INSTRUCTION_RETURN);
	case 0xc7:
		return take(reader) == 0xf8 ? INSTRUCTION_TRANSFER : INSTRUCTION_PLAIN;
	case 0xcc:
	case 0xf1:
		return INSTRUCTION_BREAKPOINT;
	case 0xcd:
		return classify_interrupt(reader);
	case 0xcf: /* 64-bit Windows ends an unwind with iretq */
		return reader->has_rex_w ? INSTRUCTION_TRANSFER : INSTRUCTION_FAR;
	case 0x9a:
	case 0xca:
	case 0xcb:
	case 0xea:
		return INSTRUCTION_FAR;
	case 0xe8:
		return direct_branch(reader, INSTRUCTION_CALL, 4);
	case 0xe9:
		return direct_branch(reader, INSTRUCTION_JUMP, 4);
	case 0xeb:
		return direct_branch(reader, INSTRUCTION_JUMP, 1);
	case 0xff:
		return classify_group_5(reader);
	default:
		return INSTRUCTION_PLAIN;
	}
}

struct instruction instruction_decode(const uint8_t *code, uint32_t available, uintptr_t address,
				      bool is_64_bit)
{
	struct reader reader = { .code = code,
				 .available = available,
				 .is_64_bit = is_64_bit,
				 .instruction.address = address };

	uint8_t opcode = take_opcode(&reader);
	uint32_t after_opcode = reader.position;

	reader.instruction.kind = classify(&reader, opcode);
	if (reader.instruction.kind == INSTRUCTION_PLAIN && reader.position <= available) {
		reader.position = after_opcode;
		if (skip_operands(&reader, opcode))
			ending_here(&reader, INSTRUCTION_PLAIN);
	}
	if (reader.position > available && reader.instruction.kind != INSTRUCTION_FAR)
		reader.instruction.kind = INSTRUCTION_CUT_SHORT;
	return reader.instruction;
}

static bool condition_holds(uint32_t condition, uint32_t flags)
{
	static const uint16_t any_of[8] = {
		FLAG_OVERFLOW, FLAG_CARRY,  FLAG_ZERO, FLAG_CARRY | FLAG_ZERO,
		FLAG_SIGN,     FLAG_PARITY, 0,	       FLAG_ZERO
	};
	bool is_signed = condition >= 12;
	bool is_less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);

	return (flags & any_of[condition / 2] || (is_signed && is_less)) != (condition & 1);
}

/* The address cannot tell, since a branch may lead to the next instruction. */
bool instruction_was_taken(const struct instruction *branch, uint32_t flags, uint64_t count)
{
	bool is_counted_out = !(count << (64 - 8 * branch->count_bytes));

	switch (branch->opcode) {
	case OPCODE_JCC ... OPCODE_JCC + 0x0f:
		return condition_holds(branch->opcode & 0x0fu, flags);
	case OPCODE_JRCXZ:
		return is_counted_out;
	case OPCODE_LOOPNE:
		return !is_counted_out && !(flags & FLAG_ZERO);
	case OPCODE_LOOPE:
		return !is_counted_out && flags & FLAG_ZERO;
	default:
		return !is_counted_out;
	}
}

bool instruction_drops_arguments(const uint8_t *code, uint32_t available)
{
	if (available >= 1 && code[0] >= 0x58 && code[0] <= 0x5f) /* pop */
		return true;
	if (available < 3)
		return false;
	if (code[0] == 0x83 && code[1] == 0xc4) /* add esp, n */
		return code[2] < 0x80;
	if (code[0] == 0x81 && code[1] == 0xc4)
		return available >= 6 && code[5] < 0x80;
	/* lea esp, [esp + n] */
	return available >= 4 && code[0] == 0x8d && code[1] == 0x64 && code[2] == 0x24 &&
	       code[3] < 0x80;
}
