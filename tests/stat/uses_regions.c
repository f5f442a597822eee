/* Runs three calls of a 1000-branch region for each argument, but for the words in act(). */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tare.h>
#include <unistd.h>

#define NOBODY 65534

static void run_region(const char *name)
{
	TARE_REGION(name);
	__asm__ volatile("mov $1000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "rcx", "cc");
}

static void *exit_thread(void *unused)
{
	TARE_REGION("a");
	pthread_exit(unused);
}

/* It does so within a region called "a". */
static void end_by(const char *way)
{
	pthread_t thread;

	if (!strcmp(way, "thread")) {
		pthread_create(&thread, NULL, exit_thread, NULL);
		pthread_join(thread, NULL);
		return;
	}

	TARE_REGION("a");
	if (!strcmp(way, "exit"))
		exit(0);
	if (!strcmp(way, "exec"))
		execlp("true", "true", NULL);
	if (!strcmp(way, "kill"))
		raise(SIGKILL);
	_exit(0);
}

/* The child waits for the end of its input. */
static void leave_child(void)
{
	char byte;

	if (fork())
		return;
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	_exit((int)read(STDIN_FILENO, &byte, 1));
}

static bool act(const char *word)
{
	if (!strcmp(word, "kill"))
		raise(SIGKILL);
	else if (!strcmp(word, "fork"))
		waitpid(fork(), NULL, 0);
	else if (!strcmp(word, "leave-child"))
		leave_child();
	else if (!strcmp(word, "setuid"))
		return !setuid(NOBODY);
	else if (!strcmp(word, "chroot"))
		return !chroot(".");
	else if (!strcmp(word, "clearenv"))
		clearenv();
	else if (!strcmp(word, "closefrom"))
		closefrom(STDERR_FILENO + 1);
	else if (!strncmp(word, "end-by-", strlen("end-by-")))
		end_by(word + strlen("end-by-"));
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		for (int call = act(argv[i]) ? 3 : 0; call < 3; call++)
			run_region(argv[i]);
	return 0;
}
