#include "call_loops.h"

#include <string.h>

#define OPCODE_RET 0xc3

/*
 * The machine code of a loop_function that calls one function with its context. The assembly has a
 * pattern for each calling convention.
 */
extern const uint8_t loop_pattern[], loop_pattern_return[], loop_pattern_end[];

/* `target` must be within a direct call's reach of `code`. */
static void write_loop(uint8_t *code, uintptr_t target)
{
	uint8_t *after_call = code + ((uintptr_t)loop_pattern_return - (uintptr_t)loop_pattern);
	uint32_t distance = (uint32_t)(target - (uintptr_t)after_call);

	memcpy(code, loop_pattern, (uintptr_t)loop_pattern_end - (uintptr_t)loop_pattern);
	memcpy(after_call - sizeof(distance), &distance, sizeof(distance));
}

struct call_loops call_loops_make(tare_bench_function function)
{
	struct loop_pages *pages = loop_pages_map_near((uintptr_t)function);

	if (!pages)
		return (struct call_loops){ NULL, NULL };
	pages->nothing = OPCODE_RET;
	write_loop(pages->loops[0], (uintptr_t)function);
	write_loop(pages->loops[1], (uintptr_t)&pages->nothing);
	if (loop_pages_seal(pages))
		return (struct call_loops){ (loop_function)pages->loops[0],
					    (loop_function)pages->loops[1] };
	loop_pages_unmap(pages);
	return (struct call_loops){ NULL, NULL };
}

void call_loops_free(struct call_loops loops)
{
	if (loops.body)
		loop_pages_unmap((struct loop_pages *)loops.body);
}
