/*
 * Work of a known size, for recordings: `recordings_work WAY [HOW FILE]`. With HOW, "record" or
 * "trace", it records itself through the library, and exits with 3 if that fails.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <tare_profile.h>
#include <unistd.h>

#define THREADS 1000
#define STACK_BYTES (256 << 10)
#define STORM_SIGNALS 2000
#define SCATTERED_STEPS 4000000
#define LIBRARY_FAILED 3

/* Each call is 2002 instructions, of which 1000 are taken branches. */
void known_loop(void);
__asm__(".text\n"
	".globl known_loop\n"
	".type known_loop, @function\n"
	"known_loop: .cfi_startproc\n"
	"	mov $1000, %ecx\n"
	"1:	dec %ecx\n"
	"	jnz 1b\n"
	"	ret\n"
	".cfi_endproc\n"
	".size known_loop, . - known_loop\n");

static tare *region;
static pthread_barrier_t all_alive;
static volatile sig_atomic_t signal_count;

static void work(void (*function)(void))
{
	if (region)
		tare_begin(region);
	function();
	if (region)
		tare_end();
}

static void *run_thread(void *unused)
{
	work(known_loop);
	pthread_barrier_wait(&all_alive);
	return unused;
}

static long run_threads(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_barrier_init(&all_alive, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &attributes, run_thread, NULL))
			exit(1);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return THREADS;
}

static void on_alarm(int number)
{
	(void)number;
	signal_count++;
}

static long run_storm(void)
{
	const struct itimerval often = { { 0, 100 }, { 0, 100 } }, never = { 0 };
	long calls = 0;

	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; signal_count < STORM_SIGNALS; calls++)
		work(known_loop);
	setitimer(ITIMER_REAL, &never, NULL);
	return calls;
}

/* Its trace does not compress to less than a bit a step. */
static void scatter(void)
{
	uint32_t state = 1;

	for (int i = 0; i < SCATTERED_STEPS; i++) {
		state = state * 1664525 + 1013904223;
		if (state >> 31)
			__asm__ volatile("nop");
	}
}

static void check(int32_t error)
{
	if (!error)
		return;
	fprintf(stderr, "tare: %s\n", tare_last_error());
	exit(LIBRARY_FAILED);
}

int main(int argc, char **argv)
{
	long calls = 1;

	if (argc > 3) {
		check(tare_open(&region, "instructions", "backend=soft"));
		check(strcmp(argv[2], "trace") ? tare_record(region, argv[3], "call-paths")
					       : tare_trace(region, argv[3], NULL));
	}
	if (!strcmp(argv[1], "scatter"))
		work(scatter);
	if (!strcmp(argv[1], "threads"))
		calls = run_threads();
	else if (!strcmp(argv[1], "storm"))
		calls = run_storm();
	else
		work(known_loop);
	printf("%ld calls, %d signals\n", calls, signal_count);
	if (region)
		check(tare_finish_recording());
	return 0;
}
