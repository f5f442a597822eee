/* Functions for `tare bench`. Each spin is 2 instructions a pass, and one to set up. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

#define THREADS 1000
#define STACK_BYTES (64u << 10)
#define STORM_PERIOD_US 100

#define SPIN(name, passes)                                                                         \
	__asm__(".pushsection .text\n.globl " name "\n.type " name ", @function\n" name            \
		": mov $" passes ", %ecx\n1: dec %ecx\njnz 1b\nret\n.popsection")

SPIN("spin", "1000");
SPIN("spin_tenfold", "10000");

void crashes(void);
void start_storm(void);
void run_threads(void);

void crashes(void)
{
	__builtin_trap();
}

static void ignore(int number)
{
	(void)number;
}

/* For --setup. */
void start_storm(void)
{
	static const struct itimerval storm = { { 0, STORM_PERIOD_US }, { 0, STORM_PERIOD_US } };
	static int has_started;

	if (has_started++)
		return;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &storm, NULL);
}

static void *do_nothing(void *unused)
{
	return unused;
}

void run_threads(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &attributes, do_nothing, NULL))
			crashes();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
