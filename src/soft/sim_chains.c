/*
 * The routines that run a list of operations of one kind. Each is unrolled, and is entered so many
 * operations from its end, so no loop's end has to be predicted. RDX points at the struct sim, RSI
 * just past the list, and for the caches RBX has the clock. RAX and RCX are scratch.
 */
#include "sim_operands.h"

#define RETURN 0xc3u
#define LINE_SHIFT 4u

_Static_assert(sizeof(struct sim_line) == 1u << LINE_SHIFT, "places are found by shifting");

/* op reg, [rsi + offset] */
static void emit_with_listed(struct engine *engine, uint32_t opcode, uint32_t reg, int32_t offset)
{
	bool is_small = offset >= INT8_MIN;

	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(is_small ? 1u : 2u, reg, SOFT_RSI));
	if (is_small)
		emit_byte(engine, (uint32_t)offset);
	else
		emit_int32(engine, (uint32_t)offset);
}

#define LISTED(type, field, left)                                                                  \
	((int32_t)offsetof(type, field) - (int32_t)((left) * sizeof(type)))

/* cmp rcx, [line's number]; jne miss; add rbx, step; mov [line's stamp], rbx. Gives the jne's site.
 */
static uint8_t *emit_hit(struct engine *engine, const struct sim_line *lines)
{
	emit_byte(engine, REX_W);
	emit_with_element(engine, 0x3b, SOFT_RCX, 0, &lines->number);
	emit_branch(engine, CONDITION_NOT_EQUAL, engine->cursor);

	uint8_t *site = engine->cursor - 4;
	EMIT(engine, REX_W, 0x83, MODRM(3, 0, SOFT_RBX), SIM_STAMP_STEP, REX_W);
	emit_with_element(engine, 0x89, SOFT_RBX, 0, &lines->stamp);
	return site;
}

static uint8_t *emit_fetch(struct engine *engine, uint32_t left)
{
	emit_byte(engine, REX_W);
	emit_with_listed(engine, 0x8b, SOFT_RCX, LISTED(struct sim_fetch, line, left));
	emit_with_listed(engine, 0x8b, SOFT_RAX, LISTED(struct sim_fetch, place, left));
	return emit_hit(engine, (const struct sim_line *)engine->sim);
}

/* The first byte's line is looked for in the last byte's place, so that a split access fails too.
 */
static uint8_t *emit_data(struct engine *engine, uint32_t left)
{
	const struct sim_first_level *cache = &engine->sim->first_levels[SOFT_L1D];

	emit_with_listed(engine, 0x8b, SOFT_RAX, LISTED(struct sim_data, slot, left));
	emit_byte(engine, REX_W);
	emit_with_listed(engine, 0x8b, SOFT_RCX, LISTED(struct sim_data, displacement, left));
	/* add rcx, [rdx + rax] */
	EMIT(engine, REX_W, 0x03, MODRM(0, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RDX));
	emit_with_listed(engine, 0x8b, SOFT_RAX, LISTED(struct sim_data, last_byte, left));
	/* add eax, ecx; shr rcx, to a line's number; shr eax, to a place's offset */
	EMIT(engine, 0x01, MODRM(3, SOFT_RCX, SOFT_RAX), REX_W, 0xc1, MODRM(3, 5, SOFT_RCX));
	emit_byte(engine, cache->line_shift);
	EMIT(engine, 0xc1, MODRM(3, 5, SOFT_RAX));
	emit_byte(engine, cache->line_shift - LINE_SHIFT);
	emit_mask(engine, (SIM_DIRECT_LINES - 1) << LINE_SHIFT);
	return emit_hit(engine, cache->lines);
}

static void emit_cache_chain(struct engine *engine, enum sim_chain chain)
{
	uint8_t *misses[SIM_CHAIN_LENGTH];
	const uint8_t **entries = engine->sim->chains[chain];

	for (uint32_t left = SIM_CHAIN_LENGTH; left; left--) {
		entries[left - 1] = engine->cursor;
		misses[left - 1] =
			chain == CHAIN_FETCH ? emit_fetch(engine, left) : emit_data(engine, left);
	}

	const uint8_t *end = engine->cursor;
	emit_byte(engine, RETURN);
	for (uint32_t i = 0; i < SIM_CHAIN_LENGTH; i++) {
		patch_relative(misses[i], engine->cursor);
		emit_help(engine, chain == CHAIN_FETCH ? HELP_FETCH : HELP_DATA);
		emit_jump(engine, i ? entries[i - 1] : end);
	}
}

/* ECX has the history, and RBX is scratch. There is no branch to mispredict. */
static void emit_conditional(struct engine *engine, uint32_t left)
{
	const struct sim *sim = engine->sim;

	/* mov eax, [hash]; xor eax, ecx; and eax, mask; mov ebx, [taken]; lea ecx, [rbx + rcx * 2]
	 */
	emit_with_listed(engine, 0x8b, SOFT_RAX, LISTED(struct sim_conditional, hash, left));
	EMIT(engine, 0x31, MODRM(3, SOFT_RCX, SOFT_RAX));
	emit_mask(engine, SIM_COUNTERS - 1);
	emit_with_listed(engine, 0x8b, SOFT_RBX, LISTED(struct sim_conditional, taken, left));
	EMIT(engine, 0x8d, MODRM(0, SOFT_RCX, 4), MODRM(1, SOFT_RCX, SOFT_RBX));
	/* add bl, [counter], which is kept doubled; then its next value goes back */
	emit_with_element(engine, 0x02, SOFT_RBX, 0, sim->counters);
	EMIT(engine, 0x0f, 0xb6, MODRM(1, SOFT_RBX, 4), MODRM(0, SOFT_RBX, SOFT_RDX),
	     offsetof(struct sim, transitions));
	emit_with_element(engine, 0x88, SOFT_RBX, 0, sim->counters);
	/* shr ebx, to the bit that tells of a wrong guess; add [misses], rbx */
	EMIT(engine, 0xc1, MODRM(3, 5, SOFT_RBX), SIM_WRONG_SHIFT);
	emit_with_memory(engine, 0x01, SOFT_RBX, &sim->totals[SOFT_SIM_BRANCH_MISSES]);
}

/* Short enough to write out for each length, which spares a jump past the set-up. */
static void emit_conditional_routine(struct engine *engine, uint32_t length)
{
	struct sim *sim = engine->sim;

	sim->chains[CHAIN_CONDITIONAL][length - 1] = engine->cursor;
	emit_with_field(engine, 0x8b, SOFT_RCX, &sim->history);
	for (uint32_t left = length; left; left--)
		emit_conditional(engine, left);
	emit_with_field(engine, 0x89, SOFT_RCX, &sim->history);
	emit_byte(engine, RETURN);
}

void sim_emit_chains(struct engine *engine)
{
	emit_cache_chain(engine, CHAIN_FETCH);
	emit_cache_chain(engine, CHAIN_DATA);
	for (uint32_t length = 1; length <= SIM_CHAIN_LENGTH; length++)
		emit_conditional_routine(engine, length);
}
