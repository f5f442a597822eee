/*
 * The shapes of the everyday instructions that have a ModRM byte. With their choice of registers
 * they make up nine in ten of a program's shapes, and decoding one is quicker than looking it up.
 * Zydis stays the authority: a test compares the two on every prefix, opcode and ModRM byte.
 */
#include "shape.h"

#define OPERAND_SIZE_PREFIX 0x66u
#define TWO_BYTE_ESCAPE 0x0fu
#define MOD_REGISTER 3u
#define RM_SIB 4u
#define RM_NO_BASE 5u

enum use {
	NONE,
	READ = 1,
	WRITE = 2,
	UPDATE = READ | WRITE,
	ADDRESS = 4, /* of lea: it must be memory, and is not touched */
};

/* A width of 0 is the operand size: 2, 4 or 8 bytes by the prefixes. */
struct form {
	uint8_t groups; /* a bit for each value of the ModRM byte's reg field that it stands for */
	uint8_t rm, rm_bytes;
	uint8_t reg, reg_bytes;
	uint8_t immediate_bytes; /* a 4 becomes 2 with a 16-bit operand */
	uint8_t flags_read, flags_written;
};

#define FLAG_PF 0x04u
#define FLAG_ZF 0x40u
#define FLAG_SF 0x80u
#define ANY 0xffu
#define VECTOR_BYTES 16u
#define ESCAPED 0x100u

/* Bit 0 of the opcode widens the operands, and bit 1 swaps them. */
#define ROW(opcode, target, read, written)                                                         \
	[opcode] = { ANY, target, 1, READ, 1, 0, read, written },                                  \
	[(opcode) + 1] = { ANY, target, 0, READ, 0, 0, read, written },                            \
	[(opcode) + 2] = { ANY, READ, 1, target, 1, 0, read, written },                            \
	[(opcode) + 3] = { ANY, READ, 0, target, 0, 0, read, written }

/* cmovcc and setcc, for a condition and its opposite. */
#define CONDITION(code, read)                                                                      \
	[ESCAPED + 0x40 + (code)] = { ANY, READ, 0, WRITE, 0, 0, read, 0 },                        \
			  [ESCAPED + 0x41 + (code)] = { ANY, READ, 0, WRITE, 0, 0, read, 0 },      \
			  [ESCAPED + 0x90 + (code)] = { ANY, WRITE, 1, NONE, 0, 0, read, 0 },      \
			  [ESCAPED + 0x91 + (code)] = { ANY, WRITE, 1, NONE, 0, 0, read, 0 }

/* clang-format off */
static const struct form forms[2 * ESCAPED] = {
	ROW(0x00, UPDATE, 0, ALL_FLAGS),       /* add */
	ROW(0x08, UPDATE, 0, ALL_FLAGS),       /* or */
	ROW(0x10, UPDATE, FLAG_CF, ALL_FLAGS), /* adc */
	ROW(0x18, UPDATE, FLAG_CF, ALL_FLAGS), /* sbb */
	ROW(0x20, UPDATE, 0, ALL_FLAGS),       /* and */
	ROW(0x28, UPDATE, 0, ALL_FLAGS),       /* sub */
	ROW(0x30, UPDATE, 0, ALL_FLAGS),       /* xor */
	ROW(0x38, READ, 0, ALL_FLAGS),         /* cmp */
	/* The same eight with an immediate; form_of takes `rm` and the flags from above. */
	[0x80] = { ANY, NONE, 1, NONE, 0, 1, 0, ALL_FLAGS },
	[0x81] = { ANY, NONE, 0, NONE, 0, 4, 0, ALL_FLAGS },
	[0x83] = { ANY, NONE, 0, NONE, 0, 1, 0, ALL_FLAGS },
	[0x84] = { ANY, READ, 1, READ, 1, 0, 0, ALL_FLAGS },  /* test */
	[0x85] = { ANY, READ, 0, READ, 0, 0, 0, ALL_FLAGS },
	ROW(0x88, WRITE, 0, 0),                               /* mov */
	[0x8d] = { ANY, ADDRESS, 0, WRITE, 0, 0, 0, 0 },      /* lea */
	[0xc1] = { 0xf3, UPDATE, 0, NONE, 0, 1, 0, 0 },       /* shifts, but not rcl and rcr */
	[0xc6] = { 0x01, WRITE, 1, NONE, 0, 1, 0, 0 },        /* mov */
	[0xc7] = { 0x01, WRITE, 0, NONE, 0, 4, 0, 0 },
	[0xf6] = { 0x01, READ, 1, NONE, 0, 1, 0, ALL_FLAGS }, /* test */
	[0xf7] = { 0x01, READ, 0, NONE, 0, 4, 0, ALL_FLAGS },
	/* movups and movaps, or with the prefix movupd and movapd */
	[ESCAPED + 0x10] = { ANY, READ, VECTOR_BYTES, NONE, 0, 0, 0, 0 },
	[ESCAPED + 0x11] = { ANY, WRITE, VECTOR_BYTES, NONE, 0, 0, 0, 0 },
	[ESCAPED + 0x28] = { ANY, READ, VECTOR_BYTES, NONE, 0, 0, 0, 0 },
	[ESCAPED + 0x29] = { ANY, WRITE, VECTOR_BYTES, NONE, 0, 0, 0, 0 },
	CONDITION(0, FLAG_OF),
	CONDITION(2, FLAG_CF),
	CONDITION(4, FLAG_ZF),
	CONDITION(6, FLAG_CF | FLAG_ZF),
	CONDITION(8, FLAG_SF),
	CONDITION(10, FLAG_PF),
	CONDITION(12, FLAG_SF | FLAG_OF),
	CONDITION(14, FLAG_ZF | FLAG_SF | FLAG_OF),
	[ESCAPED + 0xaf] = { ANY, READ, 0, UPDATE, 0, 0, 0, 0 }, /* imul */
	[ESCAPED + 0xb6] = { ANY, READ, 1, WRITE, 0, 0, 0, 0 },  /* movzx */
	[ESCAPED + 0xb7] = { ANY, READ, 2, WRITE, 0, 0, 0, 0 },
	[ESCAPED + 0xbe] = { ANY, READ, 1, WRITE, 0, 0, 0, 0 },  /* movsx */
	[ESCAPED + 0xbf] = { ANY, READ, 2, WRITE, 0, 0, 0, 0 },
};
/* clang-format on */

static struct form form_of(uint32_t opcode, uint32_t group)
{
	struct form form = forms[opcode];
	const struct form *operation = &forms[form.rm ? opcode : group << 3];

	form.rm = operation->rm;
	form.flags_read = operation->flags_read;
	return form;
}

/* With no REX prefix, byte registers 4 to 7 are the second bytes of the first four. */
static uint32_t register_bit(uint32_t field, uint32_t rex, uint32_t extension, uint32_t bytes)
{
	return 1u << (bytes == 1 && !rex ? field & 3 : field | (rex & extension ? 8 : 0));
}

/* Gives the offset that follows the SIB byte and the displacement, if it has them. */
static uint32_t read_address(struct shape *shape, struct access *access, const uint8_t *bytes,
			     uint32_t rex)
{
	uint32_t at = shape->modrm_offset;
	uint32_t mod = bytes[at] >> 6;
	uint32_t base = bytes[at++] & 7;

	access->index = NO_REGISTER;
	shape->rip_relative = !mod && base == RM_NO_BASE;
	if (base == RM_SIB) {
		uint32_t index = (bytes[at] >> 3 & 7) | (rex & REX_X_BIT ? 8 : 0);

		if (index != SOFT_RSP) {
			access->index = (uint8_t)index;
			access->scale_shift = bytes[at] >> 6;
		}
		base = bytes[at++] & 7;
	}

	bool has_base = mod || base != RM_NO_BASE;
	access->base = has_base ? (uint8_t)(base | (rex & REX_B_BIT ? 8 : 0)) : NO_REGISTER;
	shape->displacement_bytes = mod == 1 ? 1 : mod || !has_base ? 4 : 0;
	shape->displacement_offset = shape->displacement_bytes ? (uint8_t)at : 0;
	access->displacement_scale = shape->displacement_bytes != 0;
	return at + shape->displacement_bytes;
}

static void add_access(struct shape *shape, const struct access *access, uint32_t use)
{
	shape->loads = (use & READ) != 0;
	shape->stores = (use & WRITE) != 0;
	shape->writes_data = shape->stores && access->base != SOFT_RSP;
	shape->accesses[shape->access_count++] = *access;
}

/* Gives the offset of the immediate, or else the length. */
static uint32_t read_operands(struct shape *shape, const struct form *form, const uint8_t *bytes,
			      uint32_t rex, uint16_t operand_bytes)
{
	uint32_t modrm = bytes[shape->modrm_offset];
	uint32_t used =
		form->reg ? register_bit(modrm >> 3 & 7, rex, REX_R_BIT, form->reg_bytes) : 0;
	uint32_t written = form->reg & WRITE ? used : 0;
	uint32_t end = shape->modrm_offset + 1u;

	if (modrm >> 6 != MOD_REGISTER) {
		struct access access = { .bytes = form->rm_bytes ? form->rm_bytes : operand_bytes };

		end = read_address(shape, &access, bytes, rex);
		if (form->rm != ADDRESS)
			add_access(shape, &access, form->rm);
	} else if (form->rm & WRITE && form->rm_bytes != VECTOR_BYTES) {
		written |= register_bit(modrm & 7, rex, REX_B_BIT, form->rm_bytes);
	}
	shape->registers_written = (uint16_t)written;
	shape->unused_register = shape->rip_relative ? shape_unused_register(used) : 0;
	return end;
}

bool shape_decode_common(struct shape *shape, const uint8_t *bytes, uint32_t available)
{
	bool is_narrow = bytes[0] == OPERAND_SIZE_PREFIX;
	uint32_t rex = bytes[is_narrow] >> 4 == 4 ? bytes[is_narrow] : 0;
	uint32_t at = is_narrow + (rex ? 1u : 0u);
	bool is_escaped = bytes[at] == TWO_BYTE_ESCAPE;
	uint8_t opcode = bytes[at + is_escaped];
	uint32_t modrm_offset = at + is_escaped + 1;
	uint32_t group = bytes[modrm_offset] >> 3 & 7;
	const struct form form = form_of(opcode + (is_escaped ? ESCAPED : 0), group);
	uint16_t operand_bytes = rex & REX_W_BIT ? 8 : is_narrow ? 2 : 4;

	if (!(form.groups >> group & 1) ||
	    (form.rm == ADDRESS && bytes[modrm_offset] >> 6 == MOD_REGISTER))
		return false;
	zero_bytes(shape, sizeof(*shape));
	shape->flags_read = form.flags_read;
	shape->flags_written = form.flags_written;
	shape->opcode = opcode;
	shape->rex_offset = rex ? (uint8_t)at : 0;
	shape->modrm_offset = (uint8_t)modrm_offset;
	shape->immediate_bytes =
		form.immediate_bytes == 4 && operand_bytes == 2 ? 2 : form.immediate_bytes;
	shape->loads_address = form.rm == ADDRESS && operand_bytes == 8;

	uint32_t immediate_offset = read_operands(shape, &form, bytes, rex, operand_bytes);

	shape->immediate_offset = shape->immediate_bytes ? (uint8_t)immediate_offset : 0;
	shape->length = (uint8_t)(immediate_offset + shape->immediate_bytes);
	return shape->length <= available;
}
