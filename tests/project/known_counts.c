/* Prints instructions and branches of regions with known answers. It is both C99 and C++11. */
#include <stdio.h>
#include <stdlib.h>
#include <tare.h>
#ifndef _WIN32
#include <unistd.h>
#endif

#define NOBODY 65534

#define RUN_LOOP()                                                                                 \
	__asm__ __volatile__("{movl $1000, %%ecx|mov ecx, 1000}\n"                                 \
			     ".Lagain%=: {decl %%ecx|dec ecx}\n"                                   \
			     "jnz .Lagain%="                                                       \
			     :                                                                     \
			     :                                                                     \
			     : "ecx", "cc")

static tare *set;

static void check(int32_t error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", tare_last_error());
	exit(EXIT_FAILURE);
}

static void print_counts(const char *label, tare *region)
{
	int64_t instructions, branches;

	check(tare_read(region, TARE_LAST, 0, &instructions, NULL));
	check(tare_read(region, TARE_LAST, 1, &branches, NULL));
	printf("%s %ld %ld\n", label, (long)instructions, (long)branches);
}

static void print_named(const char *name)
{
	tare *region;

	check(tare_region(&region, set, name));
	print_counts(name, region);
}

static void use_functions(void)
{
	(tare_begin)(set);
	(tare_end)();
	print_counts("empty-functions", set);
	(tare_begin)(set);
	RUN_LOOP();
	(tare_end)();
	print_counts("loop-functions", set);
}

static void use_macros(void)
{
	tare_begin(set);
	tare_end();
	print_counts("empty-macros", set);
	tare_begin(set);
	RUN_LOOP();
	tare_end();
	print_counts("loop-macros", set);
}

static __attribute__((noinline)) void empty_scope(void)
{
	TARE_REGION("empty-scope");
}

static __attribute__((noinline)) void loop_scope(void)
{
	TARE_REGION("loop-scope");
	RUN_LOOP();
}

/* Taking a function's address changes how it is linked, so only some builds do. */
#ifdef USE_POINTERS
static __attribute__((noinline)) void use_pointers(void)
{
	void (*begin)(tare *) = tare_begin;
	void (*end)(void) = tare_end;

	TARE_KEEP(begin);
	TARE_KEEP(end);
	begin(set);
	end();
	print_counts("empty-pointers", set);
}
#endif

int main(void)
{
#ifndef _WIN32
	if (!geteuid() && (setgid(NOBODY) || setuid(NOBODY)))
		fputs("this namespace has no other user to become\n", stderr);
#endif
	check(tare_default(&set));
	use_functions();
	use_macros();
	empty_scope();
	print_named("empty-scope");
	loop_scope();
	print_named("loop-scope");
#ifdef USE_POINTERS
	use_pointers();
#endif
	return 0;
}
