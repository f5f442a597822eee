/* many_threads WAVES: waves of 64 live threads, each of which makes a million calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 64
#define CALLS 1000000

static pthread_barrier_t all_alive;
static _Thread_local long calls;

static void count_call(void)
{
	calls++;
}

static void *work(void *result)
{
	void (*volatile callee)(void) = count_call;

	pthread_barrier_wait(&all_alive);
	for (int i = 0; i < CALLS; i++)
		callee();
	*(long *)result += calls;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	long results[THREADS] = { 0 };

	pthread_barrier_init(&all_alive, NULL, THREADS);
	for (long wave = argc > 1 ? strtol(argv[1], NULL, 10) : 1; wave; wave--) {
		for (int i = 0; i < THREADS; i++)
			if (pthread_create(&threads[i], NULL, work, &results[i]))
				return 1;
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	for (int i = 0; i < THREADS; i++)
		printf("%ld\n", results[i]);
	return 0;
}
