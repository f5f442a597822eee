/* Work of a known size. */
#ifndef TESTS_RUN_LOOP_H
#define TESTS_RUN_LOOP_H

#include <stdint.h>

/* That many branches, and twice as many instructions plus one. */
#define RUN_LOOP(passes)                                                                           \
	__asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b"                                     \
			 :                                                                         \
			 : "ri"((uint32_t)(passes))                                                \
			 : "ecx", "cc", "memory")

static inline void wrmsr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

static inline uint64_t rdmsr(uint32_t msr)
{
	uint64_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
	return high << 32 | low;
}

static inline uint64_t rdpmc(uint32_t index)
{
	uint64_t low, high;

	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
	return high << 32 | low;
}

#endif
