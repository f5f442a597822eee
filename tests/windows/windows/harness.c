/* A program of benchmarks, through the DLL. */
#include <tare.h>

/* EAX is never set, so that the chain goes on from one call to the next. */
TARE_BENCH(imul_chain)
{
	__asm__ volatile(".rept 1000\nimul %%eax, %%eax\n.endr" : : : "eax", "cc");
}

/* Stepping one call would take minutes. */
TARE_BENCH(slow)
{
	__asm__ volatile("mov $5000000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc");
}

TARE_BENCH_MAIN();
