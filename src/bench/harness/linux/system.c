#include "bench/harness/system.h"

#include "os/write_signals.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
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
