/* The step backend among the things that Linux does, and the kernel's events, in a 32-bit program.
 */
#include "checks.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TEST static __attribute__((noinline)) void
#define THREADS 4
#define PAGE_BYTES 4096
#define TOUCHED_PAGES 64

static volatile sig_atomic_t signals_seen;
static tare *handler_region;
static char *guarded_page;
static sigjmp_buf way_out;

static void on_signal(int number, siginfo_t *signal, void *context)
{
	(void)signal;
	signals_seen++;
	if (handler_region && !counts_exactly(handler_region))
		_exit(3);
	if (number == SIGSEGV)
		mprotect(guarded_page, PAGE_BYTES, PROT_READ | PROT_WRITE);
	if (number == SIGILL || number == SIGFPE)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EIP] += 2;
	if (number == SIGUSR2)
		siglongjmp(way_out, 1);
}

static void catch_signal(int number)
{
	sigaction(number,
		  &(struct sigaction){ .sa_sigaction = on_signal,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
}

static bool is_blocked(int number)
{
	sigset_t mask;

	return !pthread_sigmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, number);
}

static int status_of(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

TEST system_call_is_one_instruction_and_hides_none(tare *set)
{
	tare_begin(set);
	__asm__ volatile("mov %0, %%eax\nint $0x80\njmp 1f\nnop\n1: mov %0, %%eax\nint $0x80"
			 :
			 : "i"(SYS_getpid)
			 : "eax");
	tare_end();
	CHECK_COUNTS(set, 5, 1, 1, 0, 0);
}

/* However the vDSO enters the kernel, it is one call and one return. */
TEST system_call_through_the_vdso_is_followed(tare *set)
{
	tare_begin(set);
	__asm__ volatile("mov %0, %%eax\ncall *%%gs:0x10" : : "i"(SYS_getpid) : "eax");
	tare_end();
	CHECK_EQUAL(last_exact(set, 1), 2);
	CHECK(last_exact(set, 0) >= 4);
}

TEST signal_mask_is_the_programs(tare *set)
{
	sigset_t all, former;

	sigfillset(&all);
	tare_begin(set);
	pthread_sigmask(SIG_SETMASK, &all, &former);
	bool is_blocked_within = is_blocked(SIGTRAP);
	long refusal = syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, 8);
	tare_end();
	CHECK(refusal == -1 && errno == EFAULT);
	CHECK(last_exact(set, 0) > 0);
	CHECK(is_blocked_within && is_blocked(SIGTRAP));
	CHECK(counts_exactly(set) && is_blocked(SIGTRAP));
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	CHECK(counts_exactly(set) && !is_blocked(SIGTRAP));
}

static void *count_in_thread(void *region)
{
	for (int i = 0; i < 3; i++)
		CHECK(counts_exactly(region));
	/* A region that is open when its thread ends is dropped. */
	tare_begin(region);
	return NULL;
}

TEST threads_count_apart_and_are_summed(tare *set)
{
	tare *region = region_of(set, "threads");
	pthread_t threads[THREADS];
	int64_t total = 0;

	tare_begin(set);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, count_in_thread, region);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	tare_end();
	CHECK(last_exact(set, 0) > 0);
	CHECK(!tare_read(region, TARE_ALL, 0, &total, NULL));
	CHECK_EQUAL(total, THREADS * 3 * 201);
}

TEST children_run_unstepped(tare *set)
{
	char name[] = "true";
	pid_t spawned = -1;

	tare_begin(set);
	posix_spawnp(&spawned, name, NULL, NULL, (char *[]){ name, NULL }, environ);
	pid_t forked = fork();
	tare_end();
	if (!forked)
		_exit(last_exact(set, 0) != TARE_NO_VALUE || !counts_exactly(set));
	CHECK(last_exact(set, 0) > 0);
	CHECK_EQUAL(status_of(spawned), 0);
	CHECK_EQUAL(status_of(forked), 0);
}

TEST timer_signals_change_no_count(tare *set)
{
	/* A handler that is itself stepped needs longer. */
	const struct timeval period = { 0, handler_region ? 20000 : 500 };

	signals_seen = 0;
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	while (signals_seen < 5) {
		tare_begin(set);
		RUN_LOOP(1000);
		tare_end();
		CHECK_COUNTS(set, 2001, 1000, 999, 1000, 0);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

TEST faulting_instruction_counts_only_when_it_retires(tare *set)
{
	char *page = guarded_page =
		mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	TARE_KEEP(page);
	tare_begin(set);
	__asm__ volatile("movb $1, (%0)\nud2\njmp 1f\n1:" : : "r"(page) : "memory");
	tare_end();
	CHECK_COUNTS(set, 2, 1, 1, 0, 0);
}

/* The next stop comes after the jump, which must not be taken for the division. */
TEST instruction_that_a_handler_skips_is_invalid(tare *set)
{
	tare_begin(set);
	__asm__ volatile("xor %%ecx, %%ecx\ndiv %%ecx\njmp 1f\n1:" : : : "eax", "ecx", "edx", "cc");
	tare_end();
	CHECK_INVALID(set, "a handler moved the thread");
	CHECK(counts_exactly(set));
}

TEST jump_out_of_a_handler_is_invalid(tare *set)
{
	tare_begin(set);
	if (!sigsetjmp(way_out, 1))
		raise(SIGUSR2);
	tare_end();
	CHECK_INVALID(set, "ran uncounted");
	CHECK(counts_exactly(set));
}

TEST other_traps_reach_the_program(tare *set)
{
	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		_exit(raise(SIGTRAP));
	}
	CHECK_EQUAL(WTERMSIG(status_of(child)), SIGTRAP);

	signals_seen = 0;
	tare_begin(set);
	catch_signal(SIGTRAP);
	tare_end();
	CHECK_INVALID(set, "trap flag");
	tare_begin(set);
	__asm__ volatile("int3");
	tare_end();
	CHECK_INVALID(set, "breakpoint");
	CHECK_EQUAL(signals_seen, 1);
	CHECK(counts_exactly(set));
}

TEST kernel_counts_page_faults(void)
{
	volatile char *pages = mmap(NULL, TOUCHED_PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t faults = 0;
	tare *set;

	if (tare_open(&set, "page-faults,task-clock", "backend=perf")) {
		printf("perf is left out: %s\n", tare_last_error());
		return;
	}
	tare_begin(set);
	for (int page = 0; page < TOUCHED_PAGES; page++)
		pages[page * PAGE_BYTES] = 1;
	tare_end();
	CHECK(!tare_read(set, TARE_LAST, 0, &faults, NULL));
	CHECK_EQUAL(faults, TOUCHED_PAGES);
	tare_close(set);
}

int main(void)
{
	static const int caught[] = { SIGALRM, SIGSEGV, SIGILL, SIGFPE, SIGUSR2 };
	tare *set = open_set(STEP_EVENTS, STEP);

	test_counting(set);
	kernel_counts_page_faults();
	system_call_is_one_instruction_and_hides_none(set);
	system_call_through_the_vdso_is_followed(set);
	signal_mask_is_the_programs(set);
	threads_count_apart_and_are_summed(set);
	children_run_unstepped(set);
	for (size_t i = 0; i < sizeof(caught) / sizeof(*caught); i++)
		catch_signal(caught[i]);
	for (int has_regions = 0; has_regions <= 1; has_regions++) {
		handler_region = has_regions ? region_of(set, "handler") : NULL;
		faulting_instruction_counts_only_when_it_retires(set);
		timer_signals_change_no_count(set);
	}
	handler_region = NULL;
	instruction_that_a_handler_skips_is_invalid(set);
	other_traps_reach_the_program(set);
	jump_out_of_a_handler_is_invalid(set);
	return checks_finish();
}
