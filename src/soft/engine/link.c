/* Follows an exit to its target, and joins the two so that next time the engine is not needed. */
#include "engine.h"

#include "emit.h"
#include "pages.h"
#include "translate.h"

#define BRANCH_TARGET_ALIGNMENT 16u

struct exit *engine_retire(struct engine *engine)
{
	if (engine->exit_id < FIRST_EXIT_ID)
		return NULL;

	struct exit *exit = &engine->exits.at[engine->exit_id];
	OBSERVE(engine, retire, exit->weights, 1);
	engine->cpu.rip = exit->target;
	return exit;
}

void engine_retire_branch(struct engine *engine, const struct shape *shape, uint64_t target,
			  uint64_t stack)
{
	OBSERVE(engine, retire, weights_of_instruction(shape, false), 1);
	OBSERVE(engine, take_instruction, shape, target, stack);
	engine->latest_single_pc = engine->cpu.rip;
	engine->cpu.rip = target;
	engine->cpu.gpr[SOFT_RSP] = stack;
}

void engine_retire_instruction(struct engine *engine, const struct shape *shape)
{
	engine_retire_branch(engine, shape, engine->cpu.rip + shape->length,
			     engine->cpu.gpr[SOFT_RSP]);
}

static void begin_piece(struct engine *engine, const struct trace *trace, bool is_landing)
{
	engine->pieces.at[engine->pieces.count++] =
		(struct piece){ engine_offset(engine),
				(uint32_t)(trace - engine->traces.at) & INT32_MAX, is_landing };
}

/*
 * Compares the key at `looked_for` with this one, by lea and jrcxz so that the flags survive. On a
 * mismatch it goes on to the landing that had this table entry before, by the jump that it gives.
 */
static const uint8_t *emit_comparison(struct engine *engine, struct trace *trace,
				      const uint64_t *looked_for, uint64_t key)
{
	uint32_t *entry = &engine->lookup[key % LOOKUP_ENTRIES];

	begin_piece(engine, trace, true);
	trace->landing = engine_offset(engine);
	emit_load(engine, SOFT_RCX, looked_for);
	if (pages_must_check(engine, trace)) {
		emit_load(engine, SOFT_RAX, &engine->pages.at[trace->page].landing_key);
		/* lea rcx, [rcx + rax - offset in the page] */
		EMIT(engine, REX_W, 0x8d, MODRM(2, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RCX));
		emit_int32(engine, (uint32_t) - (trace->pc % PAGE_BYTES));
	} else if (key <= INT32_MAX) {
		emit_advance(engine, SOFT_RCX, -(int32_t)key);
	} else {
		emit_move_constant(engine, SOFT_RAX, -key);
		/* lea rcx, [rcx + rax] */
		EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RCX));
	}
	EMIT(engine, 0xe3, JUMP_BYTES); /* jrcxz over the jump */

	const uint8_t *mismatch = engine->cursor;
	emit_jump(engine, engine->code + *entry);
	*entry = trace->landing;
	begin_piece(engine, trace, false);
	return mismatch;
}

static void emit_landing(struct engine *engine, struct trace *trace)
{
	const uint64_t *key = engine->needs.lookup_key;

	if (key)
		engine->needs.emit_landing(engine, emit_comparison(engine, trace, key, *key));
	else
		emit_comparison(engine, trace, &engine->cpu.rip, trace->pc);
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}

static void emit_link(struct engine *engine, struct exit *exit, const struct trace *target)
{
	const struct trace *source = &engine->traces.at[exit->trace];
	struct departure departure = { .exit = exit,
				       .live_flags = target->live_flags,
				       .scratch = NO_REGISTER };

	exit->link = engine_offset(engine);
	/* It goes back to the engine if the target's page has not been checked. */
	if (pages_must_check(engine, target) &&
	    (source->checks_itself || source->page != target->page)) {
		const uint8_t *way_out = departure_guard(engine, &departure);

		emit_load(engine, SOFT_RCX, &engine->pages.at[target->page].is_checked);
		emit_jrcxz(engine, way_out);
	}
	OBSERVE(engine, emit_guard, &departure);
	departure_emit(engine, &departure);
}

/* What led to a trace, and so what has to be written to get there directly. */
struct arrival {
	struct exit *exit;
	bool by_lookup;
	bool is_single; /* it wants a trace of one instruction */
};

static bool lacks_landing(const struct engine *engine, const struct arrival *arrival,
			  const struct trace *trace)
{
	return arrival->by_lookup &&
	       (engine->needs.lookup_key ? engine->needs.lacks_landing(engine) : !trace->landing);
}

/*
 * Writes the landing or the link, if it is missing. With `may_run_on` it can end by running into
 * the code that is written next; otherwise it ends in a jump, whose address it gives.
 */
static uint8_t *emit_approach(struct engine *engine, const struct arrival *arrival,
			      struct trace *trace, bool may_run_on)
{
	bool needs_landing = lacks_landing(engine, arrival, trace);
	bool needs_link = arrival->exit && !arrival->exit->link;

	/* Nothing runs into this, so it can start where the processor fetches best. */
	engine->cursor += -(uint64_t)engine->cursor % BRANCH_TARGET_ALIGNMENT;
	if (needs_landing)
		emit_landing(engine, trace);
	else if (needs_link || !trace->start)
		begin_piece(engine, trace, false);
	if (needs_link)
		emit_link(engine, arrival->exit, trace);
	if ((!needs_landing && !needs_link) || may_run_on)
		return NULL;

	uint8_t *jump = engine->cursor;
	emit_jump(engine, engine->code + trace->entry);
	return jump;
}

static void flush(struct engine *engine, struct arrival *arrival)
{
	engine_flush(engine);
	arrival->exit = NULL;
}

static bool make_room(struct engine *engine, struct arrival *arrival)
{
	if (engine_has_room(engine))
		return true;
	flush(engine, arrival);
	if (engine_has_room(engine))
		return true;
	engine->obstacle = SOFT_OUT_OF_MEMORY;
	return false;
}

static struct trace *translate(struct engine *engine, struct arrival *arrival)
{
	struct path path;

	for (;;) {
		if (!make_room(engine, arrival))
			return NULL;
		if (!path_plan(engine, &path, engine->cpu.rip, arrival->is_single)) {
			engine->obstacle = SOFT_UNREADABLE_CODE;
			return NULL;
		}
		/* Links to a trace that checks itself rely on its successor doing so too. */
		if (pages_agree_with(engine, &path) &&
		    (path.checks_itself ||
		     !engine_find_trace(engine, trace_key(path.pc, path.is_single))))
			break;
		flush(engine, arrival);
	}

	struct trace *trace = translate_declare(engine, &path);
	uint8_t *jump = emit_approach(engine, arrival, trace, !path.checks_itself);

	translate_emit(engine, trace, &path);
	if (jump)
		patch_jump(jump, engine->code + trace->entry);
	return trace;
}

/* The trace for `cpu.rip` if there is one that can be used, joined to the arrival. */
static struct trace *reuse(struct engine *engine, struct arrival *arrival)
{
	struct trace *trace =
		engine_find_trace(engine, trace_key(engine->cpu.rip, arrival->is_single));

	if (!trace)
		return NULL;

	bool is_joined =
		!lacks_landing(engine, arrival, trace) && (!arrival->exit || arrival->exit->link);
	if ((pages_must_check(engine, trace) &&
	     !pages_check(engine, &engine->pages.at[trace->page])) ||
	    (!is_joined && !engine_has_room(engine))) {
		flush(engine, arrival);
		return NULL;
	}
	if (!is_joined)
		emit_approach(engine, arrival, trace, false);
	return trace;
}

uint64_t engine_link(struct engine *engine, struct exit *from)
{
	bool is_stale = from && from->kind == EXIT_STALE;
	bool is_from_single = from && engine->traces.at[from->trace].is_single;
	bool is_watched = from && from->stack_move > MOVE_UNWINDING;
	struct arrival arrival = {
		.exit = from && from->kind == EXIT_BRANCH && !is_from_single && !is_watched ? from
											    : NULL,
		.by_lookup = engine->exit_id == EXIT_ID_MISS,
		.is_single = (from && from->kind == EXIT_TO_SINGLE) || (is_stale && is_from_single),
	};

	if (engine->is_stepping)
		arrival = (struct arrival){ .is_single = true };

	struct trace *trace = is_stale ? NULL : reuse(engine, &arrival);

	if (arrival.is_single)
		engine->latest_single_pc = engine->cpu.rip;
	if (!trace)
		trace = translate(engine, &arrival);
	if (!trace)
		return 0;
	OBSERVE(engine, finish_link);
	if (arrival.exit)
		patch_relative(engine->code + arrival.exit->site,
			       engine->code + arrival.exit->link);
	return engine_run_address(engine, engine->code + trace->entry);
}
