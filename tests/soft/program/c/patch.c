/*
 * Runs "mov eax, N; ret", has N changed in some way, and runs it again, printing each answer.
 * Usage: patch library|file|memfd WAY self|child LIBRARY
 * WAY is mem, seek, write, vector, view, early-view, far-view or ptrace.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define SKIPPED 77

static const uint8_t returns_1[] = { 0xb8, 1, 0, 0, 0, 0xc3 };

static struct {
	const uint8_t *code;
	pid_t process_id;
	int fd;
	off_t offset; /* of N in the file */
	uint8_t *view;
	int viewer; /* a socket */
} subject;

static void check(int is_true)
{
	if (is_true)
		return;
	perror("patch");
	exit(1);
}

static uint8_t *map_view(void)
{
	uint8_t *view = mmap(NULL, (size_t)subject.offset + 1, PROT_READ | PROT_WRITE, MAP_SHARED,
			     subject.fd, 0);

	check(view != MAP_FAILED);
	return view;
}

static void load_library(const char *path)
{
	Dl_info info;

	subject.fd = open(path, O_RDWR);
	subject.code = dlsym(dlopen(path, RTLD_NOW), "patchable");
	check(subject.code && dladdr(subject.code, &info));
	/* The library is linked so that its code lies as far into the file as into memory. */
	subject.offset = subject.code + 1 - (const uint8_t *)info.dli_fbase;
}

static void load_bare_code(int fd)
{
	check(write(fd, returns_1, sizeof(returns_1)) == sizeof(returns_1));
	subject.fd = fd;
	subject.offset = 1;
	subject.code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	check(subject.code != MAP_FAILED);
}

static int open_memory(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", subject.process_id);
	return open(path, O_RDWR);
}

static void poke(uint8_t value)
{
	long word;

	memcpy(&word, subject.code + 1, sizeof(word));
	memcpy(&word, &value, 1);
	if (ptrace(PTRACE_ATTACH, subject.process_id, 0, 0))
		exit(SKIPPED);
	check(waitpid(subject.process_id, NULL, 0) > 0);
	check(!ptrace(PTRACE_POKETEXT, subject.process_id, subject.code + 1, word));
	check(!ptrace(PTRACE_DETACH, subject.process_id, 0, 0));
}

/* A child maps its view before any of the code has run, and then writes what it is sent. */
static void start_viewer(void)
{
	int ends[2];
	uint8_t value = 0;

	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (!fork()) {
		uint8_t *view = map_view();

		close(ends[0]);
		while (write(ends[1], &value, 1) == 1 && read(ends[1], &value, 1) == 1)
			view[subject.offset] = value;
		_exit(0);
	}
	subject.viewer = ends[0];
	check(read(subject.viewer, &value, 1) == 1);
}

static void change(const char *way, uint8_t value)
{
	const struct iovec vector = { &value, 1 };
	off_t address = (off_t)(subject.code + 1);

	if (!strcmp(way, "mem")) {
		check(pwrite(open_memory(), &value, 1, address) == 1);
	} else if (!strcmp(way, "seek")) {
		/* In the place of a descriptor that has been written to, and was no file. */
		int fd = open("/dev/null", O_WRONLY);

		check(write(fd, &value, 1) == 1 && dup2(open_memory(), fd) == fd);
		check(lseek(fd, address, SEEK_SET) == address && write(fd, &value, 1) == 1);
	} else if (!strcmp(way, "write")) {
		check(pwrite(subject.fd, &value, 1, subject.offset) == 1);
	} else if (!strcmp(way, "vector")) {
		check(lseek(subject.fd, subject.offset, SEEK_SET) > 0 &&
		      writev(subject.fd, &vector, 1) == 1);
	} else if (!strcmp(way, "far-view")) {
		check(write(subject.viewer, &value, 1) == 1 &&
		      read(subject.viewer, &value, 1) == 1);
	} else if (!strcmp(way, "ptrace")) {
		poke(value);
	} else {
		subject.view = subject.view ? subject.view : map_view();
		subject.view[subject.offset] = value;
	}
}

static void change_from_child(const char *way, uint8_t value)
{
	int status;

	if (!fork()) {
		change(way, value);
		_exit(0);
	}
	check(wait(&status) > 0);
	if (status)
		exit(WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
	int answers[4];

	check(argc == 5);
	subject.process_id = getpid();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	if (!strcmp(argv[1], "library"))
		load_library(argv[4]);
	else
		load_bare_code(strcmp(argv[1], "memfd")
				       ? open("code", O_RDWR | O_CREAT | O_TRUNC, 0600)
				       : memfd_create("code", 0));
	if (!strcmp(argv[2], "early-view"))
		subject.view = map_view();
	if (!strcmp(argv[2], "far-view"))
		start_viewer();
	for (uint8_t i = 0; i < 4; i++) {
		answers[i] = ((int (*)(void))(uintptr_t)subject.code)();
		(strcmp(argv[3], "child") ? change : change_from_child)(argv[2], i + 2);
	}
	printf("%d %d %d %d\n", answers[0], answers[1], answers[2], answers[3]);
	if (subject.viewer)
		check(!close(subject.viewer) && wait(NULL) > 0);
	return 0;
}
