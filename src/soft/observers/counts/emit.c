/* The code that adds to counters. */
#include "soft/engine/emit.h"
#include "soft/observers/journal/writer.h"

/* Compilers use it last, so a spill seldom delays the program's own work. */
#define COUNTING_SCRATCH SOFT_R11

static uint32_t plan(struct engine *engine, uint64_t weights, struct counter_add *adds)
{
	uint32_t lane = engine->alarms.events ? 0 : engine->exits.count + engine->pieces.count;

	return counters_plan(&engine->counters, weights, lane, adds);
}

/* mov scratch, [counter]; lea scratch, [scratch + amount]; mov [counter], scratch */
static void emit_adds_with(struct engine *engine, const struct counter_add *adds, uint32_t count,
			   uint32_t scratch)
{
	for (uint32_t i = 0; i < count; i++) {
		emit_load(engine, scratch, adds[i].counter);
		emit_advance(engine, scratch, adds[i].amount);
		emit_store(engine, adds[i].counter, scratch);
	}
}

/* inc qword [counter], or add qword [counter], amount */
static void emit_add(struct engine *engine, const struct counter_add *add)
{
	if (add->amount == 1) {
		emit_with_memory(engine, 0xff, 0, add->counter);
	} else if (add->amount <= INT8_MAX) {
		EMIT(engine, REX_W, 0x83, MODRM(0, 0, 5));
		emit_relative(engine, add->counter, 1);
		emit_byte(engine, add->amount);
	} else {
		EMIT(engine, REX_W, 0x81, MODRM(0, 0, 5));
		emit_relative(engine, add->counter, 4);
		emit_int32(engine, add->amount);
	}
}

static void emit_adds(struct engine *engine, const struct counter_add *adds, uint32_t count,
		      uint32_t live_flags)
{
	bool only_increments = true;

	for (uint32_t i = 0; i < count; i++)
		only_increments &= adds[i].amount == 1;
	/* inc leaves CF alone. */
	if (!(live_flags & ~(only_increments ? FLAG_CF : 0))) {
		for (uint32_t i = 0; i < count; i++)
			emit_add(engine, &adds[i]);
	} else if (count) {
		emit_spill(engine, COUNTING_SCRATCH);
		emit_adds_with(engine, adds, count, COUNTING_SCRATCH);
		emit_restore(engine, COUNTING_SCRATCH);
	}
}

void emit_count(struct engine *engine, uint64_t weights, uint32_t live_flags)
{
	struct counter_add adds[SOFT_EXACT_EVENTS];

	emit_adds(engine, adds, plan(engine, weights, adds), live_flags);
}

void emit_increment(struct engine *engine, uint64_t *counter, uint32_t live_flags)
{
	emit_adds(engine, &(struct counter_add){ counter, 1 }, 1, live_flags);
}

void emit_count_with(struct engine *engine, uint64_t weights, uint32_t scratch)
{
	struct counter_add adds[SOFT_EXACT_EVENTS];

	emit_adds_with(engine, adds, plan(engine, weights, adds), scratch);
}

/* mov rax, [total]; lea rax, [rax + rcx * per_element]; mov [total], rax */
static void emit_add_elements(struct engine *engine, enum soft_event event, uint32_t per_element)
{
	uint64_t *total = &engine->counters.zone->totals[0][event];

	if (!per_element || !(engine->config.events & SOFT_BIT(event)))
		return;
	emit_load(engine, SOFT_RAX, total);
	EMIT(engine, REX_W, 0x8d, MODRM(0, SOFT_RAX, 4));
	emit_byte(engine, MODRM(per_element - 1, SOFT_RCX, SOFT_RAX));
	emit_store(engine, total, SOFT_RAX);
}

void emit_count_elements(struct engine *engine, const struct shape *shape, uint32_t step)
{
	if (!(engine->config.events & SOFT_ACCESS_EVENTS) && !journal_wants_elements(engine))
		return;
	emit_spill(engine, SOFT_RAX);
	emit_spill(engine, SOFT_RCX);
	/* The elements done are RCX before less RCX now: not rcx; lea rcx, [rax + rcx + 1] */
	emit_load(engine, SOFT_RAX, &engine->repeat_count);
	EMIT(engine, REX_W, 0xf7, MODRM(3, 2, SOFT_RCX));
	if (!shape->address32)
		emit_byte(engine, REX_W);
	EMIT(engine, 0x8d, MODRM(1, SOFT_RCX, 4), MODRM(0, SOFT_RCX, SOFT_RAX), 1);
	emit_add_elements(engine, SOFT_LOADS, shape->loads);
	emit_add_elements(engine, SOFT_STORES, shape->stores);
	if (journal_wants_elements(engine))
		journal_emit_elements(engine, step);
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}
