/*
 * library_work 0|1: with 1, formats, sorts and searches numbers. Linked statically and working on
 * a stack of its own, it does that at the same addresses however it was started.
 */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define COUNT 30

static char numbers[COUNT][32];
static char stack[1 << 18];
static int misses;

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void work(void)
{
	regex_t pattern;

	for (int i = 0; i < COUNT; i++)
		snprintf(numbers[i], sizeof(numbers[i]), "%g", sin(i));
	qsort(numbers, COUNT, sizeof(numbers[0]), compare);
	if (regcomp(&pattern, "(1|2)+3", REG_EXTENDED))
		abort();
	for (int i = 0; i < COUNT; i++)
		misses += regexec(&pattern, numbers[i], 0, NULL, 0);
	regfree(&pattern);
}

int main(int argc, char **argv)
{
	static ucontext_t caller;
	static ucontext_t worker;

	if (argc < 2 || argv[1][0] == '0')
		return 0;
	getcontext(&worker);
	worker.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	worker.uc_link = &caller;
	makecontext(&worker, work, 0);
	return swapcontext(&caller, &worker);
}
