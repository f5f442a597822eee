/* Spins at the end of known chains of calls. It is built with no frame pointers. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SPIN_CLOCKS (CLOCKS_PER_SEC / 5)
#define LARGE_FRAME_BYTES 24000
#define APART __attribute__((noinline))

static APART void spin(void)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): the signal comes from raise. */
	for (clock_t end = clock() + SPIN_CLOCKS; clock() < end;)
		for (volatile int i = 0; i < 8000000; i++)
			continue;
}

static void handler(int number)
{
	(void)number;
	spin();
}

static int compare(const void *a, const void *b)
{
	(void)a, (void)b;
	return raise(SIGUSR1);
}

/* Its frame is found from RBP, which the C library's functions save and use for other things. */
static APART void sorts(size_t count)
{
	qsort(memset(alloca(count), 0, count), count, 1, compare);
}

static APART void large(void)
{
	char room[LARGE_FRAME_BYTES];

	/* The kernel's copy would stop at a page that was never touched. */
	memset(room, 0, sizeof(room));
	spin();
	__asm__ volatile("" : : "r"(room) : "memory");
}

int main(int argc, char **argv)
{
	(void)argv;
	signal(SIGUSR1, handler);
	if (argc > 1)
		large();
	else
		sorts((size_t)argc + 1);
	return 0;
}
