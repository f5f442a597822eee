/*
 * Generates the simulation of one exit. A first-level hit and the whole predictor are in line; a
 * miss takes a detour to a helper, since a branch that is never taken costs the real processor
 * least. RDX points at the struct sim and RBX has its clock; RAX and RCX are scratch.
 */
#include "soft/engine/emit.h"
#include "sim.h"

#define CONDITION_BELOW_OR_EQUAL 6u
#define ADD 0x03u
#define PLACE_SHIFT 4u
#define PUSH 0x50u
#define POP 0x58u
/* Neighbouring accesses this close together seldom span two lines, so one check serves. */
#define SHORT_RUN_BYTES 16

struct generator {
	struct engine *engine;
	const struct exit *exit;
	const struct sim_operation *first;
	const struct sim_operation *end;
};

_Static_assert(sizeof(struct sim_line) == 1u << PLACE_SHIFT, "places are found by shifting");

static int32_t offset_in_sim(const struct engine *engine, const void *field)
{
	return (int32_t)((uint64_t)field - (uint64_t)sim_of(engine));
}

/* op reg, [rdx + field] */
static void emit_with_field(struct engine *engine, uint32_t opcode, uint32_t reg, const void *field)
{
	emit_with_address(engine, opcode, reg, SOFT_RDX, offset_in_sim(engine, field));
}

/* op reg, [rdx + (rax << shift) + table] */
static void emit_with_element(struct engine *engine, uint32_t opcode, uint32_t reg, uint32_t shift,
			      const void *table)
{
	emit_with_address(engine, opcode, reg, INDEXED(SOFT_RDX, SOFT_RAX, shift),
			  offset_in_sim(engine, table));
}

/* and eax, mask */
static void emit_mask(struct engine *engine, uint32_t mask)
{
	emit_byte(engine, 0x25);
	emit_int32(engine, mask);
}

/* mov dword [step], step, if there is a journal; call [rdx + helper] */
static void emit_help(struct engine *engine, enum sim_helper helper, uint32_t step)
{
	if (engine->journal.is_open)
		emit_store_constant(engine, &sim_of(engine)->step, step);
	emit_with_field(engine, 0xff, 2, (const void *)&sim_of(engine)->helpers[helper]);
}

/* add rbx, step */
static void emit_tick(struct engine *engine)
{
	EMIT(engine, REX_W, 0x83, MODRM(3, 0, SOFT_RBX), SIM_STAMP_STEP);
}

/* jne detour */
static void emit_unless_equal(struct engine *engine, enum sim_helper helper, uint64_t line,
			      uint32_t step)
{
	struct sim *sim = sim_of(engine);

	emit_branch(engine, CONDITION_NOT_EQUAL, engine->cursor);
	sim->detours[sim->detour_count++] =
		(struct sim_detour){ line, engine_offset(engine), (uint8_t)helper, (uint8_t)step };
}

/* [mov rcx, line]; call helper; jmp back */
void sim_emit_detours(struct engine *engine)
{
	struct sim *sim = sim_of(engine);

	for (uint32_t i = 0; i < sim->detour_count; i++) {
		const struct sim_detour *detour = &sim->detours[i];
		uint8_t *back = engine->code + detour->back;

		patch_relative(back - 4, engine->cursor);
		if (detour->helper == HELP_LINE || detour->helper == HELP_FETCH)
			emit_move_constant(engine, SOFT_RCX, detour->line);
		emit_help(engine, detour->helper, detour->step);
		emit_jump(engine, back);
	}
	sim->detour_count = 0;
}

/* Tells the journal of a miss, unless ZF is set. */
static void emit_note_wrong_guess(struct engine *engine, uint32_t step)
{
	if (engine->journal.is_open)
		emit_unless_equal(engine, HELP_BRANCH, 0, step);
}

/* Adds to one address wait for each other, so they take turns among the lanes. */
static uint64_t *branch_miss_total(const struct engine *engine,
				   const struct sim_operation *operation)
{
	size_t lane = engine->alarms.events
			      ? 0
			      : sim_hash(operation->value + operation->step) % COUNTER_LANES;

	return &engine->counters.zone->totals[lane][SOFT_SIM_BRANCH_MISSES];
}

/* For a line that is known now. Two that share a place and 32 bits are 64 GB or more apart. */
static void emit_known_line(struct engine *engine, enum soft_cache_level level, uint64_t line,
			    uint32_t step)
{
	const struct sim_line *place =
		&sim_of(engine)->first_levels[level].lines[line % SIM_DIRECT_LINES];

	emit_with_field(engine, 0x81, 7, &place->number); /* cmp dword */
	emit_int32(engine, (uint32_t)line);
	emit_unless_equal(engine, level == SOFT_L1I ? HELP_FETCH : HELP_LINE, line, step);
	emit_tick(engine);
	emit_store(engine, &place->stamp, SOFT_RBX);
}

static void emit_fetches(const struct generator *generator)
{
	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++)
		if (operation->kind == SIM_FETCH)
			emit_known_line(generator->engine, SOFT_L1I, operation->value,
					operation->step);
}

/* Leaves in RCX the address of the byte at `displacement` from the operation's base and index. */
static void emit_address(struct engine *engine, const struct sim_operation *operation,
			 int64_t displacement)
{
	const uint64_t *slots = sim_of(engine)->slots;

	if (operation->base)
		emit_load(engine, SOFT_RCX, &slots[operation->base]);
	else
		emit_move_constant(engine, SOFT_RCX, (uint64_t)displacement);
	if (operation->index && !operation->shift) {
		emit_with_memory(engine, ADD, SOFT_RCX, &slots[operation->index]);
	} else if (operation->index) {
		emit_load(engine, SOFT_RAX, &slots[operation->index]);
		/* lea rcx, [rcx + (rax << shift)] */
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4));
		emit_byte(engine, MODRM((uint32_t)operation->shift, SOFT_RAX, SOFT_RCX));
	}
	if (operation->base && displacement)
		emit_advance(engine, SOFT_RCX, (int32_t)displacement);
	if (operation->address32)
		EMIT(engine, 0x89, MODRM(3, SOFT_RCX, SOFT_RCX)); /* mov ecx, ecx */
	if (operation->segment)
		emit_with_memory(engine, ADD, SOFT_RCX, &slots[operation->segment]);
}

/* The first byte's line is looked for in the last byte's place, so a split access fails too. */
static void emit_bytes(struct engine *engine, const struct sim_operation *operation, int64_t first,
		       int64_t last)
{
	const struct sim_first_level *cache = &sim_of(engine)->first_levels[SOFT_L1D];

	if (!operation->base && !operation->index && !operation->segment) {
		for (uint64_t line = (uint64_t)first >> cache->line_shift;
		     line <= (uint64_t)last >> cache->line_shift; line++)
			emit_known_line(engine, SOFT_L1D, line, operation->step);
		return;
	}
	emit_address(engine, operation, first);
	/* lea eax, [the last byte]; shr rcx, to a line's number; shr eax, to a place's offset */
	emit_with_address(engine, 0x8d, SOFT_RAX, SOFT_RCX, (int32_t)(last - first));
	EMIT(engine, REX_W, 0xc1, MODRM(3, 5, SOFT_RCX));
	emit_byte(engine, cache->line_shift);
	EMIT(engine, 0xc1, MODRM(3, 5, SOFT_RAX));
	emit_byte(engine, cache->line_shift - PLACE_SHIFT);
	emit_mask(engine, (SIM_DIRECT_LINES - 1) << PLACE_SHIFT);
	emit_byte(engine, REX_W);
	emit_with_element(engine, 0x3b, SOFT_RCX, 0, &cache->lines->number); /* cmp */
	emit_unless_equal(engine, HELP_DATA, 0, operation->step);
	emit_tick(engine);
	emit_byte(engine, REX_W);
	emit_with_element(engine, 0x89, SOFT_RBX, 0, &cache->lines->stamp);
}

static bool has_same_base(const struct sim_operation *a, const struct sim_operation *b)
{
	return a->kind == b->kind && a->base == b->base && a->index == b->index &&
	       a->shift == b->shift && a->segment == b->segment && a->address32 == b->address32;
}

/*
 * Accesses in a row from one base that lie within a line's length, such as a run of pushes, touch
 * only the lines of their first and last bytes. Gives the operation after the run.
 */
static const struct sim_operation *emit_run(const struct generator *generator,
					    const struct sim_operation *start)
{
	uint64_t line_bytes = UINT64_C(1)
			      << sim_of(generator->engine)->first_levels[SOFT_L1D].line_shift;

	const struct sim_operation *next = start + 1;
	int64_t first = (int64_t)start->value;
	int64_t last = first + start->last_byte;

	/* A journal charges each miss to its own instruction. */
	for (; next < generator->end && !generator->engine->journal.is_open; next++) {
		int64_t low = (int64_t)next->value < first ? (int64_t)next->value : first;
		int64_t high = (int64_t)next->value + next->last_byte > last
				       ? (int64_t)next->value + next->last_byte
				       : last;

		if (next->kind != SIM_DATA && next->kind != SIM_STRING)
			continue;
		if (!has_same_base(start, next) || (uint64_t)high - (uint64_t)low >= line_bytes)
			break;
		first = low;
		last = high;
	}
	if (last - first < SHORT_RUN_BYTES) {
		emit_bytes(generator->engine, start, first, last);
	} else {
		emit_bytes(generator->engine, start, first, first);
		emit_bytes(generator->engine, start, last, last);
	}
	return next;
}

static void emit_accesses(const struct generator *generator)
{
	struct engine *engine = generator->engine;

	for (const struct sim_operation *operation = generator->first;
	     operation < generator->end;) {
		if (operation->kind == SIM_DATA) {
			operation = emit_run(generator, operation);
			continue;
		}
		if (operation->kind == SIM_STRING) {
			emit_move_constant(
				engine, SOFT_RCX,
				(uint64_t)(operation - engine->simulators.operations.at));
			emit_help(engine, HELP_STRING, operation->step);
		}
		operation++;
	}
}

/* ECX has the history, and RBX is scratch. There is no branch to mispredict. */
static void emit_conditional(struct engine *engine, const struct sim_operation *operation,
			     bool taken)
{
	const struct sim *sim = sim_of(engine);

	/* mov eax, hash; xor eax, ecx; and eax, mask; lea ecx, [rcx + rcx + taken] */
	emit_move_constant(engine, SOFT_RAX, sim_hash(operation->value));
	EMIT(engine, 0x31, MODRM(3, SOFT_RCX, SOFT_RAX));
	emit_mask(engine, SIM_COUNTERS - 1);
	emit_with_address(engine, 0x8d, SOFT_RCX, INDEXED(SOFT_RCX, SOFT_RCX, 0), taken);
	/* movzx ebx, byte [counter]; movzx ebx, byte [its transition]; mov [counter], bl */
	emit_byte(engine, 0x0f);
	emit_with_element(engine, 0xb6, SOFT_RBX, 0, sim->counters);
	EMIT(engine, 0x0f, 0xb6, MODRM(1, SOFT_RBX, 4), MODRM(0, SOFT_RBX, SOFT_RDX));
	emit_byte(engine, (uint32_t)offset_in_sim(engine, &sim->transitions[taken]));
	emit_with_element(engine, 0x88, SOFT_RBX, 0, sim->counters);
	/* shr ebx, to the bit that tells of a wrong guess; add [misses], rbx */
	EMIT(engine, 0xc1, MODRM(3, 5, SOFT_RBX), SIM_WRONG_SHIFT);
	emit_note_wrong_guess(engine, operation->step);
	emit_with_memory(engine, 0x01, SOFT_RBX, branch_miss_total(engine, operation));
}

static void emit_conditionals(const struct generator *generator)
{
	struct engine *engine = generator->engine;
	bool has_history = false;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind != SIM_CONDITIONAL)
			continue;
		if (!has_history)
			emit_with_field(engine, 0x8b, SOFT_RCX, &sim_of(engine)->history);
		has_history = true;
		emit_conditional(engine, operation,
				 sim_was_taken(engine, generator->exit, operation));
	}
	if (has_history)
		emit_with_field(engine, 0x89, SOFT_RCX, &sim_of(engine)->history);
}

/* Counts a miss unless ECX is the low half of the target: sub; neg; adc [misses], 0 */
static void emit_compare_target(struct engine *engine, const struct sim_operation *operation)
{
	EMIT(engine, 0x2b, MODRM(0, SOFT_RCX, 5));
	emit_relative(engine, &engine->cpu.rip, 0);
	emit_note_wrong_guess(engine, operation->step);
	EMIT(engine, 0xf7, MODRM(3, 3, SOFT_RCX), REX_W, 0x83, MODRM(0, 2, 5));
	emit_relative(engine, branch_miss_total(engine, operation), 1);
	emit_byte(engine, 0);
}

static void emit_indirect(struct engine *engine, const struct sim_operation *operation)
{
	struct sim *sim = sim_of(engine);

	emit_move_constant(engine, SOFT_RAX, sim_hash(operation->value));
	emit_with_field(engine, 0x33, SOFT_RAX, &sim->target_history); /* xor */
	emit_mask(engine, SIM_TARGETS - 1);
	emit_with_element(engine, 0x8b, SOFT_RCX, 2, sim->targets);
	emit_compare_target(engine, operation);
	emit_load(engine, SOFT_RCX, &engine->cpu.rip);
	emit_with_element(engine, 0x89, SOFT_RCX, 2, sim->targets);
	emit_with_field(engine, 0x8b, SOFT_RAX, &sim->target_history);
	/* shl eax, history shift; xor eax, ecx; shr ecx, fold shift; xor eax, ecx */
	EMIT(engine, 0xc1, MODRM(3, 4, SOFT_RAX), SIM_TARGET_HISTORY_SHIFT, 0x31,
	     MODRM(3, SOFT_RCX, SOFT_RAX), 0xc1, MODRM(3, 5, SOFT_RCX), SIM_TARGET_FOLD_SHIFT, 0x31,
	     MODRM(3, SOFT_RCX, SOFT_RAX));
	emit_with_field(engine, 0x89, SOFT_RAX, &sim->target_history);
}

/* add eax, step; and eax, mask; mov [top], eax */
static void emit_move_return_top(struct engine *engine, int8_t step)
{
	EMIT(engine, 0x83, MODRM(3, 0, SOFT_RAX));
	emit_byte(engine, (uint8_t)step);
	EMIT(engine, 0x83, MODRM(3, 4, SOFT_RAX), SIM_RETURNS - 1);
	emit_with_field(engine, 0x89, SOFT_RAX, &sim_of(engine)->return_top);
}

static void emit_transfers(const struct generator *generator)
{
	struct engine *engine = generator->engine;
	struct sim *sim = sim_of(engine);

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind == SIM_INDIRECT) {
			emit_indirect(engine, operation);
		} else if (operation->kind == SIM_CALL) {
			emit_with_field(engine, 0x8b, SOFT_RAX, &sim->return_top);
			emit_move_return_top(engine, 1);
			emit_with_element(engine, 0xc7, 0, 2, sim->returns);
			emit_int32(engine, (uint32_t)operation->value);
		} else if (operation->kind == SIM_RETURN) {
			emit_with_field(engine, 0x8b, SOFT_RAX, &sim->return_top);
			emit_with_element(engine, 0x8b, SOFT_RCX, 2, sim->returns);
			emit_move_return_top(engine, -1);
			emit_compare_target(engine, operation);
		}
	}
}

/* A marker's call is not simulated, so a branch to one is left to the engine. Gives the site. */
static uint8_t *emit_skip_for_stops(struct engine *engine)
{
	/* mov rax, [target]; sub rax, [lowest]; cmp rax, span; jbe past */
	emit_load(engine, SOFT_RAX, &engine->cpu.rip);
	emit_with_memory(engine, 0x2b, SOFT_RAX, &engine->lowest_stop);
	EMIT(engine, REX_W, 0x3d);
	emit_int32(engine, (uint32_t)(engine->highest_stop - engine->lowest_stop));
	emit_branch(engine, CONDITION_BELOW_OR_EQUAL, engine->cursor);
	return engine->cursor - 4;
}

/* An indirect exit has the first two spilled already. */
static const uint8_t saved_registers[] = { SOFT_RAX, SOFT_RCX, SOFT_RDX, SOFT_RBX };

static size_t first_saved_by(const struct departure *departure)
{
	return departure->exit->kind == EXIT_INDIRECT ? 2 : 0;
}

void sim_open_exit(struct engine *engine, struct departure *departure)
{
	size_t first_saved = first_saved_by(departure);
	uint32_t live_flags = departure->live_flags;
	size_t pushes = ARRAY_COUNT(saved_registers) - first_saved + (live_flags != 0);

	departure_give_rcx(engine, departure);
	departure->are_flags_saved = true;
	emit_spill(engine, SOFT_RSP);
	/* lea rsp, so that the pushes always end at the same place */
	emit_with_memory(engine, 0x8d, SOFT_RSP,
			 pointer_to(engine_helper_stack(engine) + pushes * sizeof(uint64_t)));
	for (size_t i = first_saved; i < ARRAY_COUNT(saved_registers); i++)
		emit_byte(engine, PUSH + saved_registers[i]);
	if (live_flags) {
		emit_flags_to_rax(engine);
		emit_byte(engine, PUSH + SOFT_RAX);
	}
	emit_with_memory(engine, 0x8d, SOFT_RDX, sim_of(engine));
}

void sim_emit_exit(struct engine *engine, struct departure *departure)
{
	const struct exit *exit = departure->exit;
	struct generator generator = { engine, exit, NULL, NULL };

	generator.first = sim_operations(engine, exit, exit->steps, &generator.end);

	uint8_t *skip =
		exit->kind == EXIT_INDIRECT && engine->stops ? emit_skip_for_stops(engine) : NULL;
	if (engine->config.events & SIM_CACHE_EVENTS) {
		EMIT(engine, REX_W, 0x8b, MODRM(0, SOFT_RBX, SOFT_RDX)); /* mov rbx, [clock] */
		emit_fetches(&generator);
		emit_accesses(&generator);
		EMIT(engine, REX_W, 0x89, MODRM(0, SOFT_RBX, SOFT_RDX));
	}
	emit_conditionals(&generator);
	emit_transfers(&generator);
	if (skip)
		patch_relative(skip, engine->cursor);

	if (departure->live_flags) {
		emit_byte(engine, POP + SOFT_RAX);
		emit_flags_from_rax(engine);
	}
	for (size_t i = ARRAY_COUNT(saved_registers); i-- > first_saved_by(departure);)
		emit_byte(engine, POP + saved_registers[i]);
	emit_restore(engine, SOFT_RSP);
	if (exit->kind == EXIT_INDIRECT)
		emit_load(engine, SOFT_RCX, &engine->cpu.rip);
	departure->are_flags_saved = false;
}
