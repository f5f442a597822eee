/* Lists a trace's operations for the simulators, and saves the registers that they need. */
#include "sim.h"
#include "soft/engine/emit.h"

static struct sim_operation *add(struct engine *engine, enum sim_kind kind, uint32_t step,
				 uint64_t value)
{
	struct sim_operation *operation =
		&engine->simulators.operations.at[engine->simulators.operations.count++];

	sim_of(engine)->recorder.span->count++;
	*operation = (struct sim_operation){ .value = value, .step = (uint8_t)step };
	operation->kind = kind & 7u;
	return operation;
}

/* Fetching the line that was the last of its set to be fetched changes nothing. */
static bool is_latest_in_set(const struct engine *engine, uint64_t line)
{
	uint64_t set_mask = sim_of(engine)->first_levels[SOFT_L1I].set_count - 1;

	for (uint32_t i = engine->simulators.operations.count;
	     i-- > sim_of(engine)->recorder.span->first;) {
		const struct sim_operation *earlier = &engine->simulators.operations.at[i];

		if (earlier->kind == SIM_FETCH && !((earlier->value ^ line) & set_mask))
			return earlier->value == line;
	}
	return false;
}

static void record_fetch(struct engine *engine, const struct step *step, uint32_t number)
{
	uint32_t shift = sim_of(engine)->first_levels[SOFT_L1I].line_shift;

	for (uint64_t line = step->pc >> shift; line <= (step_end(step) - 1) >> shift; line++)
		if (!is_latest_in_set(engine, line))
			add(engine, SIM_FETCH, number, line);
}

static uint16_t save(struct engine *engine, struct sim_recorder *recorder, uint8_t reg)
{
	if (reg == NO_REGISTER)
		return SLOT_ZERO;
	if (!recorder->slot_of[reg]) {
		recorder->slot_of[reg] = recorder->next_slot++;
		emit_store(engine, &sim_of(engine)->slots[recorder->slot_of[reg]], reg);
		if (reg == SOFT_RSP)
			recorder->stack_shift = 0;
	}
	return recorder->slot_of[reg];
}

static void record_access(struct engine *engine, struct sim_recorder *recorder,
			  struct sim_operation *operation, const struct step *step,
			  const struct access *access)
{
	uint32_t line_bytes = 1u << sim_of(engine)->first_levels[SOFT_L1D].line_shift;

	operation->base = save(engine, recorder, access->base);
	operation->index = save(engine, recorder, access->index);
	operation->shift = access->scale_shift & 3u;
	operation->segment = access->segment & 3u;
	operation->address32 = step->shape->address32 && access->base != SOFT_RSP;
	operation->last_byte =
		(uint8_t)((access->bytes < line_bytes ? access->bytes : line_bytes) - 1);
	if (step->shape->rip_relative && access->displacement_scale)
		operation->value = step_data_address(step);
	else
		operation->value =
			(uint64_t)(step_displacement(step) * access->displacement_scale +
				   access->offset +
				   (access->base == SOFT_RSP ? recorder->stack_shift : 0));
}

static void record_branch(struct engine *engine, const struct step *step, uint32_t number)
{
	uint8_t kind = step->shape->kind;

	if (kind == SHAPE_JCC || kind == SHAPE_LOOP)
		add(engine, SIM_CONDITIONAL, number, step->pc);
	if (kind == SHAPE_JUMP_INDIRECT || kind == SHAPE_CALL_INDIRECT)
		add(engine, SIM_INDIRECT, number, step->pc);
	if (kind == SHAPE_CALL || kind == SHAPE_CALL_INDIRECT)
		add(engine, SIM_CALL, number, step_end(step));
	if (kind == SHAPE_RETURN)
		add(engine, SIM_RETURN, number, 0);
}

void sim_begin_trace(struct engine *engine, struct trace *trace, const struct path *path)
{
	struct sim_recorder *recorder = &sim_of(engine)->recorder;

	(void)path;
	zero_bytes(recorder, sizeof(*recorder));
	recorder->next_slot = FIRST_FREE_SLOT;
	recorder->span = &engine->simulators.spans[trace - engine->traces.at];
	*recorder->span = (struct sim_span){ engine->simulators.operations.count, 0 };
}

void sim_record_before(struct engine *engine, const struct step *step, uint32_t number)
{
	struct sim_recorder *recorder = &sim_of(engine)->recorder;
	const struct shape *shape = step->shape;
	uint32_t caches = engine->config.events & SIM_CACHE_EVENTS;

	if (caches & ~SOFT_BIT(SOFT_SIM_L1D_MISSES))
		record_fetch(engine, step, number);
	recorder->first_of_step = engine->simulators.operations.count;
	for (uint32_t i = 0; i < shape->access_count && caches & ~SOFT_BIT(SOFT_SIM_L1I_MISSES);
	     i++)
		record_access(
			engine, recorder,
			add(engine, shape->kind == SHAPE_REP ? SIM_STRING : SIM_DATA, number, 0),
			step, &shape->accesses[i]);
	if (engine->config.events & SOFT_BIT(SOFT_SIM_BRANCH_MISSES))
		record_branch(engine, step, number);
}

void sim_record_after(struct engine *engine, const struct step *step)
{
	struct sim_recorder *recorder = &sim_of(engine)->recorder;
	const struct shape *shape = step->shape;
	uint32_t written = shape->registers_written;

	if (shape->stack_shift) {
		recorder->stack_shift += shape->stack_shift;
		written &= ~(1u << SOFT_RSP);
	}
	for (; written; written &= written - 1)
		recorder->slot_of[__builtin_ctz(written)] = 0;
	for (uint32_t i = recorder->first_of_step;
	     shape->kind == SHAPE_REP && i < engine->simulators.operations.count; i++)
		engine->simulators.operations.at[i].index =
			save(engine, recorder, shape->accesses[i - recorder->first_of_step].base);
}
