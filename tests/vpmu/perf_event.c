/* perf_event_open(2), from inside `tare run`. */
#include "loop.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define ALL_FORMATS                                                                                \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)
/* More than the branches in libc's wrappers and in these helpers. */
#define SLACK 500
#define THREADS 40

#define BRANCHES .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS
#define INSTRUCTIONS .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS
#define OPEN_ON(process, cpu, leader, ...)                                                         \
	open_event(                                                                                \
		&(struct perf_event_attr){ .size = sizeof(struct perf_event_attr), __VA_ARGS__ },  \
		process, cpu, leader)
#define OPEN(leader, ...) OPEN_ON(0, -1, leader, __VA_ARGS__)

/* Gives the descriptor or a negative errno. */
static int open_event(struct perf_event_attr *attribute, int process, int cpu, int leader)
{
	long fd = syscall(SYS_perf_event_open, attribute, process, cpu, leader, 0);

	return fd < 0 ? -errno : (int)fd;
}

static uint64_t count_of(int fd)
{
	uint64_t count = 0;

	assert_int_equal(read(fd, &count, sizeof(count)), sizeof(count));
	return count;
}

static __attribute__((noinline)) void count_loop(int fd, unsigned long flags, uint32_t passes)
{
	ioctl(fd, PERF_EVENT_IOC_RESET, flags);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, flags);
	RUN_LOOP(passes);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, flags);
}

static void enable_disable_and_reset(void **state)
{
	int fd = OPEN(-1, BRANCHES, .disabled = 1);

	(void)state;
	RUN_LOOP(1000);
	assert_int_equal(count_of(fd), 0);
	count_loop(fd, 0, 1000);

	uint64_t first = count_of(fd);
	assert_in_range(first, 1000, 1010);
	RUN_LOOP(1000);
	assert_int_equal(count_of(fd), first);
	count_loop(fd, 0, 3000);
	assert_int_equal(count_of(dup(fd)), first + 2000);
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	RUN_LOOP(1000);
	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	assert_in_range(count_of(fd), first + 3000, first + 3000 + SLACK);
	assert_true(ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) < 0 && errno == EINVAL);
}

static void group_is_read_together_in_order(void **state)
{
	int leader = OPEN(-1, INSTRUCTIONS, .disabled = 1,
			  .read_format = PERF_FORMAT_GROUP | ALL_FORMATS);
	int closed = OPEN(leader, BRANCHES);
	int member =
		OPEN(leader, .type = PERF_TYPE_RAW, .config = 0xc4, .read_format = ALL_FORMATS);
	uint64_t first[8], second[8], own[4], id;

	(void)state;
	close(closed);
	assert_int_equal(ioctl(member, PERF_EVENT_IOC_ID, &id), 0);
	count_loop(leader, PERF_IOC_FLAG_GROUP, 1000);
	assert_int_equal(read(leader, first, sizeof(first)), 7 * 8);
	count_loop(leader, PERF_IOC_FLAG_GROUP, 1500);
	assert_int_equal(read(leader, second, sizeof(second)), 7 * 8);
	assert_int_equal(second[0], 2);
	assert_true(second[1] > first[1] && second[1] == second[2]);
	assert_int_equal(second[3] - first[3], 1000);
	assert_int_equal(second[5] - first[5], 500);
	assert_int_equal(second[6], id);
	assert_int_equal(read(member, own, sizeof(own)), sizeof(own));
	assert_true(own[0] == second[5] && own[1] == own[2] && own[3] == id);
	assert_true(read(leader, first, 6 * 8) < 0 && errno == ENOSPC);
}

static void member_runs_only_while_its_leader_does(void **state)
{
	int leader = OPEN(-1, INSTRUCTIONS, .disabled = 1);
	int member = OPEN(leader, BRANCHES);

	(void)state;
	RUN_LOOP(1000);
	assert_int_equal(count_of(member), 0);
	count_loop(leader, 0, 1000);
	assert_in_range(count_of(member), 1000, 1010);
}

static void software_event_can_lead_a_group(void **state)
{
	const size_t pages = 100;
	int leader = OPEN(-1, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS,
			  .read_format = PERF_FORMAT_GROUP);
	volatile char *memory =
		mmap(NULL, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t values[3];

	(void)state;
	assert_true(OPEN(leader, BRANCHES) >= 0);
	for (size_t page = 0; page < pages; page++)
		memory[page * 4096] = 1;
	RUN_LOOP(1000);
	assert_int_equal(read(leader, values, sizeof(values)), sizeof(values));
	assert_true(values[1] >= pages);
	assert_in_range(values[2], 1000, 1000 + SLACK);
}

static inline __attribute__((always_inline)) uint64_t
read_page(const volatile struct perf_event_mmap_page *page)
{
	uint32_t spare_bits = 64u - page->pmc_width;

	return (uint64_t)(page->offset +
			  ((int64_t)(rdpmc(page->index - 1) << spare_bits) >> spare_bits));
}

static void page_and_rdpmc_agree_with_read(void **state)
{
	int fd = OPEN(-1, BRANCHES);
	const volatile struct perf_event_mmap_page *page =
		mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);

	(void)state;
	assert_true(page != MAP_FAILED && page->cap_user_rdpmc && page->index);

	uint64_t before = read_page(page);
	RUN_LOOP(1000);

	uint64_t after = read_page(page);
	assert_int_equal(after - before, 1000);
	assert_in_range(count_of(fd), after, after + SLACK);

	uint32_t lock = page->lock;
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	assert_true(!page->index && page->lock != lock && (uint64_t)page->offset == count_of(fd));

	/* The mapping keeps it open, however many others come and go. */
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	close(fd);
	for (int i = 0; i < 6000; i++)
		assert_int_equal(close(OPEN(-1, INSTRUCTIONS)), 0);
	before = read_page(page);
	RUN_LOOP(1000);
	assert_int_equal(read_page(page) - before, 1000);
	munmap((void *)page, 4096);
}

static void *count_own_loop(void *passes)
{
	int fd = OPEN(-1, BRANCHES, .disabled = 1);
	uint64_t count = 0;

	count_loop(fd, 0, (uint32_t)(uintptr_t)passes);
	return read(fd, &count, sizeof(count)) > 0 && !close(fd) ? (void *)(uintptr_t)count : NULL;
}

static void each_thread_counts_only_itself(void **state)
{
	uintptr_t overhead = (uintptr_t)count_own_loop((void *)1) - 1;
	pthread_t threads[THREADS];
	void *count;

	(void)state;
	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, count_own_loop, (void *)(100000 + i));
	for (uintptr_t i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &count);
		assert_int_equal((uintptr_t)count, 100000 + i + overhead);
	}
}

static void children_count_only_if_inherited(void **state)
{
	int own = OPEN(-1, BRANCHES), inherited = OPEN(-1, BRANCHES, .inherit = 1);

	(void)state;
	if (!fork()) {
		execl("/proc/self/exe", "child", "loop", NULL);
		_exit(1);
	}
	wait(NULL);
	assert_in_range(count_of(own), 1, 20000);
	assert_in_range(count_of(inherited), 10000000, 10500000);
}

static void event_can_start_at_exec_and_outlive_it(void **state)
{
	char number[16];
	int status;

	(void)state;
	if (!fork()) {
		snprintf(number, sizeof(number), "%d",
			 OPEN(-1, BRANCHES, .disabled = 1, .enable_on_exec = 1));
		RUN_LOOP(5000000);
		execl("/proc/self/exe", "child", "loop", number, NULL);
		_exit(1);
	}
	assert_true(wait(&status) > 0 && !status);
}

/* The loop before the exec must not be counted, and the one after it must. */
static void run_child(void)
{
	if (!fork()) {
		RUN_LOOP(5000000);
		execl("/proc/self/exe", "child", "loop", NULL);
		_exit(1);
	}
	wait(NULL);
}

static void exec_enables_only_that_childs_copy(void **state)
{
	int leader = OPEN(-1, BRANCHES, .disabled = 1, .inherit = 1, .enable_on_exec = 1);
	int member = OPEN(leader, BRANCHES, .inherit = 1);
	int not_inherited = OPEN(-1, BRANCHES, .disabled = 1, .enable_on_exec = 1);
	int not_asking = OPEN(-1, BRANCHES, .disabled = 1, .inherit = 1);

	(void)state;
	run_child();
	RUN_LOOP(5000000);
	assert_in_range(count_of(leader), 10000000, 10500000);
	assert_int_equal(count_of(member), count_of(leader));
	assert_int_equal(count_of(not_inherited) + count_of(not_asking), 0);

	/* The next child gets a copy that waits for its exec again. */
	ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
	run_child();
	assert_in_range(count_of(leader), 20000000, 21000000);
	ioctl(leader, PERF_EVENT_IOC_RESET, 0);
	assert_int_equal(count_of(leader), 0);
}

static void event_for_one_cpu_counts_once_its_thread_is_there(void **state)
{
	cpu_set_t allowed, last;
	int cpu = CPU_SETSIZE - 1;

	(void)state;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	if (CPU_COUNT(&allowed) < 2)
		skip();
	while (!CPU_ISSET((size_t)cpu, &allowed))
		cpu--;
	CPU_ZERO(&last);
	CPU_SET((size_t)cpu, &last);

	int fd = OPEN_ON(0, cpu, -1, BRANCHES);
	RUN_LOOP(50000);
	sched_setaffinity(0, sizeof(last), &last);
	RUN_LOOP(1000);

	uint64_t count = count_of(fd);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	assert_in_range(count, 1000, 1000 + 10 * SLACK);
}

static void what_cannot_be_counted_gets_an_errno(void **state)
{
	(void)state;
	assert_int_equal(OPEN(-1, INSTRUCTIONS, .sample_period = 1000), -EOPNOTSUPP);
	assert_int_equal(OPEN_ON(getppid(), -1, -1, INSTRUCTIONS), -EACCES);
	assert_int_equal(OPEN_ON(-1, 0, -1, INSTRUCTIONS), -EACCES);
	assert_int_equal(OPEN_ON(-1, -1, -1, INSTRUCTIONS), -EINVAL);
	assert_int_equal(OPEN(-1, INSTRUCTIONS, .exclude_user = 1), -EACCES);
	assert_int_equal(OPEN(-1, .type = PERF_TYPE_RAW, .config = 0x0114), -ENOENT);
	assert_int_equal(OPEN(-1, .type = PERF_TYPE_RAW, .config = 0x18000c0), -ENOENT);
	assert_int_equal(OPEN(-1, .config = PERF_COUNT_HW_BUS_CYCLES), -ENOENT);
	assert_int_equal(OPEN(-1, INSTRUCTIONS, .read_format = 1 << 20), -EINVAL);
	assert_int_equal(OPEN(999, INSTRUCTIONS), -EBADF);
	assert_int_equal(open_event(NULL, 0, -1, -1), -EFAULT);
	assert_true(OPEN_ON(getpid(), -1, -1, INSTRUCTIONS) >= 0);
}

static int run_as_child(const char *descriptor)
{
	uint64_t count = 0;

	RUN_LOOP(10000000);
	return descriptor && (read((int)strtol(descriptor, NULL, 10), &count, 8) != 8 ||
			      count < 10000000 || count > 10500000);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(enable_disable_and_reset),
		cmocka_unit_test(group_is_read_together_in_order),
		cmocka_unit_test(member_runs_only_while_its_leader_does),
		cmocka_unit_test(software_event_can_lead_a_group),
		cmocka_unit_test(page_and_rdpmc_agree_with_read),
		cmocka_unit_test(each_thread_counts_only_itself),
		cmocka_unit_test(children_count_only_if_inherited),
		cmocka_unit_test(event_can_start_at_exec_and_outlive_it),
		cmocka_unit_test(exec_enables_only_that_childs_copy),
		cmocka_unit_test(event_for_one_cpu_counts_once_its_thread_is_there),
		cmocka_unit_test(what_cannot_be_counted_gets_an_errno),
	};

	return argc > 1 ? run_as_child(argv[2]) : cmocka_run_group_tests(tests, NULL, NULL);
}
