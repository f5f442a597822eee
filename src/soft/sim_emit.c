/*
 * Generates the simulation of one exit. In line, it only checks that nothing changes: that a line
 * is the latest of its set, or that a counter is saturated. Anything else goes round by a helper.
 * RDX points at the struct sim, and RAX and RCX are scratch.
 */
#include "emit.h"
#include "sim.h"

#define CONDITION_BELOW_OR_EQUAL 6u

struct generator {
	struct engine *engine;
	const struct exit *exit;
	const struct sim_operation *first;
	const struct sim_operation *end;
	struct sim_detours *detours;
};

static uint32_t offset_in_sim(const struct engine *engine, const void *field)
{
	return (uint32_t)((uint64_t)field - (uint64_t)engine->sim);
}

/* op reg, [rdx + field], 32 bits wide unless the caller has emitted REX.W */
static void emit_with_field(struct engine *engine, uint32_t opcode, uint32_t reg, const void *field)
{
	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(2u, reg, SOFT_RDX));
	emit_int32(engine, offset_in_sim(engine, field));
}

/* op reg, [rdx + (rax << shift) + table] */
static void emit_with_element(struct engine *engine, uint32_t opcode, uint32_t reg, uint32_t shift,
			      const void *table)
{
	emit_byte(engine, opcode);
	emit_byte(engine, MODRM(2u, reg, 4));
	emit_byte(engine, MODRM(shift, SOFT_RAX, SOFT_RDX));
	emit_int32(engine, offset_in_sim(engine, table));
}

/* and eax, mask */
static void emit_mask(struct engine *engine, uint32_t mask)
{
	emit_byte(engine, 0x25);
	emit_int32(engine, mask);
}

/* call [rdx + helper] */
static void emit_help(struct engine *engine, enum sim_helper helper)
{
	EMIT(engine, 0xff, MODRM(1, 2, SOFT_RDX));
	emit_byte(engine, helper * (uint32_t)sizeof(void *));
}

static void emit_detour_if_unequal(struct generator *generator, enum sim_helper helper,
				   uint64_t argument)
{
	struct engine *engine = generator->engine;

	emit_branch(engine, CONDITION_NOT_EQUAL, engine->cursor);
	generator->detours->at[generator->detours->count++] =
		(struct sim_detour){ engine->cursor - 4, argument, helper };
}

void sim_emit_detours(struct engine *engine, const struct sim_detours *detours)
{
	for (uint32_t i = 0; i < detours->count; i++) {
		const struct sim_detour *detour = &detours->at[i];

		patch_relative(detour->site, engine->cursor);
		if (detour->argument)
			emit_move_constant(engine, SOFT_RCX, detour->argument);
		emit_help(engine, detour->helper);
		emit_jump(engine, detour->site + 4);
	}
}

/* cmp dword [the set's latest], line. Lines that agree in 32 bits are 64 GB or more apart. */
static void emit_fetch(struct generator *generator, uint64_t line)
{
	struct engine *engine = generator->engine;
	const struct sim_cache *cache = &engine->sim->caches[SOFT_L1I];

	emit_with_field(engine, 0x81, 7,
			cache->latest + ((line & (cache->set_count - 1)) << cache->line_shift));
	emit_int32(engine, (uint32_t)line);
	emit_detour_if_unequal(generator, HELP_FETCH, line);
}

/* Leaves the address in RCX. */
static void emit_address(struct engine *engine, const struct sim_operation *operation)
{
	const uint64_t *slots = engine->sim_slots;
	bool is_constant = !operation->base;

	if (is_constant)
		emit_move_constant(engine, SOFT_RCX, operation->value);
	else
		emit_load(engine, SOFT_RCX, &slots[operation->base]);
	if (operation->index && !operation->shift) {
		emit_with_memory(engine, 0x03, SOFT_RCX, &slots[operation->index]); /* add */
	} else if (operation->index) {
		emit_load(engine, SOFT_RAX, &slots[operation->index]);
		/* lea rcx, [rcx + (rax << shift)] */
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4));
		emit_byte(engine, MODRM((uint32_t)operation->shift, SOFT_RAX, SOFT_RCX));
	}
	if (!is_constant && operation->value)
		emit_advance(engine, SOFT_RCX, (int32_t)operation->value);
	if (operation->address32)
		EMIT(engine, 0x89, MODRM(3, SOFT_RCX, SOFT_RCX)); /* mov ecx, ecx */
	if (operation->segment)
		emit_with_memory(engine, 0x03, SOFT_RCX, &slots[operation->segment]);
}

/* The first byte's line is looked for in the last byte's set, so that a split access fails too. */
static void emit_data(struct generator *generator, const struct sim_operation *operation)
{
	struct engine *engine = generator->engine;
	const struct sim_cache *cache = &engine->sim->caches[SOFT_L1D];

	emit_address(engine, operation);
	/* lea eax, [rcx + last byte]; shr rcx, line shift */
	EMIT(engine, 0x8d, MODRM(1, SOFT_RAX, SOFT_RCX));
	emit_byte(engine, operation->last_byte);
	EMIT(engine, REX_W, 0xc1, MODRM(3, 5, SOFT_RCX));
	emit_byte(engine, cache->line_shift);
	emit_mask(engine, (uint32_t)((cache->set_count - 1) << cache->line_shift));
	emit_byte(engine, REX_W);
	emit_with_element(engine, 0x3b, SOFT_RCX, 0, cache->latest);
	emit_detour_if_unequal(generator, HELP_DATA, 0);
}

static void emit_caches(struct generator *generator)
{
	struct engine *engine = generator->engine;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind == SIM_FETCH) {
			emit_fetch(generator, operation->value);
		} else if (operation->kind == SIM_DATA) {
			emit_data(generator, operation);
		} else if (operation->kind == SIM_STRING) {
			emit_move_constant(engine, SOFT_RCX,
					   (uint64_t)(operation - engine->operations.at));
			emit_help(engine, HELP_STRING);
		}
	}
}

/* The history is in ECX meanwhile. */
static void emit_conditionals(struct generator *generator)
{
	struct engine *engine = generator->engine;
	bool has_history = false;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind != SIM_CONDITIONAL)
			continue;

		bool taken = sim_was_taken(engine, generator->exit, operation);
		if (!has_history)
			emit_with_field(engine, 0x8b, SOFT_RCX, &engine->sim->history);
		has_history = true;
		/* mov eax, hash; xor eax, ecx; and eax, mask; lea ecx, [rcx + rcx + taken] */
		emit_move_constant(engine, SOFT_RAX, sim_hash(operation->value));
		EMIT(engine, 0x31, MODRM(3, SOFT_RCX, SOFT_RAX));
		emit_mask(engine, SIM_COUNTERS - 1);
		EMIT(engine, 0x8d, MODRM(1, SOFT_RCX, 4), MODRM(0, SOFT_RCX, SOFT_RCX));
		emit_byte(engine, taken);
		/* cmp byte [rdx + rax + counters], saturated */
		EMIT(engine, 0x80, MODRM(1, 7, 4), MODRM(0, SOFT_RAX, SOFT_RDX),
		     offsetof(struct sim, counters));
		emit_byte(engine, taken ? 3 : 0);
		emit_detour_if_unequal(generator, taken ? HELP_TAKEN : HELP_NOT_TAKEN, 0);
	}
	if (has_history)
		emit_with_field(engine, 0x89, SOFT_RCX, &engine->sim->history);
}

/* Counts a miss unless ECX is the low half of the target: sub; neg; adc [misses], 0 */
static void emit_compare_target(struct engine *engine)
{
	EMIT(engine, 0x2b, MODRM(0, SOFT_RCX, 5));
	emit_relative(engine, &engine->cpu.rip, 0);
	EMIT(engine, 0xf7, MODRM(3, 3, SOFT_RCX), REX_W, 0x83, MODRM(0, 2, 5));
	emit_relative(engine, engine->sim->branch_misses, 1);
	emit_byte(engine, 0);
}

static void emit_indirect(struct engine *engine, uint64_t pc)
{
	struct sim *sim = engine->sim;

	emit_move_constant(engine, SOFT_RAX, sim_hash(pc));
	emit_with_field(engine, 0x33, SOFT_RAX, &sim->target_history); /* xor */
	emit_mask(engine, SIM_TARGETS - 1);
	emit_with_element(engine, 0x8b, SOFT_RCX, 2, sim->targets);
	emit_compare_target(engine);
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
	emit_with_field(engine, 0x89, SOFT_RAX, &engine->sim->return_top);
}

static void emit_transfers(struct generator *generator)
{
	struct engine *engine = generator->engine;
	struct sim *sim = engine->sim;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind == SIM_INDIRECT) {
			emit_indirect(engine, operation->value);
		} else if (operation->kind == SIM_CALL) {
			emit_with_field(engine, 0x8b, SOFT_RAX, &sim->return_top);
			emit_move_return_top(engine, 1);
			emit_with_element(engine, 0xc7, 0, 2, sim->returns);
			emit_int32(engine, (uint32_t)operation->value);
		} else if (operation->kind == SIM_RETURN) {
			emit_with_field(engine, 0x8b, SOFT_RAX, &sim->return_top);
			emit_with_element(engine, 0x8b, SOFT_RCX, 2, sim->returns);
			emit_move_return_top(engine, -1);
			emit_compare_target(engine);
		}
	}
}

/* A marker's own call is not simulated, so a branch to one is left to the engine. Gives the site.
 */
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

static void emit_enter(struct engine *engine, bool is_indirect, uint32_t live_flags)
{
	if (!is_indirect) {
		emit_spill(engine, SOFT_RAX);
		emit_spill(engine, SOFT_RCX);
	}
	emit_spill(engine, SOFT_RDX);
	emit_spill(engine, SOFT_RSP);
	if (live_flags) {
		emit_flags_to_rax(engine);
		emit_store(engine, &engine->cpu.rflags, SOFT_RAX);
	}
	emit_load(engine, SOFT_RDX, &engine->sim);
	emit_load(engine, SOFT_RSP, &engine->sim_stack_top);
}

static void emit_leave(struct engine *engine, bool is_indirect, uint32_t live_flags)
{
	if (live_flags) {
		emit_load(engine, SOFT_RAX, &engine->cpu.rflags);
		emit_flags_from_rax(engine);
	}
	emit_restore(engine, SOFT_RSP);
	emit_restore(engine, SOFT_RDX);
	if (is_indirect) {
		emit_load(engine, SOFT_RCX, &engine->cpu.rip);
		return;
	}
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}

void sim_emit_exit(struct engine *engine, const struct exit *exit, uint32_t live_flags,
		   struct sim_detours *detours)
{
	const struct trace *trace = &engine->traces.at[exit->trace];
	const struct sim_operation *first = &engine->operations.at[trace->first_operation];
	struct generator generator = { engine, exit, first, first, detours };
	bool is_indirect = exit->kind == EXIT_INDIRECT;

	while (generator.end < first + trace->operation_count && generator.end->step < exit->steps)
		generator.end++;
	emit_enter(engine, is_indirect, live_flags);
	emit_count(engine, exit->weights, 0);

	uint8_t *skip = is_indirect && engine->stops ? emit_skip_for_stops(engine) : NULL;
	emit_caches(&generator);
	emit_conditionals(&generator);
	emit_transfers(&generator);
	if (skip)
		patch_relative(skip, engine->cursor);
	emit_leave(engine, is_indirect, live_flags);
}
