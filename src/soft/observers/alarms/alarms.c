#include "soft/engine/emit.h"
#include "soft/engine/translate.h"

/* So that a total less its due is 0 in the top byte just when it is not negative. */
#define FURTHEST_DUE (UINT64_C(1) << 55)
#define UNBOUNDED (FURTHEST_DUE + 1)

static uint64_t *total_of(const struct engine *engine, uint32_t event)
{
	return &engine->counters.zone->totals[0][event];
}

void alarm_set(struct engine *engine, uint32_t events, const uint64_t left[SOFT_EVENTS])
{
	if (events != engine->alarms.events) {
		engine->alarms.events = events;
		observers_join(engine);
		engine_flush(engine);
	}
	for (; events; events &= events - 1) {
		uint32_t event = (uint32_t)__builtin_ctz(events);

		engine->alarms.negated_dues[event] =
			-(*total_of(engine, event) +
			  (left[event] < FURTHEST_DUE ? left[event] : FURTHEST_DUE));
	}
}

bool alarm_is_due(const struct engine *engine)
{
	for (uint32_t events = engine->alarms.events; events; events &= events - 1) {
		uint32_t event = (uint32_t)__builtin_ctz(events);

		if ((int64_t)(*total_of(engine, event) + engine->alarms.negated_dues[event]) >= 0)
			return true;
	}
	return false;
}

/* The most that one instruction can add. An access or an instruction may span two lines. */
static uint64_t most_of(const struct shape *shape, enum soft_event event)
{
	if (event == SOFT_SIM_BRANCH_MISSES)
		return weight_of(weights_of_instruction(shape, true), SOFT_BRANCHES);
	if (shape->kind == SHAPE_REP && event >= SOFT_LOADS)
		return UNBOUNDED;
	if (event < SOFT_EXACT_EVENTS)
		return weight_of(weights_of_instruction(shape, true), event);
	return (event == SOFT_SIM_L1D_MISSES ? 0 : 2) +
	       (event == SOFT_SIM_L1I_MISSES ? 0 : 2u * shape->access_count);
}

/* RAX and RCX are scratch. Goes to `due` if the total and `most` together reach the due. */
static void emit_comparison(struct engine *engine, uint32_t event, uint64_t most,
			    const uint8_t *due)
{
	if (most > INT32_MAX) {
		emit_jump(engine, due);
		return;
	}
	emit_load(engine, SOFT_RCX, total_of(engine, event));
	emit_load(engine, SOFT_RAX, &engine->alarms.negated_dues[event]);
	/* lea rcx, [rcx + rax + most]; bswap rcx; movzx ecx, cl; and if that is 0, jmp due */
	EMIT(engine, REX_W, 0x8d, MODRM(2, SOFT_RCX, 4), MODRM(0, SOFT_RAX, SOFT_RCX));
	emit_int32(engine, (uint32_t)most);
	EMIT(engine, REX_W, 0x0f, 0xc8 + SOFT_RCX, 0x0f, 0xb6, MODRM(3, SOFT_RCX, SOFT_RCX),
	     OPCODE_JRCXZ, 2, 0xeb, JUMP_BYTES);
	emit_jump(engine, due);
}

/* Leaves the trace at its start if an alarm may fall due along the path. */
static void emit_check(struct engine *engine, struct trace *trace, const struct path *path)
{
	if (path->is_single)
		return;
	emit_spill(engine, SOFT_RAX);
	emit_spill(engine, SOFT_RCX);
	EMIT(engine, 0xeb, 0); /* jmp over the way out */

	uint8_t *due = engine->cursor;
	emit_restore(engine, SOFT_RAX);
	emit_way_out(engine, translate_add_first_exit(engine, trace, EXIT_TO_SINGLE));
	due[-1] = (uint8_t)(engine->cursor - due);
	for (uint32_t events = engine->alarms.events; events; events &= events - 1) {
		uint32_t event = (uint32_t)__builtin_ctz(events);
		uint64_t most = 0;

		for (uint32_t i = 0; i < path->count; i++)
			most += most_of(path->steps[i].shape, event);
		emit_comparison(engine, event, most, due);
	}
	emit_restore(engine, SOFT_RAX);
	emit_restore(engine, SOFT_RCX);
}

static bool join(const struct engine *engine, struct observer_needs *needs)
{
	(void)needs;
	return engine->alarms.events;
}

const struct observer alarms_observer = { .join = join, .hooks.begin_trace = emit_check };
