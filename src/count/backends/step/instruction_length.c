#include "instruction_length.h"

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
	uint8_t modrm = reader_take(reader);
	uint32_t mode = modrm >> 6;
	uint32_t base = modrm & 7;
	bool is_16_bit = !reader->is_64_bit && reader->has_other_address;

	if (modrm >= MODRM_REGISTER)
		return skip(reader, immediate_bytes);
	if (!is_16_bit && base == 4)
		base = reader_take(reader) & 7;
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

	uint8_t opcode = reader_take(reader);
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

bool reader_skip_operands(struct reader *reader, uint8_t opcode)
{
	uint32_t operand_bytes = reader->has_short_operand && !reader->has_rex_w ? 2 : 4;

	switch (opcode) {
	case 0x00 ... 0x0e:
	case 0x10 ... 0x3f:
		return skip_arithmetic(reader, opcode & 7, operand_bytes);
	case 0x0f:
		return skip_in_map_0f(reader, reader_take(reader));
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
