#include "example.h"

/* In assembly, so that each pass is two instructions, one of them a branch, in any build. */
void example_region(void *passes)
{
	unsigned int left = *(const unsigned int *)passes;

	__asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(left) : : "cc");
}
