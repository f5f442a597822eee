#include "bench/harness/system.h"

#include "os/write_signals.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define USUAL_COLUMNS 80u

void system_read_usage(struct thread_usage *usage)
{
	struct rusage totals = { 0 };
	struct timespec cpu = { 0, 0 };

	getrusage(RUSAGE_THREAD, &totals);
	/* getrusage's own times move only at the scheduler's tick. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
	usage->cpu_ns = cpu.tv_sec * INT64_C(1000000000) + cpu.tv_nsec;
	usage->preemptions = (uint32_t)totals.ru_nivcsw;
	usage->waits = (uint32_t)totals.ru_nvcsw;
	usage->faults = (uint32_t)(totals.ru_minflt + totals.ru_majflt);
	usage->cpu = sched_getcpu();
}

uint32_t system_cpu_count(void)
{
	long count = sysconf(_SC_NPROCESSORS_ONLN);

	return count > 0 ? (uint32_t)count : 1;
}

uint32_t system_terminal_columns(void)
{
	const char *terminal = getenv("TERM");
	struct winsize window;

	if ((terminal && !strcmp(terminal, "dumb")) || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return 0;
	return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

bool system_print(FILE *stream, const char *text)
{
	struct write_signals held;

	write_signals_hold(&held);

	bool is_written = fputs(text, stream) >= 0 && !fflush(stream);
	write_signals_release(&held);
	return is_written;
}

static void (*interrupt_handler)(void);

static void on_interrupt(int number)
{
	(void)number;
	interrupt_handler();
}

void system_catch_interrupt(void (*handler)(void))
{
	static struct sigaction former;
	const struct sigaction action = { .sa_handler = on_interrupt,
					  .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

	if (!handler) {
		sigaction(SIGINT, &former, NULL);
		return;
	}
	interrupt_handler = handler;
	/* A shell starts background jobs with it ignored, and so it should stay. */
	if (!sigaction(SIGINT, NULL, &former) && former.sa_handler != SIG_IGN)
		sigaction(SIGINT, &action, NULL);
}

/* Tries ever farther off. Below comes first, since above a program is where its heap grows. */
struct loop_pages *loop_pages_map_near(uintptr_t address)
{
	for (uintptr_t gap = 16 * LOOP_PAGE_BYTES; gap <= CALL_REACH_BYTES; gap *= 2) {
		uintptr_t hint = address > 2 * gap ? address - gap : address + gap;
		struct loop_pages *pages =
			mmap((void *)(hint & -LOOP_PAGE_BYTES), sizeof(*pages),
			     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pages == MAP_FAILED)
			return NULL;
		if (sizeof(void *) == 4 ||
		    (uintptr_t)pages - address + CALL_REACH_BYTES <= 2 * CALL_REACH_BYTES)
			return pages;
		loop_pages_unmap(pages);
	}
	return NULL;
}

bool loop_pages_seal(struct loop_pages *pages)
{
	return !mprotect(pages, sizeof(*pages), PROT_READ | PROT_EXEC);
}

void loop_pages_unmap(struct loop_pages *pages)
{
	munmap(pages, sizeof(*pages));
}
