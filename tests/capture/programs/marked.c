/* Regions and frames whose counts, times or order are known. The argument picks which. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <tare_profile.h>
#include <time.h>
#include <unistd.h>

/* Twice as many instructions as passes, plus one. */
#define LOOP(passes)                                                                               \
	__asm__ volatile("mov $" #passes ", %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx", "cc")

static void counted(void)
{
	tare_frame();
	{
		TARE_REGION("outer");
		LOOP(100);
		{
			TARE_REGION("inner");
			LOOP(1000);
		}
		tare_frame();
		LOOP(10);
	}
	{
		TARE_REGION("after");
		LOOP(5);
	}
	tare_frame();
}

static jmp_buf landing;

static __attribute__((noinline)) void jump(void)
{
	TARE_REGION("jumped");
	longjmp(landing, 1);
}

static __attribute__((noinline)) void land(void)
{
	if (!setjmp(landing))
		jump();
}

/* The first jump leaves the region that the axis is read through. */
static void jumps(void)
{
	tare_frame();
	land();
	{
		TARE_REGION("around");
		land();
		LOOP(100000);
	}
	tare_frame();
}

static void print_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%lld\n", now.tv_sec * 1000000000LL + now.tv_nsec);
}

/* It reads the clock itself on each side of each marker. */
static void timed(void)
{
	print_time();
	tare_begin_named("nap");
	print_time();
	usleep(20000);
	print_time();
	tare_end();
	print_time();
	tare_frame();
	print_time();
}

static void *many(void *name)
{
	for (int i = 0; i < 10000; i++) {
		TARE_REGION((const char *)name);
	}
	return NULL;
}

/* The parent dies with a region open. */
static void spread(void)
{
	char longest[TARE_MAX_NAME_BYTES + 1] = { 0 }, in_child[] = "child", at_home[] = "parent";
	pthread_t thread;

	many(at_home);
	if (!fork()) {
		many(in_child);
		_exit(0);
	}
	pthread_create(&thread, NULL, many, memset(longest, 'x', TARE_MAX_NAME_BYTES));
	pthread_join(thread, NULL);
	wait(NULL);
	tare_begin_named("fatal");
	raise(SIGKILL);
}

static void own_set(void)
{
	tare *set;

	tare_open(&set, "branches", "backend=soft");
	tare_begin(set);
	LOOP(10);
	tare_end();
}

/* Prints the instructions of a region with a frame marker in it. */
static void frame_in_region(void)
{
	int64_t count;
	tare *set;

	tare_open(&set, "instructions", "backend=soft");
	tare_begin(set);
	LOOP(10);
	tare_frame();
	LOOP(10);
	tare_end();
	tare_read(set, TARE_LAST, 0, &count, NULL);
	printf("%lld\n", (long long)count);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = { { "counted", counted }, { "jumps", jumps },
		      { "timed", timed },     { "spread", spread },
		      { "own-set", own_set }, { "frame-in-region", frame_in_region } };

	for (size_t i = 0; argc == 2 && i < sizeof(parts) / sizeof(*parts); i++)
		if (!strcmp(argv[1], parts[i].name))
			parts[i].run();
	return 0;
}
