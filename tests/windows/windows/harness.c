/* A program of benchmarks, through the DLL. */
#include <tare.h>

TARE_BENCH(imul_chain)
{
	uint32_t product = 3;

	__asm__ volatile(".rept 1000\nimul %0, %0\n.endr" : "+r"(product) : : "cc");
}

/* Stepping one call would take minutes. */
TARE_BENCH(slow)
{
	__asm__ volatile("mov $5000000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc");
}

TARE_BENCH_MAIN();
