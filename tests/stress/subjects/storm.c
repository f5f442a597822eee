/*
 * storm timer|queued|threads|children|crowd: does a fixed piece of work in a storm of signals, or
 * in a crowd of threads. It prints how often that went wrong.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_SIGNALS 2000
#define QUEUED 20000
#define WORKERS 8
#define CROWD 1000
#define CROWD_STACK_BYTES (64 << 10)
#define CHILDREN 20

static atomic_long received, out_of_order, finished;
static pthread_barrier_t all_alive;

static int compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Calls, returns, string instructions, vector registers and system calls. */
static uint64_t work(void)
{
	uint32_t numbers[200];
	uint64_t sum = 0;
	char text[64];

	for (uint32_t i = 0; i < 200; i++)
		numbers[i] = i * 2654435761u;
	qsort(numbers, 200, sizeof(*numbers), compare);
	for (uint32_t i = 0; i < 200; i += 10) {
		snprintf(text, sizeof(text), "%.9g", numbers[i] / 7.0);
		sum = sum * 31 + (uint64_t)strtod(text, NULL) + (uint64_t)access("/", F_OK);
	}
	return sum;
}

static void handle(int number, siginfo_t *info, void *context)
{
	volatile double spoiler = number;

	(void)context;
	spoiler = spoiler * 1.5 + 1;
	if (atomic_fetch_add(&received, 1) != info->si_value.sival_int && info->si_code == SI_QUEUE)
		out_of_order++;
}

static void *work_through_storm(void *wrong)
{
	uint64_t first = work();

	while (received < LEAST_SIGNALS)
		*(long *)wrong += work() != first;
	finished++;
	return NULL;
}

static void start_timer(void)
{
	const struct itimerval often = { { 0, 100 }, { 0, 100 } };

	setitimer(ITIMER_REAL, &often, NULL);
}

static long under_timer(void)
{
	long wrong = 0;

	start_timer();
	work_through_storm(&wrong);
	return wrong;
}

/* Real-time signals from another process: none may be lost, and none overtake another. */
static long under_queue(void)
{
	pid_t receiver = getpid();
	uint64_t first = work();
	long wrong = 0;

	if (!fork()) {
		for (int i = 0; i < QUEUED; i++)
			while (sigqueue(receiver, SIGRTMIN, (union sigval){ .sival_int = i }) &&
			       errno == EAGAIN)
				sched_yield();
		_exit(0);
	}
	while (received < QUEUED)
		wrong += work() != first;
	wait(NULL);
	return wrong + out_of_order + received - QUEUED;
}

static long among_threads(void)
{
	pthread_t threads[WORKERS];
	long wrong[WORKERS] = { 0 }, sum = 0;

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, work_through_storm, &wrong[i]);
	start_timer();
	for (uint32_t i = 0; finished < WORKERS; i++)
		pthread_kill(threads[i % WORKERS], i % 3 ? SIGUSR1 : SIGSEGV);
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(threads[i], NULL);
		sum += wrong[i];
	}
	return sum;
}

/* The storm falls on fork and wait too, and the timer goes on through the exec. */
static long making_children(void)
{
	long wrong = 0;

	start_timer();
	for (int i = 0; i < CHILDREN; i++) {
		int status = -1;

		if (!fork()) {
			signal(SIGALRM, SIG_IGN);
			start_timer();
			execl("/bin/false", "false", (char *)NULL);
			_exit(2);
		}
		wait(&status);
		wrong += status != 1 << 8;
	}
	return wrong;
}

static void *work_in_crowd(void *result)
{
	pthread_barrier_wait(&all_alive);
	*(uint64_t *)result = work();
	return NULL;
}

static long in_crowd(void)
{
	static pthread_t threads[CROWD];
	static uint64_t results[CROWD];
	uint64_t first = work();
	pthread_attr_t small;
	long wrong = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, CROWD_STACK_BYTES);
	pthread_barrier_init(&all_alive, NULL, CROWD);
	for (int i = 0; i < CROWD; i++)
		if (pthread_create(&threads[i], &small, work_in_crowd, &results[i]))
			_exit(3);
	for (int i = 0; i < CROWD; i++)
		wrong += pthread_join(threads[i], NULL) || results[i] != first;
	return wrong;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		long (*run)(void);
	} kinds[] = { { "timer", under_timer },
		      { "queued", under_queue },
		      { "threads", among_threads },
		      { "children", making_children },
		      { "crowd", in_crowd } };
	const struct sigaction action = { .sa_sigaction = handle,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	const int numbers[] = { SIGALRM, SIGUSR1, SIGSEGV, SIGRTMIN };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i], &action, NULL);
	for (size_t i = 0; argc == 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(argv[1], kinds[i].name))
			return printf("%ld wrong\n", kinds[i].run()) < 0;
	return 2;
}
