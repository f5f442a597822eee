/* The counters as an observer: the code that adds to them. */
#include "soft/engine/emit.h"

/* Compilers use it last, so a spill seldom delays the program's own work. */
#define COUNTING_SCRATCH SOFT_R11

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
		      const struct departure *departure)
{
	bool only_increments = true;

	for (uint32_t i = 0; i < count; i++)
		only_increments &= adds[i].amount == 1;
	if (departure->scratch != NO_REGISTER && !departure->are_flags_saved) {
		emit_adds_with(engine, adds, count, departure->scratch);
	} else if (departure->are_flags_saved ||
		   !(departure->live_flags & ~(only_increments ? FLAG_CF : 0))) { /* inc keeps CF */
		for (uint32_t i = 0; i < count; i++)
			emit_add(engine, &adds[i]);
	} else if (count) {
		emit_spill(engine, COUNTING_SCRATCH);
		emit_adds_with(engine, adds, count, COUNTING_SCRATCH);
		emit_restore(engine, COUNTING_SCRATCH);
	}
}

void counters_emit_increment(struct engine *engine, uint64_t *counter,
			     const struct departure *departure)
{
	emit_adds(engine, &(struct counter_add){ counter, 1 }, 1, departure);
}

static void emit_exit(struct engine *engine, struct departure *departure)
{
	struct counter_add adds[SOFT_EXACT_EVENTS];
	uint32_t lane = engine->alarms.events ? 0 : engine->exits.count + engine->pieces.count;

	emit_adds(engine, adds,
		  counters_plan(&engine->counters, departure->exit->weights, lane, adds),
		  departure);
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

static void emit_elements(struct engine *engine, const struct shape *shape, uint32_t step)
{
	(void)step;
	emit_add_elements(engine, SOFT_LOADS, shape->loads);
	emit_add_elements(engine, SOFT_STORES, shape->stores);
}

static void retire(struct engine *engine, struct weights weights, int64_t times)
{
	counters_add(&engine->counters, weights, times);
}

static void take_elements(struct engine *engine, const struct shape *shape, uint32_t step,
			  uint64_t count)
{
	struct weights weights = { { 0 } };

	(void)step;
	weights_put(&weights, SOFT_LOADS, shape->loads);
	weights_put(&weights, SOFT_STORES, shape->stores);
	retire(engine, weights, (int64_t)count);
}

static void place(struct engine *engine, uint64_t *next)
{
	engine->counters.zone = engine_carve(next, COUNTER_ZONE_BYTES);
}

static int configure(struct engine *engine, const struct soft_config *former)
{
	(void)former;
	counters_select(&engine->counters, engine->config.events);
	return 0;
}

static bool join(const struct engine *engine, struct observer_needs *needs)
{
	needs->counts_elements |= (engine->config.events & SOFT_ACCESS_EVENTS) != 0;
	return true;
}

static void prefault(struct engine *engine)
{
	host_populate(engine->counters.zone, 16u << 10);
	table_reserve(&engine->counters.slot_by_weights, 2000);
}

static void destroy(struct engine *engine)
{
	table_clear(&engine->counters.slot_by_weights);
}

const struct observer counters_observer = {
	.place = place,
	.configure = configure,
	.join = join,
	.prefault = prefault,
	.destroy = destroy,
	.hooks = { .emit_elements = emit_elements,
		   .emit_exit = emit_exit,
		   .retire = retire,
		   .take_elements = take_elements },
};
