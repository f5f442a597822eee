/* A Skylake's registers, from inside `tare run`. */
#include "loop.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define SELECT0 0x186u
#define COUNTER0 0xc1u
#define BRANCHES_EVERYWHERE 0x4300c4u
#define BRANCHES_IN_USER_MODE 0x4100c4u
#define BRANCHES_IN_THE_KERNEL 0x4200c4u
#define DEBUGCTL 0x1d9u
#define TRACE_TO_MEMORY 0xc0u
#define TRACED_PASSES 200000u

static int open_cpu(int cpu, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	return open(path, flags);
}

static uint64_t read_device(int fd, uint32_t msr)
{
	uint64_t value = 0;

	assert_int_equal(pread(fd, &value, 8, msr), 8);
	return value;
}

static void write_device(int fd, uint32_t msr, uint64_t value)
{
	assert_int_equal(pwrite(fd, &value, 8, msr), 8);
}

static void pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((size_t)cpu, &cpus);
	assert_int_equal(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

/* It comes first, while this thread has not yet acted as a kernel. */
static void device_counts_the_pinned_cpu_in_user_mode(void **state)
{
	cpu_set_t allowed;
	int here = sched_getcpu();

	(void)state;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	pin(here);

	int fd = open_cpu(here, O_RDWR), other = open_cpu(!here, O_RDWR);
	write_device(fd, SELECT0, BRANCHES_IN_USER_MODE);
	write_device(fd, SELECT0 + 1, BRANCHES_IN_THE_KERNEL);
	if (other >= 0)
		write_device(other, SELECT0, BRANCHES_EVERYWHERE);

	uint64_t before = rdpmc(0);
	RUN_LOOP(1000);
	assert_int_equal(rdpmc(0) - before, 1000);
	assert_in_range(read_device(fd, COUNTER0) - before, 1000, 1500);
	assert_int_equal(read_device(fd, COUNTER0 + 1), 0);
	if (other >= 0)
		assert_int_equal(read_device(other, COUNTER0), 0);
	write_device(fd, SELECT0 + 1, 0);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void device_has_the_kernels_manners(void **state)
{
	int fd = open_cpu(0, O_RDONLY);
	uint64_t values[2];

	(void)state;
	assert_int_equal(lseek(fd, 0x345, SEEK_SET), 0x345);
	assert_int_equal(read(dup(fd), values, 16), 16);
	assert_int_equal(values[1], read_device(fd, 0x345));
	assert_true(pread(fd, values, 4, SELECT0) < 0 && errno == EINVAL);
	assert_true(pread(fd, values, 8, 0xc0010200) < 0 && errno == EIO);
	assert_true(pwrite(fd, values, 8, SELECT0) < 0 && errno == EBADF);
	assert_true(open_cpu(99999, O_RDONLY) < 0 && errno == ENOENT);
}

static void cpuid_describes_the_profiles_pmu(void **state)
{
	uint32_t eax, ebx, ecx, edx;

	(void)state;
	__cpuid(0, eax, ebx, ecx, edx);
	assert_int_equal(ebx, signature_INTEL_ebx);
	__cpuid(0xa, eax, ebx, ecx, edx);
	assert_int_equal(eax & 0xffffff, 0x300404);
	assert_int_equal(edx & 0x1fff, 0x603);
}

static void ring_0_code_is_seen_by_either_ring(void **state)
{
	static const uint32_t selects[] = { BRANCHES_EVERYWHERE, BRANCHES_IN_USER_MODE,
					    BRANCHES_IN_THE_KERNEL, 0x4000c4 };

	(void)state;
	for (size_t i = 0; i < 4; i++) {
		wrmsr(SELECT0, selects[i]);
		wrmsr(COUNTER0, 0);
		RUN_LOOP(1000);
		assert_int_equal(rdmsr(COUNTER0), i < 3 ? 1000 : 0);
	}
}

static void overflow_wraps_and_shows_in_the_status(void **state)
{
	(void)state;
	wrmsr(SELECT0, BRANCHES_EVERYWHERE);
	wrmsr(COUNTER0, (uint32_t)-600);
	RUN_LOOP(1000);
	assert_int_equal(rdpmc(0), 400);
	assert_int_equal(rdmsr(0x38e), 1);
	wrmsr(0x390, 1);
}

static void cr4_and_the_interrupt_flag_can_be_set(void **state)
{
	register uint64_t cr4 __asm__("r9");
	uint64_t again;

	(void)state;
	__asm__ volatile("cli; mov %%cr4, %0; bts $8, %0; mov %0, %%cr4; sti; mov %%cr4, %1"
			 : "=r"(cr4), "=b"(again));
	assert_int_equal(again, cr4);
	assert_true(again & 0x100);
}

static void *run_a_million(void *unused)
{
	RUN_LOOP(1000000);
	return unused;
}

static void threads_and_children_count_on_their_cpu(void **state)
{
	pthread_t thread;

	(void)state;
	wrmsr(SELECT0, BRANCHES_EVERYWHERE);
	wrmsr(COUNTER0, 0);
	pthread_create(&thread, NULL, run_a_million, NULL);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(run_a_million(NULL) != NULL);
	wait(NULL);
	assert_in_range(rdpmc(0), 2000000, 2020000);
}

/* Each pass over 16 MB misses the simulated caches at every line. */
static void simulated_events_start_when_they_are_asked_for(void **state)
{
	const size_t lines = 1 << 18;
	volatile char *memory = calloc(lines, 64);

	(void)state;
	wrmsr(SELECT0, 0x43412e);
	wrmsr(0x38d, 0x33);
	wrmsr(0x38f, 0x30000000f);

	uint64_t misses = rdpmc(0), instructions = rdpmc(0x40000000), cycles = rdpmc(0x40000001);
	for (size_t i = 0; i < lines; i++)
		memory[64 * i] = 1;
	misses = rdpmc(0) - misses;
	instructions = rdpmc(0x40000000) - instructions;
	cycles = rdpmc(0x40000001) - cycles;
	assert_in_range(misses, lines, lines + 10);
	assert_in_range(cycles - instructions, 110 * lines - 10, 110 * lines + 1000);
	free((void *)memory);
}

static void do_nothing(int number)
{
	(void)number;
}

static void trace_loses_nothing_under_a_storm_of_signals(void **state)
{
	const size_t capacity = 4 * TRACED_PASSES;
	uint64_t(*records)[3] = calloc(capacity, sizeof(*records));
	volatile uint64_t area[16] = { (uintptr_t)records, (uintptr_t)records,
				       (uintptr_t)(records + capacity), UINT64_MAX };
	struct itimerval timer = { { 0, 500 }, { 0, 500 } };
	uint64_t head, passes = 0;

	(void)state;
	signal(SIGALRM, do_nothing);
	setitimer(ITIMER_REAL, &timer, NULL);
	wrmsr(0x600, (uintptr_t)area);
	wrmsr(DEBUGCTL, TRACE_TO_MEMORY);
	__asm__ volatile("lea 1f(%%rip), %0; mov %1, %%ecx; 1: dec %%ecx; jz 2f; jmp *%0; 2:"
			 : "=&r"(head)
			 : "i"(TRACED_PASSES)
			 : "ecx", "cc", "memory");
	wrmsr(DEBUGCTL, 0);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	for (size_t i = 0; (uintptr_t)&records[i] < area[1]; i++)
		passes += records[i][0] == head + 4 && records[i][1] == head;
	assert_int_equal(passes, TRACED_PASSES - 1);
	free(records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(device_counts_the_pinned_cpu_in_user_mode),
		cmocka_unit_test(device_has_the_kernels_manners),
		cmocka_unit_test(cpuid_describes_the_profiles_pmu),
		cmocka_unit_test(ring_0_code_is_seen_by_either_ring),
		cmocka_unit_test(overflow_wraps_and_shows_in_the_status),
		cmocka_unit_test(cr4_and_the_interrupt_flag_can_be_set),
		cmocka_unit_test(threads_and_children_count_on_their_cpu),
		cmocka_unit_test(simulated_events_start_when_they_are_asked_for),
		cmocka_unit_test(trace_loses_nothing_under_a_storm_of_signals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
