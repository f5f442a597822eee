/*
 * Generates the simulation of one exit: a list of its operations, as data, and calls to the shared
 * routines that run so many of them. Code for each operation would swamp the instruction cache.
 */
#include "sim_operands.h"

#define CONDITION_BELOW_OR_EQUAL 6u
#define PUSH 0x50u
#define POP 0x58u
/* Neighbouring accesses this close together seldom span two lines, so one check serves. */
#define SHORT_RUN_BYTES 16

struct generator {
	struct engine *engine;
	const struct exit *exit;
	const struct sim_operation *first;
	const struct sim_operation *end;
	uint32_t listed; /* operations that no call has been written for yet */
	uint32_t next_slot;
};

/* lea rsi, [the end of the list]; call chain */
static void emit_chain_call(struct generator *generator, enum sim_chain chain)
{
	struct engine *engine = generator->engine;

	if (!generator->listed)
		return;
	emit_with_memory(engine, 0x8d, SOFT_RSI, &engine->literals.at[engine->literals.count]);
	emit_byte(engine, 0xe8);
	emit_relative(engine, engine->sim->chains[chain][generator->listed - 1], 0);
	generator->listed = 0;
}

/* Room for one more operation in the list. */
static void *list(struct generator *generator, enum sim_chain chain, size_t bytes)
{
	struct engine *engine = generator->engine;

	if (generator->listed == SIM_CHAIN_LENGTH)
		emit_chain_call(generator, chain);
	generator->listed++;
	engine->literals.count += (uint32_t)(bytes / sizeof(*engine->literals.at));
	return (uint8_t *)&engine->literals.at[engine->literals.count] - bytes;
}

static void emit_fetches(struct generator *generator)
{
	struct engine *engine = generator->engine;
	const struct sim_line *lines = engine->sim->first_levels[SOFT_L1I].lines;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind != SIM_FETCH)
			continue;

		struct sim_fetch *fetch = list(generator, CHAIN_FETCH, sizeof(*fetch));
		fetch->line = operation->value;
		fetch->place = offset_in_sim(engine, &lines[operation->value % SIM_DIRECT_LINES]);
	}
	emit_chain_call(generator, CHAIN_FETCH);
}

/* Gives a slot that has the address, less its displacement. */
static const uint64_t *emit_base(struct generator *generator, const struct sim_operation *operation)
{
	struct engine *engine = generator->engine;
	const uint64_t *slots = engine->sim->slots;

	if (!operation->index && !operation->address32 && (!operation->base || !operation->segment))
		return &slots[operation->base + operation->segment];
	emit_load(engine, SOFT_RCX, &slots[operation->base]);
	if (operation->index) {
		emit_load(engine, SOFT_RAX, &slots[operation->index]);
		/* lea rcx, [rcx + (rax << shift)] */
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4));
		emit_byte(engine, MODRM((uint32_t)operation->shift, SOFT_RAX, SOFT_RCX));
	}
	if (operation->address32)
		EMIT(engine, 0x89, MODRM(3, SOFT_RCX, SOFT_RCX)); /* mov ecx, ecx */
	if (operation->segment)
		emit_with_memory(engine, 0x03, SOFT_RCX, &slots[operation->segment]); /* add */
	emit_store(engine, &slots[generator->next_slot], SOFT_RCX);
	return &slots[generator->next_slot++];
}

static void list_data(struct generator *generator, const uint64_t *slot, int64_t first,
		      int64_t last)
{
	struct sim_data *data = list(generator, CHAIN_DATA, sizeof(*data));

	*data = (struct sim_data){ (uint64_t)first, offset_in_sim(generator->engine, slot),
				   (uint32_t)(last - first) };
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
static const struct sim_operation *emit_run(struct generator *generator,
					    const struct sim_operation *start)
{
	uint64_t line_bytes = UINT64_C(1)
			      << generator->engine->sim->first_levels[SOFT_L1D].line_shift;
	const uint64_t *slot = emit_base(generator, start);
	const struct sim_operation *next = start + 1;
	int64_t first = (int64_t)start->value;
	int64_t last = first + start->last_byte;

	for (; next < generator->end; next++) {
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
		list_data(generator, slot, first, last);
	} else {
		list_data(generator, slot, first, first);
		list_data(generator, slot, last, last);
	}
	return next;
}

static void emit_accesses(struct generator *generator)
{
	struct engine *engine = generator->engine;

	for (const struct sim_operation *operation = generator->first;
	     operation < generator->end;) {
		if (operation->kind == SIM_DATA) {
			operation = emit_run(generator, operation);
			continue;
		}
		if (operation->kind == SIM_STRING) {
			emit_chain_call(generator, CHAIN_DATA);
			emit_move_constant(engine, SOFT_RCX,
					   (uint64_t)(operation - engine->operations.at));
			emit_help(engine, HELP_STRING);
		}
		operation++;
	}
	emit_chain_call(generator, CHAIN_DATA);
}

static void emit_conditionals(struct generator *generator)
{
	struct engine *engine = generator->engine;

	for (const struct sim_operation *operation = generator->first; operation < generator->end;
	     operation++) {
		if (operation->kind != SIM_CONDITIONAL)
			continue;

		struct sim_conditional *branch =
			list(generator, CHAIN_CONDITIONAL, sizeof(*branch));
		*branch = (struct sim_conditional){ sim_hash(operation->value),
						    sim_was_taken(engine, generator->exit,
								  operation) };
	}
	emit_chain_call(generator, CHAIN_CONDITIONAL);
}

/* Counts a miss unless ECX is the low half of the target: sub; neg; adc [misses], 0 */
static void emit_compare_target(struct engine *engine)
{
	EMIT(engine, 0x2b, MODRM(0, SOFT_RCX, 5));
	emit_relative(engine, &engine->cpu.rip, 0);
	EMIT(engine, 0xf7, MODRM(3, 3, SOFT_RCX), REX_W, 0x83, MODRM(0, 2, 5));
	emit_relative(engine, &engine->sim->totals[SOFT_SIM_BRANCH_MISSES], 1);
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

/* An indirect exit has the first two spilled already. */
static const uint8_t saved_registers[] = { SOFT_RAX, SOFT_RCX, SOFT_RDX, SOFT_RBX, SOFT_RSI };

static void emit_enter(struct engine *engine, size_t first_saved, uint32_t live_flags)
{
	size_t pushes = ARRAY_COUNT(saved_registers) - first_saved + (live_flags != 0);

	emit_spill(engine, SOFT_RSP);
	/* lea rsp, so that the pushes always end at the same place */
	emit_with_memory(engine, 0x8d, SOFT_RSP,
			 pointer_to(sim_stack_top(engine) + pushes * sizeof(uint64_t)));
	for (size_t i = first_saved; i < ARRAY_COUNT(saved_registers); i++)
		emit_byte(engine, PUSH + saved_registers[i]);
	if (live_flags) {
		emit_flags_to_rax(engine);
		emit_byte(engine, PUSH + SOFT_RAX);
	}
	emit_with_memory(engine, 0x8d, SOFT_RDX, engine->sim);
}

static void emit_leave(struct engine *engine, size_t first_saved, uint32_t live_flags)
{
	if (live_flags) {
		emit_byte(engine, POP + SOFT_RAX);
		emit_flags_from_rax(engine);
	}
	for (size_t i = ARRAY_COUNT(saved_registers); i-- > first_saved;)
		emit_byte(engine, POP + saved_registers[i]);
	emit_restore(engine, SOFT_RSP);
	if (first_saved)
		emit_load(engine, SOFT_RCX, &engine->cpu.rip);
}

void sim_emit_exit(struct engine *engine, const struct exit *exit, uint32_t live_flags)
{
	const struct trace *trace = &engine->traces.at[exit->trace];
	const struct sim_operation *first = &engine->operations.at[trace->first_operation];
	struct generator generator = { engine, exit, first, first, 0, FIRST_SCRATCH_SLOT };
	size_t first_saved = exit->kind == EXIT_INDIRECT ? 2 : 0;

	while (generator.end < first + trace->operation_count && generator.end->step < exit->steps)
		generator.end++;
	emit_enter(engine, first_saved, live_flags);
	emit_count(engine, exit->weights, 0);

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
	emit_leave(engine, first_saved, live_flags);
}
