#include "translate.h"

#include "emit.h"
#include "pages.h"

#define UNCONDITIONAL 16u
#define CS_PREFIX 0x2eu
#define CACHE_LINE_BYTES 64u

struct translation {
	struct engine *engine;
	struct trace *trace;
	struct weights weights; /* of the steps so far */
	uint8_t steps;
};

/* Also writes its stub: mov dword [exit_id], id; jmp enter */
static struct exit *add_exit(struct translation *translation, enum exit_kind kind, uint64_t target)
{
	struct engine *engine = translation->engine;
	uint32_t id = engine->exits.count++;
	struct exit *exit = &engine->exits.at[id];
	uint8_t *cursor = engine->cursor;

	*exit = (struct exit){ .target = target,
			       .weights = translation->weights,
			       .trace = (uint32_t)(translation->trace - engine->traces.at),
			       .steps = translation->steps,
			       .kind = kind & 7u };
	translation->trace->exit_count++;
	engine->cursor = engine_exit_stub(engine, exit);
	emit_store_constant(engine, &engine->exit_id, id);
	emit_jump(engine, engine->enter);
	engine->cursor = cursor;
	return exit;
}

struct exit *translate_add_first_exit(struct engine *engine, struct trace *trace,
				      enum exit_kind kind)
{
	return add_exit(&(struct translation){ .engine = engine, .trace = trace }, kind, trace->pc);
}

/* A jump or jcc to the exit's stub, which can be pointed elsewhere while it runs. */
static void emit_site(struct engine *engine, struct exit *exit, uint32_t condition)
{
	uint32_t opcode_bytes = condition == UNCONDITIONAL ? 1 : 2;

	/* Another core sees a patch whole only if it lies within one cache line. */
	while (((uint64_t)engine->cursor + opcode_bytes) % CACHE_LINE_BYTES > CACHE_LINE_BYTES - 4)
		emit_byte(engine, CS_PREFIX);
	if (condition == UNCONDITIONAL)
		emit_jump(engine, engine_exit_stub(engine, exit));
	else
		emit_branch(engine, condition, engine_exit_stub(engine, exit));
	exit->site = engine_offset(engine) - 4;
}

/* The way that the path does not go becomes an exit. */
static void emit_conditional(struct translation *translation, const struct step *step)
{
	struct engine *engine = translation->engine;
	struct exit *exit = add_exit(translation, EXIT_BRANCH,
				     step->taken ? step_end(step) : step_target(step));

	weights_add(&exit->weights, weights_of_instruction(step->shape, !step->taken));
	exit->steps++;
	if (step->shape->kind == SHAPE_JCC) {
		emit_site(engine, exit, (step->shape->opcode & 15u) ^ step->taken);
		return;
	}
	/* loop 1f; jmp 2f; 1: jmp exit; 2: */
	emit_instruction(engine, step->bytes, step->shape->immediate_offset);
	EMIT(engine, 2, 0xeb, 0);
	uint8_t *hop = engine->cursor;
	emit_site(engine, exit, UNCONDITIONAL);
	hop[-1] = (uint8_t)(engine->cursor - hop);
}

/* The original address goes on the stack, so that unwinders and longjmp work unaided. */
static void emit_push_return_address(struct engine *engine, const struct step *step)
{
	if (step_end(step) <= INT32_MAX) {
		emit_byte(engine, 0x68);
		emit_int32(engine, (uint32_t)step_end(step));
		return;
	}
	/* One 8-byte store, not two halves, or the load at the return could not be forwarded. */
	uint64_t *literal = &engine->literals.at[engine->literals.count++];
	*literal = step_end(step);
	EMIT(engine, 0xff, MODRM(0, 6, 5));
	emit_relative(engine, literal, 0);
}

/* Does all that the branch does but jump, and leaves its target in RCX. */
static void emit_indirect_target(struct engine *engine, const struct step *step)
{
	emit_spill(engine, SOFT_RCX);
	if (step->shape->kind == SHAPE_RETURN) {
		emit_byte(engine, 0x58 + SOFT_RCX); /* pop rcx */
		if (step->shape->immediate_bytes)
			emit_advance(engine, SOFT_RSP, (uint16_t)step_immediate(step));
		return;
	}
	relocate_branch_operand(engine, step);
	if (step->shape->kind == SHAPE_CALL_INDIRECT)
		emit_push_return_address(engine, step);
}

static void emit_elements(struct engine *engine, const struct shape *shape, uint32_t step)
{
	emit_spill(engine, SOFT_RAX);
	emit_spill(engine, SOFT_RCX);
	/* The elements done are RCX before less RCX now: not rcx; lea rcx, [rax + rcx + 1] */
	emit_load(engine, SOFT_RAX, &engine->repeat_count);
	EMIT(engine, REX_W, 0xf7, MODRM(3, 2, SOFT_RCX));
	if (!shape->address32)
		emit_byte(engine, REX_W);
	EMIT(engine, 0x8d, MODRM(1, SOFT_RCX, 4), MODRM(0, SOFT_RCX, SOFT_RAX), 1);
	OBSERVE(engine, emit_elements, shape, step);
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}

/* Gives the register that is spilled if the step faults, or NO_REGISTER. */
static uint8_t emit_step(struct translation *translation, const struct step *step)
{
	struct engine *engine = translation->engine;

	switch (step->shape->kind) {
	case SHAPE_JCC:
	case SHAPE_LOOP:
		emit_conditional(translation, step);
		return NO_REGISTER;
	case SHAPE_JUMP:
		return NO_REGISTER;
	case SHAPE_CALL:
		emit_push_return_address(engine, step);
		return NO_REGISTER;
	case SHAPE_JUMP_INDIRECT:
	case SHAPE_CALL_INDIRECT:
	case SHAPE_RETURN:
		emit_indirect_target(engine, step);
		return SOFT_RCX;
	case SHAPE_REP:
		emit_store(engine, &engine->repeat_count, SOFT_RCX);
		emit_instruction(engine, step->bytes, step->shape->length);
		if (engine->needs.counts_elements)
			emit_elements(engine, step->shape, translation->steps);
		return NO_REGISTER;
	default:
		return relocate_instruction(engine, step);
	}
}

/*
 * Jumps to whatever the table has for the target's low 16 bits; the landing there compares the
 * rest. An empty entry leads to the miss handler. Each site has its own jump, which keeps the
 * processor's predictor useful.
 */
static void emit_lookup(struct translation *translation, const struct shape *branch)
{
	struct engine *engine = translation->engine;
	struct exit *exit = add_exit(translation, EXIT_INDIRECT, 0);
	struct departure departure = { .exit = exit, .live_flags = ALL_FLAGS, .scratch = SOFT_RAX };

	exit->branch_weights = weights_of_instruction(branch, true);
	emit_spill(engine, SOFT_RAX);
	emit_store(engine, &engine->cpu.rip, SOFT_RCX);
	departure_emit(engine, &departure);
	if (engine->stops)
		emit_store_constant(engine, &engine->indirect_exit, engine->exits.count - 1);
	OBSERVE(engine, emit_lookup, &departure);
	exit->site = engine_offset(engine);
	emit_load(engine, SOFT_RAX, &engine->lookup_base);
	/* movzx ecx, cx; mov ecx, [rax + rcx * 4 + table] */
	EMIT(engine, 0x0f, 0xb7, MODRM(3, SOFT_RCX, SOFT_RCX), 0x8b, MODRM(2, SOFT_RCX, 4),
	     MODRM(2, SOFT_RCX, SOFT_RAX));
	emit_int32(engine,
		   (uint32_t)((uint64_t)engine->lookup - engine_run_address(engine, engine->code)));
	/* lea rax, [rax + rcx]; jmp rax */
	EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RAX, 4), MODRM(0, SOFT_RCX, SOFT_RAX), 0xff,
	     MODRM(3, 4, SOFT_RAX));
	if (departure.hop) {
		departure.hop[-1] = (uint8_t)(engine->cursor - departure.hop);
		emit_jump(engine, engine->code);
	}
}

/* Where the target is already there, the exit is observed in line and jumps straight to it. */
static void emit_final_branch(struct translation *translation, const struct path *path)
{
	struct engine *engine = translation->engine;
	struct exit *exit = add_exit(translation, EXIT_BRANCH, path->next_pc);
	const struct trace *target = engine_find_trace(engine, path->next_pc);
	struct departure departure = { .exit = exit, .scratch = NO_REGISTER };

	exit->stack_move = path->stack_move & 7u;
	if (target && !engine->needs.refuses_in_line && !translation->trace->is_single &&
	    !path->stack_move &&
	    (!pages_must_check(engine, target) ||
	     (target->page == translation->trace->page && !translation->trace->checks_itself))) {
		departure.live_flags = target->live_flags;
		exit->is_in_line = true;
		exit->link = target->entry;
		departure_emit(engine, &departure);
		zero_bytes(&exit->weights, sizeof(exit->weights));
	}
	emit_site(engine, exit, UNCONDITIONAL);
	if (exit->link)
		patch_relative(engine->code + exit->site, engine->code + exit->link);
	if (departure.hop)
		departure.hop[-1] = (uint8_t)(emit_way_out(engine, exit) - departure.hop);
}

static void emit_ending(struct translation *translation, const struct path *path)
{
	struct engine *engine = translation->engine;

	if (path->end == PATH_INDIRECT) {
		emit_lookup(translation, path->steps[path->count - 1].shape);
	} else if (path->end == PATH_GOES_ON) {
		emit_final_branch(translation, path);
	} else {
		struct exit *exit = add_exit(translation, EXIT_BEFORE, path->next_pc);

		exit->detail = path->steps[path->count].kept_shape;
		emit_jump(engine, engine_exit_stub(engine, exit));
	}
}

struct trace *translate_declare(struct engine *engine, const struct path *path)
{
	uint64_t key = trace_key(path->pc, path->is_single);
	const struct trace *older = engine_find_trace(engine, key);
	struct trace *trace = &engine->traces.at[engine->traces.count];

	zero_bytes(trace, sizeof(*trace));
	trace->pc = path->pc;
	trace->live_flags = path->live_flags;
	trace->checks_itself = path->checks_itself;
	trace->is_single = path->is_single;
	if (older) {
		trace->entry = older->entry;
		trace->landing = older->landing;
	}
	table_put(&engine->trace_by_pc, key, engine->traces.count++);
	pages_add_trace(engine, trace, path);
	return trace;
}

static void record_step(struct engine *engine, const struct trace *trace, const struct step *step,
			uint32_t borrowed)
{
	engine->steps.at[engine->steps.count++] = (struct step_record){
		.place = (step->pc - trace->pc + STEP_PLACE_BIAS) & (2 * STEP_PLACE_BIAS - 1),
		.borrowed = (borrowed == NO_REGISTER ? SOFT_RSP : borrowed) & 7u,
		.shape = step->kept_shape,
		.code_end = (engine_offset(engine) - trace->body) & INT16_MAX,
		.taken = step->taken,
	};
}

void translate_emit(struct engine *engine, struct trace *trace, const struct path *path)
{
	struct translation translation = { .engine = engine, .trace = trace };

	trace->first_exit = engine->exits.count;
	trace->first_step = engine->steps.count;
	trace->step_count = (uint8_t)path->count;
	trace->start = engine_offset(engine);
	if (path->checks_itself)
		pages_emit_self_check(engine, trace, path);
	OBSERVE(engine, begin_trace, trace, path);
	if (trace->entry)
		patch_jump(engine->code + trace->entry, engine->code + trace->start);
	else
		trace->entry = trace->start;
	trace->body = engine_offset(engine);

	for (uint32_t i = 0; i < path->count; i++) {
		const struct step *step = &path->steps[i];

		OBSERVE(engine, before_step, step, i);
		if (path->stack_move && i + 1 == path->count)
			engine->needs.emit_before_move(engine, step, path->stack_move);
		uint8_t borrowed = emit_step(&translation, step);
		OBSERVE(engine, after_step, step);
		record_step(engine, trace, step, borrowed);
		weights_add(&translation.weights, weights_of_instruction(step->shape, step->taken));
		translation.steps++;
	}
	emit_ending(&translation, path);
	OBSERVE(engine, end_trace, trace, path);
}
