/* What one instruction costs on the step backend. It is built for Windows or for i386. */
#include <stdio.h>
#include <tare.h>
#include <time.h>

#define PASSES 50000

/* On Windows, clock gives real time; on Linux, the thread never waits. */
int main(void)
{
	int64_t instructions;
	tare *set;

	if (tare_open(&set, "instructions", "backend=step"))
		return puts(tare_last_error());

	clock_t start = clock();
	tare_begin(set);
	__asm__ volatile("mov %0, %%ecx\n1: dec %%ecx\njnz 1b" : : "i"(PASSES) : "ecx", "cc");
	tare_end();

	double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
	if (tare_read(set, TARE_LAST, 0, &instructions, NULL))
		return puts(tare_last_error());
	printf("a step takes %.1f us", seconds * 1e6 / (double)instructions);
	return 0;
}
