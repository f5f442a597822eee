/*
 * limited [LETTER SOFT HARD]... [COMMAND...]: sets limits, named as ulimit names them, and runs the
 * command. With none, it prints its limits and what it can still get.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MOST_FILES 64

static const char letters[] = "nvdfu";
static const unsigned resources[] = { RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE,
				      RLIMIT_NPROC };

static void print_descriptors(void)
{
	int fds[MOST_FILES], count = 0;

	while (count < MOST_FILES && (fds[count] = open("/dev/null", O_RDONLY)) >= 0)
		printf("%d ", fds[count++]);
	printf("descriptors\n");
	while (count)
		close(fds[--count]);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void print_memory(size_t bytes)
{
	void *mapped =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapped != MAP_FAILED)
		munmap(mapped, bytes);

	/* This tries brk too. */
	void *volatile allocated = malloc(bytes);
	printf("%zu MiB: %d %d\n", bytes / MIB, mapped != MAP_FAILED, allocated != NULL);
	free(allocated);
}

static void print_tasks(void)
{
	pthread_t thread;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, MIB / 4);

	int error = pthread_create(&thread, &small, do_nothing, NULL);
	printf("thread: %d\n", error ? error : pthread_join(thread, NULL));

	pid_t child = fork();
	if (!child)
		_exit(0);
	printf("child: %d\n", child < 0 ? errno : waitpid(child, NULL, 0) != child);
}

int main(int argc, char **argv)
{
	struct rlimit limit;

	for (argc--, argv++; argc >= 3 && strlen(*argv) == 1; argc -= 3, argv += 3) {
		limit = (struct rlimit){ strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10) };
		if (setrlimit(resources[strchr(letters, **argv) - letters], &limit))
			printf("%s: error %d\n", *argv, errno);
	}
	if (argc) {
		fflush(stdout);
		execv(*argv, argv);
		printf("exec: error %d\n", errno);
	}
	for (size_t i = 0; letters[i]; i++)
		if (!getrlimit(resources[i], &limit))
			printf("%c %lu %lu\n", letters[i], limit.rlim_cur, limit.rlim_max);
	print_descriptors();
	print_tasks();
	print_memory(2 * MIB);
	print_memory(300 * MIB);
	return 0;
}
