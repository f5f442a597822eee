/* Cancels a blocked thread and a spinning one. Both unwind through a signal frame. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static sem_t started;

static void clean_up(void *name)
{
	printf("%s cleaned up\n", (const char *)name);
}

static void *block(void *name)
{
	pthread_cleanup_push(clean_up, name);
	sem_post(&started);
	pause();
	pthread_cleanup_pop(0);
	return NULL;
}

static void *spin(void *name)
{
	pthread_cleanup_push(clean_up, name);
	/* NOLINTNEXTLINE(cert-pos47-c): the loop below holds nothing that could be left broken. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	sem_post(&started);
	for (;;)
		;
	pthread_cleanup_pop(0);
	return NULL;
}

static void cancel(void *(*body)(void *), char *name)
{
	pthread_t thread = 0;
	void *result = NULL;

	pthread_create(&thread, NULL, body, name);
	sem_wait(&started);
	usleep(10000);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("%s cancelled: %d\n", name, result == PTHREAD_CANCELED);
}

int main(void)
{
	char blocked[] = "blocked";
	char spinning[] = "spinning";

	sem_init(&started, 0, 0);
	cancel(block, blocked);
	cancel(spin, spinning);
	return 0;
}
