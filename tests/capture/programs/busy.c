/* Spends known CPU times in known functions: on the first thread, a second one, and in a child. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNIT_NS 60000000
#define PAGE_BYTES 4096
#define APART __attribute__((noinline))

static APART long long cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Reading the clock invites the kernel to switch threads, so it is done seldom. */
static inline __attribute__((always_inline)) void spin(long long units)
{
	for (long long end = cpu_time_ns() + units * UNIT_NS; cpu_time_ns() < end;)
		for (volatile int i = 0; i < 8000000; i++)
			continue;
}

static APART void three_units(void)
{
	spin(3);
}

static APART void *two_units(void *unused)
{
	pthread_setname_np(pthread_self(), "second");
	spin(2);
	return unused;
}

static APART void one_unit(void)
{
	spin(1);
}

static APART void touch_pages(long count)
{
	volatile char *pages = mmap(NULL, (size_t)count * PAGE_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, (size_t)count * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE_BYTES] = 1;
}

/* Runs a loop in anonymous memory, names it as a JIT would, and prints where it put the name. */
static int jit(void)
{
	/* mov $100000000, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const unsigned char loop[] = { 0xb9, 0x00, 0xe1, 0xf5, 0x05,
					      0xff, 0xc9, 0x75, 0xfc, 0xc3 };
	void *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");
	if (!map)
		return 1;
	fprintf(map, "%lx %zx jitted loop\n", (unsigned long)code, sizeof(loop));
	fclose(map);
	puts(path);
	memcpy(code, loop, sizeof(loop));
	((void (*)(void))code)();
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "jit"))
		return jit();
	if (argc > 1) {
		touch_pages(strtol(argv[1], NULL, 10));
		return 0;
	}
	if (!fork()) {
		one_unit();
		_exit(0);
	}
	pthread_create(&thread, NULL, two_units, NULL);
	three_units();
	pthread_join(thread, NULL);
	wait(NULL);
	return 0;
}
