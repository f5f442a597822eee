/* The perf backend on the real kernel's own events, which need no PMU. */
#include "checks.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PERF "backend=perf"
#define PAGE_BYTES ((size_t)4096)
#define NOBODY 65534

static void touch_pages(tare *set, size_t count)
{
	size_t bytes = (count + 1) * PAGE_BYTES;
	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	tare_begin(set);
	for (size_t i = 0; i < count; i++)
		__asm__ volatile("movb $1, (%0)" : : "r"(pages + i * PAGE_BYTES) : "memory");
	tare_end();
	munmap(pages, bytes);
}

static void each_touched_page_is_one_fault(void **state)
{
	tare *set = open_set("page-faults,minor-faults,major-faults", PERF);

	(void)state;
	touch_pages(set, 1);
	for (size_t count = 0; count < 2000; count = 10 * count + 1) {
		touch_pages(set, count);
		assert_int_equal(last(set, 0, TARE_MEASURED), count);
		assert_int_equal(last(set, 1, TARE_MEASURED), count);
		assert_int_equal(last(set, 2, TARE_MEASURED), 0);
	}
	tare_close(set);
}

static int64_t switches_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Without privileges, perf's own event would read 0. */
static void each_sleep_is_a_context_switch(void **state)
{
	tare *set = open_set("context-switches,time", PERF);
	int64_t before = switches_so_far();

	(void)state;
	tare_begin(set);
	for (int i = 0; i < 10; i++)
		nanosleep(&(struct timespec){ 0, 5000000 }, NULL);
	tare_end();
	assert_in_range(last(set, 0, TARE_MEASURED), 5, switches_so_far() - before);
	assert_true(last(set, 1, TARE_MEASURED) > 0);
	tare_close(set);
	assert_refused("context-switches:u", PERF, TARE_EINVAL, "always be 0");
}

static void pin_holds_the_thread_until_close(void **state)
{
	cpu_set_t before, during, after;
	int cpu = sched_getcpu();
	char options[64];

	(void)state;
	sched_getaffinity(0, sizeof(before), &before);
	snprintf(options, sizeof(options), PERF ",pin=%d", cpu);

	tare *set = open_set("page-faults", options);
	tare_begin(set);
	sched_getaffinity(0, sizeof(during), &during);
	tare_end();
	tare_close(set);
	sched_getaffinity(0, sizeof(after), &after);
	assert_int_equal(CPU_COUNT(&during), 1);
	assert_true(CPU_ISSET((size_t)cpu, &during));
	assert_true(CPU_EQUAL(&before, &after));
	assert_refused("page-faults", PERF ",pin=8000", TARE_EINVAL, "CPU 8000");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_touched_page_is_one_fault),
		cmocka_unit_test(each_sleep_is_a_context_switch),
		cmocka_unit_test(pin_holds_the_thread_until_close),
	};
	tare *set;

	if (argc > 1 && !strcmp(argv[1], "unprivileged") && !geteuid() && setuid(NOBODY))
		return skip_all("root cannot become another user here");
	if (tare_open(&set, "page-faults", PERF) == TARE_EACCES)
		return skip_all(tare_last_error());
	tare_close(set);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
