/* Calls `common` 9000 times and `rare` 1000 times, and the C library 100 times. */
#include "mix.h"

#include <stdio.h>
#include <unistd.h>

static volatile unsigned value;

__attribute__((noinline)) static void rare(void)
{
	value += 7;
}

__attribute__((noinline)) static void common(void)
{
	mix(&value); /* mixed */
}

__attribute__((noinline)) static void choose(unsigned pass)
{
	if (pass % 10 == 0)
		rare();
	else
		common();
	value++;
}

int main(void)
{
#pragma GCC unroll 1
	for (unsigned pass = 0; pass < 10000; pass++)
		choose(pass);
	for (unsigned pass = 0; pass < 100; pass++)
		getppid();
	printf("%u\n", value);
	return 0;
}
