#include "interrupt.h"

#include "emit.h"
#include "translate.h"

#define TAIL_BYTES 13u

static const struct piece *piece_at(const struct engine *engine, uint32_t offset)
{
	uint32_t low = 0;
	uint32_t high = engine->pieces.count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (engine->pieces.at[middle].start <= offset)
			low = middle;
		else
			high = middle;
	}
	return &engine->pieces.at[low];
}

/* The link itself stays, and the engine points the site at it again when it next comes by. */
static void unlink_exit(struct engine *engine, const struct exit *exit)
{
	if (exit->kind == EXIT_BRANCH && exit->link)
		patch_relative(engine->code + exit->site, engine_exit_stub(engine, exit));
}

/* For a thread stopped at `address`: makes it leave at its next exit. Gives where to resume it. */
static uint64_t interrupt_at(struct engine *engine, uint64_t address)
{
	uint32_t offset = (uint32_t)(address - engine_run_address(engine, engine->code));
	const struct piece *piece = piece_at(engine, offset);
	/* The piece may only lead to a trace, or to one that has since been replaced. */
	const struct trace *named = &engine->traces.at[piece->trace];
	const struct trace *trace =
		engine_find_trace(engine, trace_key(named->pc, named->is_single));

	/* From a lookup's start to a landing's end, all is set up for the miss handler. */
	if (piece->is_landing)
		return engine_run_address(engine, engine->code);
	engine_divert_lookups(engine, true);
	for (uint32_t i = 0; i < trace->exit_count; i++) {
		const struct exit *exit = &engine->exits.at[trace->first_exit + i];

		if (exit->kind == EXIT_INDIRECT && offset - exit->site < LOOKUP_CODE_BYTES)
			return engine_run_address(engine, engine->code);
		unlink_exit(engine, exit);
	}
	return address;
}

void interrupt_everywhere(struct engine *engine)
{
	engine_divert_lookups(engine, true);
	for (uint32_t i = FIRST_EXIT_ID; i < engine->exits.count; i++)
		unlink_exit(engine, &engine->exits.at[i]);
}

uint64_t interrupt_recover(struct engine *engine, struct soft_cpu *cpu, bool is_trap)
{
	uint32_t offset = (uint32_t)(cpu->rip - is_trap - engine_run_address(engine, engine->code));
	const struct trace *trace = &engine->traces.at[piece_at(engine, offset)->trace];
	const struct step_record *first = &engine->steps.at[trace->first_step];
	const struct step_record *step = first;
	struct weights weights = { { 0 } };

	if (offset < trace->body)
		return engine_run_address(engine, engine->code + trace->check_failed);
	for (; step + 1 < first + trace->step_count && step->code_end <= offset - trace->body;
	     step++)
		weights_add(&weights, weights_of_instruction(&engine->shapes.shapes[step->shape],
							     step->taken));

	const struct shape *shape = &engine->shapes.shapes[step->shape];
	cpu->rip = trace->pc + step->place - STEP_PLACE_BIAS;
	if (step->borrowed != SOFT_RSP)
		cpu->gpr[step->borrowed] = engine->cpu.gpr[step->borrowed];
	if (is_trap) {
		weights_add(&weights, weights_of_instruction(shape, false));
		cpu->rip += shape->length;
	}
	OBSERVE(engine, retire, weights, 1);

	/* The last exit is the one that follows the path all the way. */
	const struct exit *last = &engine->exits.at[trace->first_exit + trace->exit_count - 1];
	uint32_t steps = (uint32_t)(step - first) + is_trap;
	if (shape->kind == SHAPE_REP)
		OBSERVE(engine, take_elements, shape, steps,
			shape_elements(shape, engine->repeat_count, cpu->gpr[SOFT_RCX]));
	OBSERVE(engine, take_part, last, steps);
	return 0;
}

/* Wherever else the thread is, it is on its way to a gate that looks at `attention`. */
bool interrupt_hasten(struct engine *engine, uint64_t *rip, uint64_t rsp)
{
	uint64_t helper_stack = engine_helper_stack(engine);

	if (interrupt_is_in_cache(engine, *rip))
		*rip = interrupt_at(engine, *rip);
	else if (helper_stack - rsp - 1 < PAGE_BYTES) /* it will return to the middle of a link */
		interrupt_at(engine, load64(pointer_to(helper_stack - sizeof(uint64_t))));
	else
		return is_between(*rip, gate_resume, gate_resume_end) ||
		       *rip - engine->tail < TAIL_BYTES;
	return false;
}
