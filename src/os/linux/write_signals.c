#include "os/write_signals.h"

#include "base/error.h"

#include <errno.h>
#include <pthread.h>

static const int numbers[] = { SIGPIPE, SIGXFSZ };

void write_signals_hold(struct write_signals *held)
{
	sigset_t both;

	sigemptyset(&both);
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		sigaddset(&both, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &both, &held->former_mask);
	sigpending(&held->were_pending);
}

void write_signals_release(const struct write_signals *held)
{
	int saved = errno;
	sigset_t raised;

	/* One that was waiting before is the program's own. */
	sigemptyset(&raised);
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		if (!sigismember(&held->were_pending, numbers[i]))
			sigaddset(&raised, numbers[i]);
	while (sigtimedwait(&raised, NULL, &(struct timespec){ 0, 0 }) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &held->former_mask, NULL);
	errno = saved;
}
