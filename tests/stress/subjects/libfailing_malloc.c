/*
 * Preloaded, it fails the allocation whose number is in $FAILING_ALLOCATION. With 0 there, it
 * writes how many there were to standard error.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *next_malloc(size_t bytes) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t bytes) __asm__("__libc_calloc");
void *next_realloc(void *memory, size_t bytes) __asm__("__libc_realloc");

static long allocations, failing;

static bool fails(void)
{
	if (++allocations != failing)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : next_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : next_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : next_realloc(ptr, size);
}

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAILING_ALLOCATION");

	allocations = 0;
	failing = number ? strtol(number, NULL, 10) : -1;
}

__attribute__((destructor)) static void finish(void)
{
	if (!failing)
		fprintf(stderr, "%ld\n", allocations);
}
