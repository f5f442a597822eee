/* The processor: what it has, its floating-point state, and code of known cost. For both widths. */
#pragma once

#include <tare.h>

#define CPU_HAS_TSC 1u
#define CPU_HAS_STEADY_TSC 2u /* its rate does not follow the core's */
#define CPU_HAS_SSE 4u
#define CPU_HAS_FENCES 8u
#define CPU_HAS_RDTSCP 16u
#define CPU_HAS_SERIALIZE 32u
#define CPU_IS_HYBRID 64u
#define CPU_HAS_AVX 128u /* and the system keeps its registers */

uint32_t cpu_features(void);

struct float_controls {
	uint16_t x87;
	uint32_t sse;
};

/* Masks floating-point exceptions, and empties the x87 stack. Gives the former controls. */
struct float_controls cpu_mask_floats(void);
/* Leaves no x87 exception pending. */
void cpu_restore_floats(struct float_controls controls);

/* Code that repeats something `passes` times, which is at least 1. */
typedef void (*loop_function)(void *context, uint32_t passes);

/* The instructions in one pass of each loop below. */
#define CPU_PASS_LENGTH 96
/* Each add waits for the one before, and so takes a cycle. Likewise, each multiply takes a few. */
void cpu_chain_adds(void *unused, uint32_t passes);
void cpu_chain_multiplies(void *unused, uint32_t passes);
/* Runs as fast as the core can take instructions in, so a busy sibling thread slows it. */
void cpu_run_wide(void *unused, uint32_t passes);
/* A lone `ret`. */
void cpu_do_nothing(tare_bench_state *state);
