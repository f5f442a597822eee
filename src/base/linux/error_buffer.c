/* On the heap, since a library that dlopen loads has very little room for thread-local data. */
#include "base/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

static pthread_key_t key;
static bool has_key;

static void make_key(void)
{
	has_key = !pthread_key_create(&key, free);
}

char *error_buffer(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int saved = errno;

	pthread_once(&once, make_key);
	if (has_key && !pthread_getspecific(key)) {
		char *buffer = calloc(1, ERROR_BYTES);

		/* The program's calloc may have markers in it, and those come here too. */
		if (pthread_getspecific(key) || pthread_setspecific(key, buffer))
			free(buffer);
	}
	errno = saved;
	return has_key ? pthread_getspecific(key) : NULL;
}
