/*
 * live_threads THREADS PASSES: all the threads are alive at once, and then each runs a loop. They
 * are made without libc and meet on pipes, so that each runs exactly 15 + 2 * PASSES instructions.
 */
#include <linux/sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

/* A thread needs no stack but for the byte that it sends, so all can share this. */
static char stack[64];

static long start_thread(long ready, long go, long passes)
{
	register long ready_fd __asm__("r12") = ready;
	register long go_fd __asm__("r13") = go;
	register long left __asm__("r14") = passes;
	long result = SYS_clone;

	__asm__ volatile(
		"syscall; test %%rax, %%rax; jnz 2f\n"
		"mov %%r12, %%rdi; mov $1, %%edx; mov %[write], %%eax; syscall\n"
		"mov %%r13, %%rdi; mov %[read], %%eax; syscall\n"
		"1: dec %%r14; jnz 1b\n"
		"mov %%r12, %%rdi; mov %[write], %%eax; syscall\n"
		"xor %%edi, %%edi; mov %[exit], %%eax; syscall\n"
		"2:"
		: "+a"(result)
		: "D"((long)FLAGS), "S"(stack), "r"(ready_fd), "r"(go_fd),
		  "r"(left), [write] "i"(SYS_write), [read] "i"(SYS_read), [exit] "i"(SYS_exit)
		: "rcx", "r11", "memory", "cc");
	return result;
}

static long hear_from(int fd, long threads)
{
	long heard = 0;
	char byte;

	while (heard < threads && read(fd, &byte, 1) == 1)
		heard++;
	return heard;
}

int main(int argc, char **argv)
{
	int ready[2], go[2];

	if (argc != 3 || pipe(ready) || pipe(go))
		return 2;

	long threads = strtol(argv[1], NULL, 10), passes = strtol(argv[2], NULL, 10);
	for (long i = 0; i < threads; i++)
		if (start_thread(ready[1], go[0], passes) < 0)
			return 1;
	hear_from(ready[0], threads);
	close(go[1]);
	printf("%ld threads\n", hear_from(ready[0], threads));
	fflush(stdout);
	/* Not exit_group, which could cut the others' last instructions short. */
	return (int)syscall(SYS_exit, 0);
}
