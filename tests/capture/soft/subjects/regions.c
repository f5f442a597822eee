/*
 * regions CASE record|trace|neither EVENTS OPTIONS: records the region "chosen" into the file
 * "recording", and prints what tare_read says of it.
 */
#include "kernels.h"

#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static tare *set, *chosen, *other;
static volatile uint64_t counter;

static void check(int32_t error)
{
	if (!error)
		return;
	fprintf(stderr, "%d %s\n", error, tare_last_error());
	exit(1);
}

static __attribute__((noinline)) void spin_in(tare *region, uint32_t passes)
{
	tare_begin(region);
	spin(passes);
	tare_end();
}

static void *spin_chosen(void *unused)
{
	spin_in(chosen, 100);
	return unused;
}

/* 1111 passes are in the chosen region. */
static void nested(void)
{
	spin_in(other, 7);
	spin_in(chosen, 1000);
	tare_begin(other);
	spin(7);
	(tare_begin)(chosen);
	spin(100);
	spin_in(other, 10);
	tare_frame();
	spin_in(chosen, 1);
	(tare_end)();
	spin(7);
	tare_end();
}

static void threads(void)
{
	for (int round = 0; round < 3; round++) {
		pthread_t workers[4];

		for (int i = 0; i < 4; i++)
			pthread_create(&workers[i], NULL, spin_chosen, NULL);
		for (int i = 0; i < 4; i++)
			pthread_join(workers[i], NULL);
	}
}

static void forks(void)
{
	spin_in(chosen, 1000);
	if (!fork()) {
		spin_in(other, 7);
		spin_in(chosen, 100);
		exit(0);
	}
	/* This would never end if the helper too were a child. */
	while (wait(NULL) > 0)
		continue;
	spin_in(chosen, 10);
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* It fills the journal many times over, often while it is in malloc. */
static void allocates(void)
{
	static char *words[20000];

	tare_begin(chosen);
	for (uint32_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		check(asprintf(&words[i], "%u", i * 2654435761u) < 0);
	qsort((void *)words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	tare_end();
}

static void dies(void)
{
	pid_t self = getpid();

	tare_begin(chosen);
	spin(1000000);
	count_up(&counter, 3);
	kill(self, SIGKILL);
}

static void crashes(void)
{
	tare_begin(chosen);
	count_up(NULL, 1);
	tare_end();
}

static sigjmp_buf jump;

static void jump_out(int number)
{
	siglongjmp(jump, number);
}

static void jumps(void)
{
	(void)signal(SIGUSR1, jump_out);
	tare_begin(chosen);
	if (!sigsetjmp(jump, 1))
		(void)raise(SIGUSR1);
	tare_end();
}

static void exits(void)
{
	spin_in(chosen, 1000);
	exit(0);
}

static void split(void)
{
	across_pages(chosen);
	across_pages(chosen);
}

/* The last trace misses in the simulated caches, and leaves by an indirect call. */
static void by_pointer(void)
{
	static volatile char cold[4][4096];
	__typeof__(tare_end) *volatile end = tare_end;

	for (int i = 0; i < 4; i++) {
		tare_begin(chosen);
		cold[i][0]++;
		end();
	}
}

static void ignore(int number)
{
	(void)number;
}

static void traps(void)
{
	(void)signal(SIGTRAP, ignore);
	tare_begin(chosen);
	__asm__ volatile("int3");
	tare_end();
}

static ucontext_t scheduler, fibre;

static __attribute__((noinline)) void takes_turns(void)
{
	for (;;) {
		swapcontext(&fibre, &scheduler);
		spin(10);
	}
}

static __attribute__((noinline)) void in_fibre(void)
{
	void (*volatile next)(void) = takes_turns;

	next();
	counter++;
}

/* The fibre's first turn is in that region, and the other three in the chosen one. */
static __attribute__((noinline)) void run_fibre(tare *first)
{
	static char stack[1 << 18];

	getcontext(&fibre);
	fibre.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	makecontext(&fibre, in_fibre, 0);
	for (int turn = 0; turn < 4; turn++) {
		tare_begin(turn ? chosen : first);
		swapcontext(&scheduler, &fibre);
		tare_end();
	}
}

static void new_fibre(void)
{
	run_fibre(chosen);
}

static void old_fibre(void)
{
	run_fibre(other);
}

#define CASE(name)                                                                                 \
	if (!strcmp(argv[1], #name))                                                               \
	(name)()

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;

	const char *path = getenv("PATH_OF_RECORDING");
	bool records = strcmp(argv[2], "neither") != 0;
	check(tare_open(&set, argv[3], strcmp(argv[3], "time") ? "backend=soft" : ""));
	check(tare_region(&chosen, set, "chosen"));
	check(tare_region(&other, set, "other"));
	if (records)
		check((strcmp(argv[2], "trace") ? tare_record : tare_trace)(
			chosen, path ? path : "recording", argv[4]));
	CASE(nested);
	CASE(threads);
	CASE(forks);
	CASE(allocates);
	CASE(dies);
	CASE(crashes);
	CASE(jumps);
	CASE(exits);
	CASE(split);
	CASE(by_pointer);
	CASE(traps);
	CASE(new_fibre);
	CASE(old_fibre);
	if (records)
		check(tare_finish_recording());
	for (uint32_t event = 0; event < tare_event_count(set); event++) {
		int64_t value;

		tare_read(chosen, TARE_ALL, event, &value, NULL);
		printf("%s %" PRId64 "\n", tare_event_name(set, event), value);
	}
	return 0;
}
