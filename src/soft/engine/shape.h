/*
 * What the translator needs to know about an instruction, short of its displacement and immediate.
 *
 * Those two are the only parts that vary much, so a program has few shapes. Everyday ones are
 * decoded afresh. Zydis is asked once for each of the others, and the answer is found again by the
 * instruction's leading bytes.
 */
#pragma once

#include "soft/soft.h"
#include "table.h"

#define MAX_INSTRUCTION_BYTES 15u
#define NO_REGISTER 0xffu
#define OPCODE_IRET 0xcfu

/* Of a REX prefix: a 64-bit operand, and the top bit of the register, the index and the base. */
#define REX_W_BIT 8u
#define REX_R_BIT 4u
#define REX_X_BIT 2u
#define REX_B_BIT 1u

enum shape_kind {
	SHAPE_PLAIN,
	SHAPE_REP,  /* a string instruction with a repeat prefix */
	SHAPE_JCC,  /* a branch on flags */
	SHAPE_LOOP, /* loop, loope, loopne, jrcxz: a branch with only an 8-bit form */
	SHAPE_JUMP,
	SHAPE_CALL,
	SHAPE_JUMP_INDIRECT,
	SHAPE_CALL_INDIRECT,
	SHAPE_RETURN,
	/* Translated code stops short of the kinds from here on, and the engine takes over. */
	SHAPE_SYSCALL,
	SHAPE_SYSCALL32, /* int 0x80 */
	SHAPE_POPF,
	SHAPE_XBEGIN,
	SHAPE_FAR,
	SHAPE_UNKNOWN,
	SHAPE_CUT_SHORT, /* it runs on into memory that cannot be read */
	SHAPE_CLAIMED,	 /* by engine_mode.claims */
	/* These are copied, unless the host asks to see them. */
	SHAPE_CPUID,
	SHAPE_TRAP,	  /* int3 and its kin, which raise a signal after they retire */
	SHAPE_CLOCK,	  /* rdtsc, rdtscp */
	SHAPE_RANDOM,	  /* rdrand, rdseed */
	SHAPE_PRIVILEGED, /* rdmsr, wrmsr, rdpmc, cli, sti, mov with a control register */
};

/* The arithmetic flags in one byte: OF is moved down to bit 1. */
#define FLAG_CF 0x01u
#define FLAG_OF 0x02u
#define ALL_FLAGS 0xd7u

enum shape_encoding {
	ENCODING_LEGACY, /* perhaps with REX */
	ENCODING_VEX2,
	ENCODING_VEX3, /* also XOP and EVEX, which keep the B bit in the same place */
};

enum access_segment {
	SEGMENT_FLAT,
	SEGMENT_FS,
	SEGMENT_GS
};

/* One memory operand: base + index * scale + displacement. */
struct access {
	uint8_t base;
	uint8_t index;
	uint8_t scale_shift;
	uint8_t segment;
	uint8_t displacement_scale; /* for the encoded displacement; 0 if it is another operand's */
	int8_t offset;		    /* a push writes below its base */
	uint16_t bytes;
};

struct shape {
	uint8_t length;
	uint8_t kind;
	uint8_t flags_read;
	uint8_t flags_written; /* always, whatever the operands */
	uint8_t loads;	       /* for SHAPE_REP, per element */
	uint8_t stores;
	uint8_t opcode;
	uint8_t encoding;
	uint8_t rex_offset; /* of the byte with the B bit, plus 1; 0 if there is none */
	uint8_t modrm_offset;
	uint8_t displacement_offset;
	uint8_t displacement_bytes;
	uint8_t immediate_offset;
	uint8_t immediate_bytes;
	uint8_t unused_register; /* if RIP-relative: one that can be a base with no SIB byte */
	uint8_t segment_prefix;	 /* FS or GS as a prefix byte, or 0 */
	bool rip_relative;
	bool address32;
	bool loads_address; /* lea with a 64-bit destination */
	bool writes_data;   /* it stores somewhere other than the stack */
	int8_t stack_shift; /* what a plain push, pop or call adds to RSP; else 0 */
	uint16_t registers_written;
	uint8_t access_count;
	struct access accesses[2];
};

#define MAX_SHAPES 65535u
/*
 * An everyday shape is not kept. Once it is translated, only its length, loads and stores matter,
 * and the first shapes of a cache are these outlines: one for each combination.
 */
#define OUTLINES ((MAX_INSTRUCTION_BYTES + 1) * 4)

static inline uint32_t shape_outline(const struct shape *shape)
{
	return shape->length * 4u + shape->loads * 2u + shape->stores;
}

/* Calls ordinary C code, and leaves the program's state as it was. See soft_call_preserving. */
typedef void library_caller(void (*function)(void *), void *argument);

struct shape_cache {
	struct table index;
	struct shape *shapes;
	uint32_t count;
	uint32_t capacity; /* at most MAX_SHAPES */
	library_caller *call_decoder;
};

/* Forgets all but the outlines. */
void shapes_empty(struct shape_cache *cache);
/*
 * `bytes` has 16 readable bytes, of which `available` are the program's. The caller has reserved
 * room for one more shape. Gives its index.
 */
uint32_t shape_find(struct shape_cache *cache, const uint8_t *bytes, uint32_t available);

/* Asks Zydis. Gives how many leading bytes decide the shape, or 0 if it must not be reused. */
uint32_t shape_decode(struct shape *shape, const uint8_t *bytes, uint32_t available);
/* False unless it is an everyday instruction, and all there. It reads 8 bytes. */
bool shape_decode_common(struct shape *shape, const uint8_t *bytes, uint32_t available);

/* How many elements a repeated string instruction has done, by RCX before and after. */
static inline uint64_t shape_elements(const struct shape *shape, uint64_t before, uint64_t after)
{
	return shape->address32 ? (uint32_t)(before - after) : before - after;
}

/* `used` has a bit for each register that the instruction names. */
static inline uint8_t shape_unused_register(uint32_t used)
{
	static const uint8_t candidates[] = { SOFT_RSI, SOFT_RDI, SOFT_RBX,
					      SOFT_RDX, SOFT_RCX, SOFT_RAX };

	for (uint32_t i = 0; i < ARRAY_COUNT(candidates); i++)
		if (!(used & 1u << candidates[i]))
			return candidates[i];
	return NO_REGISTER;
}

/* The signed field of 0, 1, 2, 4 or 8 bytes at `field`. */
static inline int64_t instruction_field(const uint8_t *field, uint32_t bytes)
{
	switch (bytes) {
	case 1:
		return (int8_t)field[0];
	case 2:
		return (int16_t)(field[0] | field[1] << 8);
	case 4:
		return load32(field);
	case 8:
		return (int64_t)load64(field);
	default:
		return 0;
	}
}
