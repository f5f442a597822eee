/*
 * The shapes of the everyday instructions that have a ModRM byte: nine in ten of all that a program
 * meets. Zydis takes many times as long, and needs the vector registers saved. It stays the
 * authority, and a test compares the two on every prefix, opcode and ModRM byte.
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
	uint8_t rm, rm_bytes;
	uint8_t reg, reg_bytes;
	uint8_t immediate_bytes; /* a 4 becomes 2 with a 16-bit operand */
	uint8_t flags_read, flags_written;
};

#define FLAG_PF 0x04u
#define FLAG_ZF 0x40u
#define FLAG_SF 0x80u
#define VECTOR_BYTES 16u

/* add, or, adc, sbb, and, sub, xor and cmp, in the order of their encodings. */
static struct form arithmetic(uint32_t operation, uint8_t bytes)
{
	return (struct form){ .rm = operation == 7 ? READ : UPDATE,
			      .rm_bytes = bytes,
			      .flags_read = operation == 2 || operation == 3 ? FLAG_CF : 0,
			      .flags_written = ALL_FLAGS };
}

/* In a row of these, bit 0 of the opcode widens the operands and bit 1 swaps them. */
static struct form with_register(struct form form, uint32_t opcode)
{
	form.reg = opcode & 2 ? form.rm : READ;
	form.rm = opcode & 2 ? READ : form.rm;
	form.reg_bytes = form.rm_bytes;
	return form;
}

static struct form with_immediate(struct form form, uint8_t bytes)
{
	form.immediate_bytes = bytes;
	return form;
}

/* `group` is the ModRM byte's reg field. A form with no use for `rm` is left to Zydis. */
static struct form one_byte_form(uint32_t opcode, uint32_t group)
{
	uint8_t bytes = opcode & 1 ? 0 : 1;
	uint8_t full_immediate = opcode & 1 ? 4 : 1;
	const struct form test = { .rm = READ, .rm_bytes = bytes, .flags_written = ALL_FLAGS };
	const struct form move = { .rm = WRITE, .rm_bytes = bytes };
	const struct form other = { .rm = NONE };

	if (opcode < 0x40 && !(opcode & 4))
		return with_register(arithmetic(opcode >> 3, bytes), opcode);
	switch (opcode) {
	case 0x80:
	case 0x81:
	case 0x83:
		return with_immediate(arithmetic(group, bytes), opcode == 0x81 ? 4 : 1);
	case 0x84:
	case 0x85:
		return with_register(test, opcode);
	case 0x88:
	case 0x89:
	case 0x8a:
	case 0x8b:
		return with_register(move, opcode);
	case 0x8d:
		return (struct form){ .rm = ADDRESS, .reg = WRITE };
	case 0xc1: /* rol, ror, shl, shr and sar; not the two that rotate through CF */
		return (group & 6) == 2 ? other : with_immediate((struct form){ .rm = UPDATE }, 1);
	case 0xc6:
	case 0xc7:
		return group ? other : with_immediate(move, full_immediate);
	case 0xf6:
	case 0xf7:
		return group ? other : with_immediate(test, full_immediate);
	default:
		return other;
	}
}

static struct form two_byte_form(uint32_t opcode)
{
	static const uint8_t flags_of_conditions[] = {
		FLAG_OF, FLAG_CF, FLAG_ZF,	     FLAG_CF | FLAG_ZF,
		FLAG_SF, FLAG_PF, FLAG_SF | FLAG_OF, FLAG_ZF | FLAG_SF | FLAG_OF,
	};
	uint8_t condition = flags_of_conditions[opcode >> 1 & 7];

	if (opcode >> 4 == 4) /* cmovcc */
		return (struct form){ .rm = READ, .reg = WRITE, .flags_read = condition };
	if (opcode >> 4 == 9) /* setcc */
		return (struct form){ .rm = WRITE, .rm_bytes = 1, .flags_read = condition };
	switch (opcode) {
	case 0x10: /* movups, movaps, and with the prefix movupd and movapd */
	case 0x11:
	case 0x28:
	case 0x29:
		return (struct form){ .rm = opcode & 1 ? WRITE : READ, .rm_bytes = VECTOR_BYTES };
	case 0xaf: /* imul */
		return (struct form){ .rm = READ, .reg = UPDATE };
	case 0xb6: /* movzx and movsx */
	case 0xb7:
	case 0xbe:
	case 0xbf:
		return (struct form){ .rm = READ, .rm_bytes = opcode & 1 ? 2 : 1, .reg = WRITE };
	default:
		return (struct form){ .rm = NONE };
	}
}

/* With no REX prefix, byte registers 4 to 7 are the second bytes of the first four. */
static uint32_t register_bit(uint32_t field, uint32_t rex, uint32_t extension, uint32_t bytes)
{
	return 1u << (bytes == 1 && !rex ? field & 3 : field | (rex & extension ? 8 : 0));
}

/* Reads the SIB byte too, if there is one. Gives the offset that follows. */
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
	return at;
}

static void add_access(struct shape *shape, const struct access *access, uint32_t use)
{
	shape->loads = (use & READ) != 0;
	shape->stores = (use & WRITE) != 0;
	shape->writes_data = shape->stores && access->base != SOFT_RSP;
	shape->accesses[shape->access_count++] = *access;
}

/* Gives the offset of the displacement or immediate, or else the length. */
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
		used |= access.base == NO_REGISTER ? 0 : 1u << access.base;
		if (form->rm != ADDRESS)
			add_access(shape, &access, form->rm);
	} else if (form->rm_bytes != VECTOR_BYTES) {
		uint32_t bit = register_bit(modrm & 7, rex, REX_B_BIT, form->rm_bytes);

		used |= bit;
		written |= form->rm & WRITE ? bit : 0;
	}
	shape->registers_written = (uint16_t)written;
	shape->unused_register = shape_unused_register(used);
	return end;
}

uint32_t shape_decode_common(struct shape *shape, const uint8_t *bytes, uint32_t available)
{
	bool is_narrow = bytes[0] == OPERAND_SIZE_PREFIX;
	uint32_t rex = bytes[is_narrow] >> 4 == 4 ? bytes[is_narrow] : 0;
	uint32_t at = is_narrow + (rex ? 1u : 0u);
	bool is_escaped = bytes[at] == TWO_BYTE_ESCAPE;
	uint8_t opcode = bytes[at + is_escaped];
	uint32_t modrm_offset = at + is_escaped + 1;
	const struct form form = is_escaped ? two_byte_form(opcode)
					    : one_byte_form(opcode, bytes[modrm_offset] >> 3 & 7);
	uint16_t operand_bytes = rex & REX_W_BIT ? 8 : is_narrow ? 2 : 4;

	if (!form.rm || (form.rm == ADDRESS && bytes[modrm_offset] >> 6 == MOD_REGISTER))
		return 0;
	*shape = (struct shape){
		.flags_read = form.flags_read,
		.flags_written = form.flags_written,
		.opcode = opcode,
		.rex_offset = rex ? (uint8_t)at : 0,
		.modrm_offset = (uint8_t)modrm_offset,
		.immediate_bytes =
			form.immediate_bytes == 4 && operand_bytes == 2 ? 2 : form.immediate_bytes,
		.loads_address = form.rm == ADDRESS && operand_bytes == 8,
	};

	uint32_t key_bytes = read_operands(shape, &form, bytes, rex, operand_bytes);
	uint32_t immediate_offset = key_bytes + shape->displacement_bytes;

	shape->immediate_offset = shape->immediate_bytes ? (uint8_t)immediate_offset : 0;
	shape->length = (uint8_t)(immediate_offset + shape->immediate_bytes);
	return shape->length <= available ? key_bytes : 0;
}
