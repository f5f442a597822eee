/* What users hand to `tare bench`, well-behaved or not. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define BODY(name)                                                                                 \
	void name(void);                                                                           \
	void name(void)

void chain(void);

int a_variable = 1;
static volatile unsigned calls, is_set_up;

BODY(prints)
{
	puts("from the body");
}

BODY(crashes)
{
	__builtin_trap();
}

BODY(crashes_later)
{
	if (++calls == 5)
		abort();
}

BODY(exits)
{
	exit(0);
}

BODY(hangs)
{
	for (;;)
		pause();
}

BODY(sleeps)
{
	usleep(2000);
}

BODY(slow_at_first)
{
	if (!calls++)
		usleep(300000);
}

BODY(forks_and_waits)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

BODY(forks_and_returns)
{
	if (fork() > 0)
		wait(NULL);
}

/* The file that $MARKER names appears once there have been several samples. */
BODY(announces_itself)
{
	usleep(30000);
	if (++calls == 8)
		fclose(fopen(getenv("MARKER"), "w"));
}

BODY(set_up)
{
	is_set_up = 1;
	chain();
}

BODY(needs_set_up)
{
	if (!is_set_up)
		abort();
	is_set_up = 0;
}

static __attribute__((used, noinline)) void not_exported(void)
{
	calls++;
}

/* Prints where in a cache line it runs, whenever that is new. Its caller reaches it by the PLT. */
__attribute__((noinline)) BODY(tell_offset)
{
	static unsigned char is_seen[64];
	unsigned long offset = (unsigned long)__builtin_return_address(0) % 64;

	if (!is_seen[offset]++)
		printf("offset %lu\n", offset);
	is_seen[offset] = 1;
}

__attribute__((noinline)) BODY(inner)
{
	tell_offset();
	chain();
}

BODY(outer)
{
	inner();
	calls++;
}

BODY(calls_by_pointer)
{
	void (*volatile function)(void) = chain;

	function();
}
