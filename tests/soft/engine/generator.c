#include "generator.h"

#include <string.h>

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI
};

enum operand {
	RIP_RELATIVE,
	RED_ZONE,
	BASED,
	REGISTER
};

#define REX_W 0x48
#define ARITHMETIC_FLAGS 0x8d5u
#define MAX_NESTING 3u
#define FIELD(name) (CODE_BYTES + (uint32_t)offsetof(struct machine, name))

/* What the reg field of an instruction's ModRM holds, unless it is an opcode extension, 0 to 7. */
#define GENERAL 8
#define VECTOR 9

#define MEMORY_ONLY 1u
#define ANY_CONDITION 2u
#define VEX 4u
#define USES_VVVV 8u
#define EVEX 16u
#define BROADCASTS 32u

/* An instruction with a ModRM, and what it does to that operand when it is in memory. */
struct form {
	uint8_t prefix;
	uint8_t map; /* 0, or 1 for 0f, 2 for 0f 38, or 3 for 0f 3a */
	uint8_t opcode;
	uint8_t reg;
	uint8_t immediate_bytes;
	struct accesses accesses;
	uint8_t traits;
};

static const struct form forms[] = {
	{ 0, 0, 0x01, GENERAL, 0, { 1, 1 }, 0 },		  /* add */
	{ 0x66, 0, 0x03, GENERAL, 0, { 1, 0 }, 0 },		  /* add, 16 bits */
	{ 0, 0, 0x11, GENERAL, 0, { 1, 1 }, 0 },		  /* adc */
	{ 0, 0, 0x1b, GENERAL, 0, { 1, 0 }, 0 },		  /* sbb */
	{ 0, 0, 0x23, GENERAL, 0, { 1, 0 }, 0 },		  /* and */
	{ 0, 0, 0x2b, GENERAL, 0, { 1, 0 }, 0 },		  /* sub */
	{ 0, 0, 0x31, GENERAL, 0, { 1, 1 }, 0 },		  /* xor */
	{ 0, 0, 0x39, GENERAL, 0, { 1, 0 }, 0 },		  /* cmp */
	{ 0, 0, 0x85, GENERAL, 0, { 1, 0 }, 0 },		  /* test */
	{ 0, 0, 0x87, GENERAL, 0, { 1, 1 }, 0 },		  /* xchg */
	{ 0, 0, 0x88, GENERAL, 0, { 0, 1 }, 0 },		  /* mov, 8 bits */
	{ 0, 0, 0x8a, GENERAL, 0, { 1, 0 }, 0 },		  /* mov, 8 bits */
	{ 0, 0, 0x89, GENERAL, 0, { 0, 1 }, 0 },		  /* mov */
	{ 0, 0, 0x8b, GENERAL, 0, { 1, 0 }, 0 },		  /* mov */
	{ 0, 0, 0x8d, GENERAL, 0, { 0, 0 }, MEMORY_ONLY },	  /* lea */
	{ 0, 0, 0x6b, GENERAL, 1, { 1, 0 }, 0 },		  /* imul */
	{ 0, 0, 0x81, 1, 4, { 1, 1 }, 0 },			  /* or */
	{ 0, 0, 0x83, 7, 1, { 1, 0 }, 0 },			  /* cmp */
	{ 0, 0, 0xc7, 0, 4, { 0, 1 }, 0 },			  /* mov */
	{ 0, 0, 0xc1, 4, 1, { 1, 1 }, 0 },			  /* shl */
	{ 0, 0, 0xd1, 2, 0, { 1, 1 }, 0 },			  /* rcl by 1 */
	{ 0, 0, 0xd3, 0, 0, { 1, 1 }, 0 },			  /* rol by cl */
	{ 0, 0, 0xd3, 5, 0, { 1, 1 }, 0 },			  /* shr by cl */
	{ 0, 0, 0xf7, 2, 0, { 1, 1 }, 0 },			  /* not */
	{ 0, 0, 0xf7, 3, 0, { 1, 1 }, 0 },			  /* neg */
	{ 0, 0, 0xf7, 4, 0, { 1, 0 }, 0 },			  /* mul */
	{ 0, 0, 0xff, 0, 0, { 1, 1 }, 0 },			  /* inc */
	{ 0, 0, 0xff, 1, 0, { 1, 1 }, 0 },			  /* dec */
	{ 0, 1, 0x18, 1, 0, { 0, 0 }, MEMORY_ONLY },		  /* prefetcht0 */
	{ 0, 1, 0x1f, 0, 0, { 0, 0 }, 0 },			  /* nop */
	{ 0, 1, 0x40, GENERAL, 0, { 1, 0 }, ANY_CONDITION },	  /* cmovcc */
	{ 0, 1, 0x90, 0, 0, { 0, 1 }, ANY_CONDITION },		  /* setcc */
	{ 0, 1, 0xa5, GENERAL, 0, { 1, 1 }, 0 },		  /* shld by cl */
	{ 0, 1, 0xb1, GENERAL, 0, { 1, 1 }, 0 },		  /* cmpxchg */
	{ 0, 1, 0xb6, GENERAL, 0, { 1, 0 }, 0 },		  /* movzx */
	{ 0, 1, 0xba, 4, 1, { 1, 0 }, 0 },			  /* bt */
	{ 0xf0, 1, 0xc1, GENERAL, 0, { 1, 1 }, MEMORY_ONLY },	  /* lock xadd */
	{ 0xf3, 1, 0x6f, VECTOR, 0, { 1, 0 }, 0 },		  /* movdqu */
	{ 0xf3, 1, 0x7f, VECTOR, 0, { 0, 1 }, 0 },		  /* movdqu */
	{ 0x66, 1, 0x7e, VECTOR, 0, { 0, 1 }, 0 },		  /* movd */
	{ 0x66, 1, 0xfe, VECTOR, 0, { 1, 0 }, VEX | USES_VVVV },  /* vpaddd */
	{ 0x66, 1, 0x70, VECTOR, 1, { 1, 0 }, VEX },		  /* vpshufd */
	{ 0xf3, 1, 0x7f, VECTOR, 0, { 0, 1 }, VEX },		  /* vmovdqu */
	{ 0x66, 2, 0x17, VECTOR, 0, { 1, 0 }, VEX },		  /* vptest */
	{ 0, 2, 0xf2, GENERAL, 0, { 1, 0 }, VEX | USES_VVVV },	  /* andn */
	{ 0xf2, 2, 0xf6, GENERAL, 0, { 1, 0 }, VEX | USES_VVVV }, /* mulx */
	{ 0x66, 2, 0xf7, GENERAL, 0, { 1, 0 }, VEX | USES_VVVV }, /* shlx */
};

static const struct form evex_forms[] = {
	{ 0x66, 1, 0xfe, VECTOR, 0, { 1, 0 }, EVEX | USES_VVVV | BROADCASTS }, /* vpaddd */
	{ 0x66, 3, 0x25, VECTOR, 1, { 1, 0 }, EVEX | USES_VVVV | BROADCASTS }, /* vpternlogd */
	{ 0x66, 2, 0x36, VECTOR, 0, { 1, 0 }, EVEX | USES_VVVV | BROADCASTS }, /* vpermd */
	{ 0xf3, 1, 0x6f, VECTOR, 0, { 1, 0 }, EVEX },			       /* vmovdqu32 */
	{ 0xf3, 1, 0x7f, VECTOR, 0, { 0, 1 }, EVEX },			       /* vmovdqu32 */
};

static struct program *out;
static uint64_t seed;
static bool has_vex, has_evex;

#define BYTES(...)                                                                                 \
	put_bytes((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
/* Begins an instruction that does that many loads and stores. */
#define OP(loads, stores, ...) (note((struct accesses){ loads, stores }), BYTES(__VA_ARGS__))

static uint8_t choose(uint32_t limit)
{
	return (uint8_t)random_below(&seed, limit);
}

/* Any but RSP. */
static uint8_t pick_register(void)
{
	uint8_t number = choose(15);

	return number == RSP ? 15 : number;
}

static uint32_t pick_scratch(void)
{
	return FIELD(scratch) + 256 + 8 * (uint32_t)choose(64);
}

static void note(struct accesses accesses)
{
	out->accesses[out->length] = accesses;
}

static void put_bytes(const uint8_t *bytes, size_t count)
{
	assert_true(out->length + count < CODE_BYTES);
	memcpy(out->code + out->length, bytes, count);
	out->length += (uint32_t)count;
}

/* Gives the offset just after it. */
static uint32_t put_relative(uint32_t target, uint32_t bytes_after)
{
	uint32_t distance = target - (out->length + 4 + bytes_after);

	put_bytes((const uint8_t *)&distance, 4);
	return out->length;
}

/* Points a displacement that put_relative left at the next instruction. */
static void land(uint32_t after)
{
	uint32_t distance = out->length - after;

	memcpy(out->code + after - 4, &distance, 4);
}

static uint8_t modrm(int mod, int reg, int rm)
{
	return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static uint8_t rex(bool is_wide, int reg, int rm)
{
	return (uint8_t)(0x40 | is_wide << 3 | reg / 8 << 2 | rm / 8);
}

/* OPCODE reg, [rip + target] */
static uint32_t put_rip_op(uint8_t opcode, uint8_t reg, uint32_t target)
{
	OP(opcode == 0x8b, opcode == 0x89, rex(true, reg, 0), opcode, modrm(0, reg, RBP));
	return put_relative(target, 0);
}

static uint32_t put_address(uint8_t reg, uint32_t target)
{
	return put_rip_op(0x8d, reg, target);
}

static void put_push(uint8_t reg)
{
	OP(0, 1, rex(false, 0, reg), (uint8_t)(0x50 + reg % 8));
}

static void put_pop(uint8_t reg)
{
	OP(1, 0, rex(false, 0, reg), (uint8_t)(0x58 + reg % 8));
}

static uint32_t put_jump(uint32_t target)
{
	OP(0, 0, 0xe9);
	return put_relative(target, 0);
}

static int packed_prefix(const struct form *form)
{
	return form->prefix == 0x66 ? 1 : form->prefix == 0xf3 ? 2 : form->prefix ? 3 : 0;
}

/* On 32 or 64 bytes, under any mask. The fifth bit of each register's number is drawn here. */
static void put_evex(const struct form *form, uint8_t reg, uint8_t rm, enum operand operand)
{
	int vvvv = form->traits & USES_VVVV ? choose(32) : 0;
	int not_x = operand == REGISTER || operand == RIP_RELATIVE ? choose(2) : 1;
	int broadcasts = form->traits & BROADCASTS && operand != REGISTER && choose(2);
	int length = 1 + choose(2);

	BYTES(0x62,
	      (uint8_t)((reg < 8) << 7 | not_x << 6 | (rm < 8) << 5 | choose(2) << 4 | form->map));
	BYTES((uint8_t)((15 - vvvv % 16) << 3 | 4 | packed_prefix(form)));
	BYTES((uint8_t)(length << 5 | broadcasts << 4 | (vvvv < 16) << 3 | choose(8)));
}

static void put_vex(const struct form *form, uint8_t reg, uint8_t rm)
{
	int vvvv = form->traits & USES_VVVV ? pick_register() : 0;
	int is_long = form->reg == VECTOR && choose(2);
	int is_wide = form->reg == GENERAL && choose(2);
	int tail = (15 - vvvv) << 3 | is_long << 2 | packed_prefix(form);

	if (form->map == 1 && rm < 8 && choose(2))
		BYTES(0xc5, (uint8_t)((reg < 8) << 7 | tail));
	else
		BYTES(0xc4, (uint8_t)((reg < 8) << 7 | 0x40 | (rm < 8) << 5 | form->map),
		      (uint8_t)(is_wide << 7 | tail));
}

static void put_opcode(const struct form *form, uint8_t reg, uint8_t rm, enum operand operand)
{
	uint8_t extension = rex(choose(2), reg, rm);

	if (form->traits & EVEX) {
		put_evex(form, reg, rm, operand);
	} else if (form->traits & VEX) {
		put_vex(form, reg, rm);
	} else {
		if (form->prefix)
			BYTES(form->prefix);
		/* Without it, byte registers 5 to 7 are CH, DH and BH. */
		if (extension != 0x40 || choose(2))
			BYTES(extension);
		if (form->map)
			BYTES(0x0f);
	}
	BYTES((uint8_t)(form->opcode + (form->traits & ANY_CONDITION ? choose(16) : 0)));
}

static void put_form(void)
{
	const struct form *form = has_evex && !choose(6) ? &evex_forms[choose(COUNT_OF(evex_forms))]
							 : &forms[choose(COUNT_OF(forms))];
	uint8_t drawn = choose(form->traits & MEMORY_ONLY ? REGISTER : REGISTER + 3);
	enum operand operand = drawn < REGISTER ? (enum operand)drawn : REGISTER;
	uint8_t reg = form->reg < GENERAL ? form->reg : pick_register();
	uint8_t rm = operand == RED_ZONE ? RSP : pick_register();

	if (form->traits & VEX && !has_vex)
		return;
	if (operand == BASED)
		put_address(rm, pick_scratch());
	if (operand < REGISTER)
		note(form->accesses);
	/* A RIP-relative operand must ignore the B bit, so that is random too. */
	put_opcode(form, reg, rm, operand);
	if (operand == RIP_RELATIVE) {
		BYTES(modrm(0, reg, RBP));
		put_relative(pick_scratch(), form->immediate_bytes);
	} else if (operand < REGISTER) {
		BYTES(modrm(1, reg, RSP), modrm(0, RSP, rm));
		/* EVEX scales it by up to 64, so only these two stay in the red zone. */
		BYTES((uint8_t)(form->traits & EVEX ? -1 - choose(2) : -32 - 8 * choose(13)));
	} else {
		BYTES(modrm(3, reg, rm));
	}
	for (uint32_t i = 0; i < form->immediate_bytes; i++)
		BYTES(choose(4) ? choose(256) : 0);
}

static void put_block(uint32_t nesting);

static void put_forward_branch(uint32_t nesting)
{
	uint32_t after;

	if (choose(2)) {
		OP(0, 0, 0x0f, (uint8_t)(0x80 + choose(16)));
		after = put_relative(0, 0);
	} else {
		/* A short jcc, loopne, loope, loop or jrcxz over a jump. */
		OP(0, 0, (uint8_t)(choose(2) ? 0x70 + choose(16) : 0xe0 + choose(4)), 5);
		after = put_jump(0);
	}
	put_block(nesting);
	/* A branch to the next instruction would leave the oracle unsure whether it was taken. */
	OP(0, 0, 0x90);
	land(after);
}

static void put_loop(uint32_t nesting)
{
	OP(0, 0, 0xb9, (uint8_t)(1 + choose(4)), 0, 0, 0); /* mov ecx, passes */
	uint32_t top = out->length;

	put_push(RCX);
	put_block(nesting);
	put_pop(RCX);
	if (choose(2)) {
		OP(0, 0, 0xff, 0xc9); /* dec ecx; jnz top */
		OP(0, 0, 0x0f, 0x85);
		put_relative(top, 0);
		return;
	}
	if (choose(2)) {
		OP(0, 0, 0xe2, 2); /* loop again; jmp done */
		OP(0, 0, 0xeb, 5);
	} else {
		OP(0, 0, 0x8d, 0x49, 0xff); /* lea ecx, [rcx - 1]; jrcxz done */
		OP(0, 0, 0xe3, 5);
	}
	put_jump(top);
}

/* Calls or jumps to the address in `reg`, by way of it, the red zone or a RIP-relative slot. */
static void put_indirect(bool is_call, uint8_t reg)
{
	uint8_t extension = is_call ? 2 : 4;

	switch (choose(3)) {
	case 0:
		OP(0, is_call, rex(false, 0, reg), 0xff, modrm(3, extension, reg));
		break;
	case 1:
		OP(0, 1, rex(true, reg, 0), 0x89, modrm(1, reg, RSP), 0x24, 0xf8);
		OP(1, is_call, 0xff, modrm(1, extension, RSP), 0x24, 0xf8);
		break;
	default:
		put_rip_op(0x89, reg, FIELD(branch_target));
		OP(1, is_call, 0xff, modrm(0, extension, RBP));
		put_relative(FIELD(branch_target), 0);
	}
}

/* A function and up to three calls of it, so that its return has several targets. */
static void put_calls(uint32_t nesting)
{
	bool takes_argument = choose(2);
	uint32_t over = put_jump(0);
	uint32_t function = out->length;

	put_block(nesting);
	if (takes_argument)
		OP(1, 0, 0xc2, 8, 0);
	else
		OP(1, 0, 0xc3);
	land(over);
	for (uint32_t calls = 1u + choose(3); calls; calls--) {
		uint8_t reg = pick_register();

		if (takes_argument)
			OP(0, 1, 0x6a, choose(256));
		if (choose(2)) {
			OP(0, 1, 0xe8);
			put_relative(function, 0);
		} else {
			put_address(reg, function);
			put_indirect(true, reg);
		}
	}
}

/* lea rax, [skip]; lea rdx, [block]; cmovcc rax, rdx; jmp rax */
static void put_computed_jump(uint32_t nesting)
{
	uint32_t skip = put_address(RAX, 0);
	uint32_t block = put_address(RDX, 0);

	OP(0, 0, REX_W, 0x0f, (uint8_t)(0x40 + choose(16)), modrm(3, RAX, RDX));
	put_indirect(false, RAX);
	land(block);
	put_block(nesting);
	land(skip);
}

static void put_stack_use(uint32_t nesting)
{
	uint8_t way = choose(3);

	if (way == 0) {
		OP(0, 1, 0x9c); /* pushf, popf */
		put_block(nesting);
		OP(1, 0, 0x9d);
	} else if (way == 1) {
		put_push(pick_register());
		put_block(nesting);
		put_pop(pick_register());
	} else {
		OP(1, 1, 0xff, modrm(0, 6, RBP)); /* push and pop [rip + scratch] */
		put_relative(pick_scratch(), 0);
		put_block(nesting);
		OP(1, 1, 0x8f, modrm(0, 0, RBP));
		put_relative(pick_scratch(), 0);
	}
}

static void put_string_op(uint32_t nesting)
{
	static const struct {
		uint8_t opcode;
		bool compares;
		struct accesses accesses;
	} strings[] = { { 0xa4, false, { 1, 1 } },  /* movs */
			{ 0xa6, true, { 2, 0 } },   /* cmps */
			{ 0xaa, false, { 0, 1 } },  /* stos */
			{ 0xac, false, { 1, 0 } },  /* lods */
			{ 0xae, true, { 1, 0 } } }; /* scas */
	uint8_t kind = choose(COUNT_OF(strings));

	(void)nesting;
	put_address(RSI, pick_scratch());
	put_address(RDI, pick_scratch());
	OP(0, 0, 0xb9, choose(4) ? choose(12) : 0, 0, 0, 0);
	OP(0, 0, choose(2) ? 0xfd : 0xfc); /* std or cld; it stays so until the next one */
	note(strings[kind].accesses);
	if (choose(5))
		BYTES(strings[kind].compares && choose(2) ? 0xf2 : 0xf3);
	if (choose(2))
		BYTES(REX_W);
	BYTES((uint8_t)(strings[kind].opcode + choose(2)));
}

static void put_flag_op(uint32_t nesting)
{
	static const uint8_t cmc_clc_stc_sahf_lahf[] = { 0xf5, 0xf8, 0xf9, 0x9e, 0x9f };

	(void)nesting;
	OP(0, 0, cmc_clc_stc_sahf_lahf[choose(COUNT_OF(cmc_clc_stc_sahf_lahf))]);
}

static void put_piece(uint32_t nesting)
{
	static void (*const compounds[])(uint32_t) = {
		put_forward_branch, put_forward_branch, put_loop,      put_calls,
		put_computed_jump,  put_stack_use,	put_string_op, put_flag_op,
	};

	if (nesting < MAX_NESTING && choose(3) == 0)
		compounds[choose(COUNT_OF(compounds))](nesting + 1);
	else
		put_form();
}

static void put_block(uint32_t nesting)
{
	for (uint32_t pieces = choose(7); pieces; pieces--)
		put_piece(nesting);
}

static void put_register_moves(bool is_load)
{
	for (uint8_t reg = 0; reg < 16; reg++) {
		put_rip_op(is_load ? 0x8b : 0x89, reg, FIELD(registers) + 8u * reg);
		if (has_vex)
			OP(is_load, !is_load, 0xc5, reg < 8 ? 0xfe : 0x7e);
		else
			OP(is_load, !is_load, 0xf3, rex(false, reg, 0), 0x0f);
		BYTES(is_load ? 0x6f : 0x7f, modrm(0, reg, RBP));
		put_relative(FIELD(vectors) + 32u * reg, 0);
	}
	for (uint8_t reg = 0; has_evex && reg < 32; reg++) {
		/* vmovdqu32 with a ZMM register */
		OP(is_load, !is_load, 0x62, (uint8_t)(!(reg & 8) << 7 | (reg < 16) << 4 | 0x61),
		   0x7e, 0x48);
		BYTES(is_load ? 0x6f : 0x7f, modrm(0, reg, RBP));
		put_relative(FIELD(wide_vectors) + 64u * reg, 0);
	}
	for (uint8_t mask = 1; has_evex && mask < 8; mask++) {
		OP(is_load, !is_load, 0xc5, 0xf8, is_load ? 0x90 : 0x91,
		   modrm(0, mask, RBP)); /* kmovw */
		put_relative(FIELD(masks) + 2u * mask, 0);
	}
}

static void put_function(uint32_t pieces)
{
	static const uint8_t callee_saved[] = { RBX, RBP, 12, 13, 14, 15 };

	for (size_t i = 0; i < COUNT_OF(callee_saved); i++)
		put_push(callee_saved[i]);
	put_rip_op(0x89, RSP, FIELD(caller_rsp));
	put_register_moves(true);
	put_address(RSP, FIELD(stack) + sizeof(out->start.stack));
	OP(1, 1, 0xff, modrm(0, 6, RBP)); /* push [flags]; popf */
	put_relative(FIELD(flags), 0);
	OP(1, 0, 0x9d);

	while (pieces--)
		put_piece(0);

	OP(0, 1, 0x9c); /* pushf; pop [flags]; cld */
	OP(1, 1, 0x8f, modrm(0, 0, RBP));
	put_relative(FIELD(flags), 0);
	OP(0, 0, 0xfc);
	put_register_moves(false);
	put_rip_op(0x8b, RSP, FIELD(caller_rsp));
	for (size_t i = COUNT_OF(callee_saved); i--;)
		put_pop(callee_saved[i]);
	OP(1, 0, 0xc3);
}

void generate_program(struct program *program, uint64_t program_seed, uint32_t pieces)
{
	out = memset(program, 0, sizeof(*program));
	seed = program_seed;
	has_vex = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
	has_evex = __builtin_cpu_supports("avx512vl");
	for (size_t i = 0; i < sizeof(program->start); i++)
		((uint8_t *)&program->start)[i] = choose(3) ? choose(256) : 0;
	program->start.flags &= ARITHMETIC_FLAGS;
	put_function(pieces);
}
