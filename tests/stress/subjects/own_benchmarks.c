/* A program made of TARE_BENCH. */
#include <tare.h>

TARE_BENCH(spin)
{
	__asm__ volatile("mov $1000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc");
}

TARE_BENCH_MAIN();
