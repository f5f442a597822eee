/*
 * The machine code of a loop_function that calls one function with its context. Each platform's
 * assembly has the pattern for its calling convention, and it is copied before it runs.
 */
#ifndef BENCH_HARNESS_LOOP_PATTERN_H
#define BENCH_HARNESS_LOOP_PATTERN_H

#include <stdint.h>
#include <string.h>

#define OPCODE_RET 0xc3

extern const uint8_t loop_pattern[], loop_pattern_return[], loop_pattern_end[];

/* `target` must be within a direct call's reach of `code`. */
static inline void loop_pattern_write(uint8_t *code, uintptr_t target)
{
	uint8_t *after_call = code + ((uintptr_t)loop_pattern_return - (uintptr_t)loop_pattern);
	uint32_t distance = (uint32_t)(target - (uintptr_t)after_call);

	memcpy(code, loop_pattern, (uintptr_t)loop_pattern_end - (uintptr_t)loop_pattern);
	memcpy(after_call - sizeof(distance), &distance, sizeof(distance));
}

#endif
