/* Eight threads call each of 1000 regions with loops of 1, 4, 9 ... 400 branches. */
#include <pthread.h>
#include <stdio.h>
#include <tare.h>

#define THREADS 8

static pthread_barrier_t barrier;

static void *work(void *unused)
{
	char name[16];

	for (unsigned call = 0; call < 20 * 1000; call++) {
		unsigned passes = (call / 1000 + 1) * (call / 1000 + 1);

		snprintf(name, sizeof(name), "%u", call % 1000);
		tare_begin_named(name);
		__asm__ volatile("1: push %%rax; pop %%rax; dec %0; jnz 1b"
				 : "+r"(passes)
				 :
				 : "cc");
		tare_end();
	}
	/* So that no thread takes over the memory of another. */
	pthread_barrier_wait(&barrier);
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
