/* The processor that a translated program is shown, and the random numbers that it is given. */
#pragma once

#include "program.h"

/*
 * Carries out a cpuid. `level` is as in struct soft_settings. `is_starting`: the dynamic linker
 * asks, in the only thread, so an answer from a moment ago will do.
 */
void processor_identify(struct soft_cpu *cpu, uint32_t level, bool is_starting);
/* Of the basic or the extended leaves, whichever this one is among. */
uint32_t processor_highest_leaf(uint32_t leaf, uint32_t level);

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static inline void random_fill(uint64_t *state, uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] = (uint8_t)random_next(state);
}
