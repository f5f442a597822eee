/* Dies as its argument says, while one thread spins and another sleeps. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int started;

static __attribute__((noinline)) void spin(void)
{
	__atomic_fetch_add(&started, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&started, __ATOMIC_SEQ_CST))
		continue;
}

static __attribute__((noinline)) void doze(void)
{
	__atomic_fetch_add(&started, 1, __ATOMIC_SEQ_CST);
	pause();
}

static void *spinner(void *unused)
{
	spin();
	return unused;
}

static void *sleeper(void *unused)
{
	doze();
	return unused;
}

static __attribute__((noinline)) void die(const char *way)
{
	if (!strcmp(way, "fault"))
		__asm__ volatile("mov $12345, %%r10; movl $0, 8" : : : "r10");
	if (!strcmp(way, "abort"))
		abort();
	raise(SIGQUIT);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	signal(SIGQUIT, SIG_DFL);
	pthread_create(&thread, NULL, spinner, NULL);
	pthread_create(&thread, NULL, sleeper, NULL);
	while (__atomic_load_n(&started, __ATOMIC_SEQ_CST) < 2)
		usleep(100);
	die(argv[argc - 1]);
	return 0;
}
