/* Starts each argument as a program in every way that libc offers, and prints what came of it. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int wait_for(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

static void by_posix_spawn(const char *path, char **arguments)
{
	pid_t child = 0;
	int error = posix_spawn(&child, path, NULL, NULL, arguments, environ);

	printf("posix_spawn: error %d, status %#x\n", error, error ? 0 : wait_for(child));
}

static void by_descriptor(const char *path, char **arguments)
{
	pid_t child = fork();

	if (!child) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd >= 0)
			fexecve(fd, arguments, environ);
		_exit(errno);
	}
	printf("fexecve: status %#x\n", wait_for(child));
}

int main(int argc, char **argv)
{
	char name[] = "another name";
	char *arguments[] = { name, NULL };

	setvbuf(stdout, NULL, _IONBF, 0);
	for (int i = 1; i < argc; i++) {
		by_posix_spawn(argv[i], arguments);
		by_descriptor(argv[i], arguments);
		printf("system: status %#x\n", system(argv[i]));
	}
	return 0;
}
