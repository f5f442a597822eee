/* Does what a tracer could spoil, and exits with 0 only if all went as it does with none. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNALS 30000
#define WAITS 5000
#define CHILDREN 60
#define CHILD_STATUS 7

static char *self;
static volatile sig_atomic_t signal_count;

static void work(void)
{
	for (volatile int i = 0; i < 300000; i++)
		continue;
}

static void count_signal(int number)
{
	(void)number;
	signal_count++;
}

static int get_signals(void)
{
	signal(SIGRTMIN, count_signal);
	for (int i = 0; i < SIGNALS; i++)
		raise(SIGRTMIN);
	return signal_count != SIGNALS;
}

/* After a stop, the kernel fails this call, like epoll_wait, with EINTR. */
static int wait_often(void)
{
	const struct timespec briefly = { 0, 1 };
	sigset_t never;

	sigemptyset(&never);
	sigaddset(&never, SIGUSR1);
	for (int i = 0; i < WAITS; i++)
		if (sigtimedwait(&never, NULL, &briefly) >= 0 || errno != EAGAIN)
			return 1;
	return 0;
}

static void *spin_for_ever(void *unused)
{
	for (;;)
		work();
	return unused;
}

static void *execute(void *unused)
{
	work();
	execl(self, self, "exit", NULL);
	return unused;
}

static void *end_process(void *unused)
{
	work();
	work();
	_exit(CHILD_STATUS);
	return unused;
}

/* Each way ends with CHILD_STATUS. */
static _Noreturn void live_briefly(int way)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin_for_ever, NULL);
	pthread_create(&thread, NULL, way == 0 ? execute : end_process, NULL);
	work();
	if (way == 1)
		pthread_exit(NULL);
	for (;;)
		work();
}

static int have_children(void)
{
	int status;

	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (!child)
			live_briefly(i % 3);
		if (waitpid(child, &status, 0) != child || status != CHILD_STATUS << 8)
			return 1;
	}
	return 0;
}

static int control_a_job(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		spin_for_ever(NULL);
	for (int i = 0; i < CHILDREN; i++) {
		work();
		kill(child, SIGSTOP);
		if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status))
			break;
		kill(child, SIGCONT);
	}
	kill(child, SIGKILL);
	return !WIFSTOPPED(status) || waitpid(child, &status, 0) != child || status != SIGKILL;
}

int main(int argc, char **argv)
{
	self = argv[0];
	if (argc < 2 || !strcmp(argv[1], "exit"))
		return CHILD_STATUS;
	if (!strcmp(argv[1], "signals"))
		return get_signals();
	if (!strcmp(argv[1], "waits"))
		return wait_often();
	if (!strcmp(argv[1], "children"))
		return have_children();
	if (!strcmp(argv[1], "job"))
		return control_a_job();
	live_briefly(!strcmp(argv[1], "first-thread-ends"));
}
