/* Prints the inputs that differ between runs or hosts, and does work that depends on them. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static void use(const char *name, uint64_t value)
{
	for (volatile uint64_t left = value % 1009; left; left--)
		;
	printf("%s %lx\n", name, value);
}

static void use_cpuid(void)
{
	unsigned eax = 0;
	unsigned ebx = 0;
	unsigned ecx = 0;
	unsigned edx = 0;

	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	use("sse4_2", !!(ecx & bit_SSE4_2));
	use("avx", !!(ecx & bit_AVX));
	ebx = 0;
	__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
	use("avx2", !!(ebx & bit_AVX2));
	use("avx512f", !!(ebx & bit_AVX512F));
	use("sha_ni", !!(ebx & bit_SHA));
}

int main(int argc, char **argv)
{
	uint64_t random[2] = { 0 };
	struct timespec now;
	void *block = malloc(1);

	memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
	use("at_random", random[0] ^ random[1]);
	for (int i = 0; i < 2; i++)
		if (getrandom(random, sizeof(random), 0) == sizeof(random))
			use(i ? "getrandom_again" : "getrandom", random[1]);
	use("stack", (uintptr_t)&now);
	use("heap", (uintptr_t)block);
	use("program", (uintptr_t)use);
	use("library", (uintptr_t)stdout);
	use_cpuid();
	free(block);
	if (argc > 1 && !strcmp(argv[1], "clock"))
		return clock_gettime(CLOCK_MONOTONIC, &now);
	return 0;
}
