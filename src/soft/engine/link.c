/* Follows an exit to its target, and joins the two so that next time the engine is not needed. */
#include "engine.h"

#include "emit.h"
#include "pages.h"
#include "soft/observers/journal/writer.h"
#include "soft/observers/sim/sim.h"
#include "translate.h"

#define BRANCH_TARGET_ALIGNMENT 16u

struct exit *engine_retire(struct engine *engine)
{
	if (engine->exit_id < FIRST_EXIT_ID)
		return NULL;

	struct exit *exit = &engine->exits.at[engine->exit_id];
	counters_add(&engine->counters, exit->weights, 1);
	engine->cpu.rip = exit->target;
	return exit;
}

void engine_observe(struct engine *engine, const struct exit *exit)
{
	if (engine->sim && exit)
		sim_run(engine, exit, exit->steps);
	if (engine->journal.is_open)
		journal_note_exit(engine, exit);
}

void engine_retire_branch(struct engine *engine, const struct shape *shape, uint64_t target,
			  uint64_t stack)
{
	if (engine->sim)
		sim_fetch_instruction(engine, engine->cpu.rip, shape->length);
	counters_add(&engine->counters, weights_of_instruction(shape, false), 1);
	journal_note_instruction(engine, shape, target, stack);
	engine->alarms.latest_pc = engine->cpu.rip;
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
	if (journal_has_pairs(engine))
		journal_emit_pair(engine,
				  emit_comparison(engine, trace, &engine->journal.lookup_key,
						  engine->journal.lookup_key));
	else
		emit_comparison(engine, trace, &engine->cpu.rip, trace->pc);
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}

/*
 * Goes back to the engine if the page, unless that is NULL, has not been checked, or if the
 * journal's segment is full. Leaves RCX spilled.
 */
static void emit_checks(struct engine *engine, struct exit *exit, const struct page *page)
{
	const uint8_t *way_out = emit_way_out(engine, exit);

	exit->link = engine_offset(engine);
	emit_spill(engine, SOFT_RCX);
	if (page) {
		emit_load(engine, SOFT_RCX, &page->is_checked);
		emit_jrcxz(engine, way_out);
	}
	if (engine->journal.is_open)
		journal_emit_room_check(engine, way_out);
	if (exit->stack_move)
		journal_emit_move_check(engine, exit->stack_move, way_out);
}

static void emit_link(struct engine *engine, struct exit *exit, const struct trace *target)
{
	const struct trace *source = &engine->traces.at[exit->trace];
	bool checks_page = pages_must_check(engine, target) &&
			   (source->checks_itself || source->page != target->page);
	bool has_checks = checks_page || engine->journal.is_open;
	uint64_t *counter = journal_take_counter(engine, exit);

	exit->link = engine_offset(engine);
	if (counter) {
		emit_increment(engine, counter, target->live_flags);
		return;
	}
	if (has_checks) {
		emit_checks(engine, exit, checks_page ? &engine->pages.at[target->page] : NULL);
		if (!engine->sim) {
			emit_count_with(engine, exit->weights, SOFT_RCX);
			journal_emit_exit(engine, exit);
		}
		emit_restore(engine, SOFT_RCX);
	}
	if (engine->sim)
		sim_emit_exit(engine, exit, target->live_flags);
	else if (!has_checks)
		emit_count(engine, exit->weights, target->live_flags);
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
	const struct journal_writer *journal = &engine->journal;

	if (!arrival->by_lookup || !journal_has_pairs(engine))
		return arrival->by_lookup && !trace->landing;
	return journal->missed_exit && !table_find(&journal->pair_by_key, journal->lookup_key);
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
	journal_describe_trace(engine, trace, &path);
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
		.is_single = (from && from->kind == EXIT_ALARM) || (is_stale && is_from_single),
	};

	if (engine->is_stepping)
		arrival = (struct arrival){ .is_single = true };

	struct trace *trace = is_stale ? NULL : reuse(engine, &arrival);

	if (arrival.is_single)
		engine->alarms.latest_pc = engine->cpu.rip;
	if (!trace)
		trace = translate(engine, &arrival);
	if (!trace)
		return 0;
	if (engine->sim)
		sim_emit_detours(engine);
	if (arrival.exit)
		patch_relative(engine->code + arrival.exit->site,
			       engine->code + arrival.exit->link);
	/* An exit that adds to a counter might never write again. */
	if (engine->journal.is_open) {
		journal_publish(engine);
		journal_steer_lookups(engine);
	}
	return engine_run_address(engine, engine->code + trace->entry);
}
