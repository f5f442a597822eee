/* Gets a thread out of the code cache, and back to a state that the program knows. */
#pragma once

#include "engine.h"

static inline bool interrupt_is_in_cache(const struct engine *engine, uint64_t address)
{
	return address >= engine_run_address(engine, engine->first_trace_code) &&
	       address < engine_run_address(engine, engine->code_end);
}

/*
 * With `attention` set: makes a thread that was stopped anywhere in the engine dispatch soon. True
 * means that the host must resume it at gate_redispatch.
 */
bool interrupt_hasten(struct engine *engine, uint64_t *rip, uint64_t rsp);
/* The same from another thread, which cannot know where this one is. */
void interrupt_everywhere(struct engine *engine);

/*
 * `cpu` has the registers at a fault in the cache, or after a trap. Turns them into the program's
 * own and counts what had retired. Gives 0; or, if the fault was the engine's check of code that
 * has gone, changes nothing and gives where to resume.
 */
uint64_t interrupt_recover(struct engine *engine, struct soft_cpu *cpu, bool is_trap);
