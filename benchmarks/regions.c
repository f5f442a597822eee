/*
 * What regions cost. Each figure is the median ratio of two timings taken back to back, so a busy
 * or throttled machine changes it little. Usage: regions [FILE-TO-COMPRESS]
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tare.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define ROUNDS 101u
#define CALLS_PER_ROUND 5000u
#define SOFT "backend=soft"
#define TWO_EVENTS "instructions,branches"

/* Something to time: `run` does it `times` times. */
struct work {
	void (*run)(const struct work *work, uint32_t times);
	tare *set;
	int handle;
};

static Bytef plain[128 << 10];
static size_t plain_bytes;

static void stop(const char *what, const char *why)
{
	fprintf(stderr, "regions: %s: %s\n", what, why);
	exit(EXIT_FAILURE);
}

static tare *open_soft(const char *events)
{
	tare *set;

	if (tare_open(&set, events, SOFT))
		stop(events, tare_last_error());
	return set;
}

/* A region that gave up would be fast for the wrong reason. */
static void check_and_close(tare *set)
{
	int64_t value;

	if (tare_read(set, TARE_ALL, 0, &value, NULL))
		stop("a region was not counted", tare_last_error());
	tare_close(set);
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_ns(const struct work *work, uint32_t times)
{
	double start = now_ns();

	work->run(work, times);
	return (now_ns() - start) / times;
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS])
{
	qsort(values, ROUNDS, sizeof(*values), compare_doubles);
	return values[ROUNDS / 2];
}

static void compare(const char *label, struct work work, struct work baseline, uint32_t times)
{
	double work_ns[ROUNDS], baseline_ns[ROUNDS], ratios[ROUNDS];

	work.run(&work, times);
	baseline.run(&baseline, times);
	for (uint32_t round = 0; round < ROUNDS; round++) {
		if (round % 2)
			baseline_ns[round] = time_ns(&baseline, times);
		work_ns[round] = time_ns(&work, times);
		if (round % 2 == 0)
			baseline_ns[round] = time_ns(&baseline, times);
		ratios[round] = work_ns[round] / baseline_ns[round];
	}
	printf("  %-40s %7.2fx  (%.0f ns against %.0f ns)\n", label, median(ratios),
	       median(work_ns), median(baseline_ns));
}

static void read_clock(const struct work *work, uint32_t times)
{
	struct timespec now;

	(void)work;
	while (times--)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void run_pairs(const struct work *work, uint32_t times)
{
	while (times--) {
		tare_begin(work->set);
		tare_end();
	}
}

static void read_group(const struct work *work, uint32_t times)
{
	uint64_t values[3];

	while (times--)
		if (read(work->handle, values, sizeof(values)) < 0)
			stop("read", strerror(errno));
}

static void read_papi_twice(const struct work *work, uint32_t times)
{
	long long values[2];

	while (times--) {
		PAPI_read(work->handle, values);
		PAPI_read(work->handle, values);
	}
}

static void compress_natively(const struct work *work, uint32_t times)
{
	static Bytef packed[2 * sizeof(plain)];

	(void)work;
	while (times--)
		if (compress(packed, &(uLongf){ sizeof(packed) }, plain, plain_bytes) != Z_OK)
			stop("zlib", "the file could not be compressed");
}

static void compress_in_region(const struct work *work, uint32_t times)
{
	tare_begin(work->set);
	compress_natively(work, times);
	tare_end();
}

static void compare_soft(struct work work, struct work baseline, uint32_t times)
{
	work.set = open_soft(TWO_EVENTS);
	compare("soft, " TWO_EVENTS, work, baseline, times);
	check_and_close(work.set);
	work.set = open_soft("@basic");
	compare("soft, the default events", work, baseline, times);
	check_and_close(work.set);
}

static int open_kernel_event(uint64_t event, int leader)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_SOFTWARE,
					     .size = sizeof(attribute),
					     .config = event,
					     .read_format = PERF_FORMAT_GROUP,
					     .exclude_kernel = 1 };

	return (int)syscall(SYS_perf_event_open, &attribute, 0, -1, leader, 0);
}

static void show_pairs(void)
{
	const char *label = "for scale, one read() of a perf group";
	const struct work clock = { .run = read_clock };

	puts("A warm empty pair of markers, against one clock_gettime:");
	compare_soft((struct work){ .run = run_pairs }, clock, CALLS_PER_ROUND);

	int leader = open_kernel_event(PERF_COUNT_SW_TASK_CLOCK, -1);
	int member = leader < 0 ? -1 : open_kernel_event(PERF_COUNT_SW_PAGE_FAULTS, leader);
	if (member < 0)
		printf("  %-40s skipped: perf_event_open: %s\n", label, strerror(errno));
	else
		compare(label, (struct work){ .run = read_group, .handle = leader }, clock,
			CALLS_PER_ROUND);
	close(member);
	close(leader);
}

static void show_zlib(const char *path)
{
	FILE *file = fopen(path, "rb");

	if (!file)
		stop(path, strerror(errno));
	plain_bytes = fread(plain, 1, sizeof(plain), file);
	fclose(file);
	printf("\nWarm zlib compression of %zu bytes of %s, against native:\n", plain_bytes, path);
	compare_soft((struct work){ .run = compress_in_region },
		     (struct work){ .run = compress_natively }, 1);
}

static int start_papi(int *events)
{
	int result = PAPI_library_init(PAPI_VER_CURRENT);

	if (result != PAPI_VER_CURRENT)
		return result < 0 ? result : PAPI_EINVAL;
	if ((result = PAPI_create_eventset(events)) ||
	    (result = PAPI_add_event(*events, PAPI_TOT_INS)) ||
	    (result = PAPI_add_event(*events, PAPI_BR_INS)))
		return result;
	return PAPI_start(*events);
}

static void show_hardware(void)
{
	struct work papi = { .run = read_papi_twice, .handle = PAPI_NULL };
	struct work pairs = { .run = run_pairs };

	puts("\nA pair on the PMU, against two PAPI_read calls:");
	if (tare_open(&pairs.set, TWO_EVENTS, "backend=perf")) {
		printf("  skipped: %s\n", tare_last_error());
		return;
	}

	int error = start_papi(&papi.handle);
	if (error)
		printf("  skipped: PAPI: %s\n", PAPI_strerror(error));
	else
		compare("perf, " TWO_EVENTS, pairs, papi, CALLS_PER_ROUND);
	PAPI_shutdown();
	tare_close(pairs.set);
}

static long resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file))
		stop("/proc/self/statm", "cannot be read");
	fclose(file);
	return strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static void *run_one_pair(void *work)
{
	run_pairs(work, 1);
	return NULL;
}

static void run_threads(const struct work *work, uint32_t times)
{
	pthread_t thread;

	while (times--)
		if (pthread_create(&thread, NULL, run_one_pair, (void *)work) ||
		    pthread_join(thread, NULL))
			stop("pthread_create", "a thread could not be run");
}

static void show_growth(const char *label, struct work work, uint32_t times)
{
	work.set = open_soft("@basic");
	work.run(&work, 10);
	/* The first reading itself touches new pages. */
	resident_kib();

	long before_kib = resident_kib();
	work.run(&work, times);
	printf("  %-40s %+7ld KiB (from %ld KiB)\n", label, resident_kib() - before_kib,
	       before_kib);
	check_and_close(work.set);
}

int main(int argc, char **argv)
{
	show_pairs();
	show_zlib(argc > 1 ? argv[1] : "/bin/bash");
	show_hardware();
	puts("\nGrowth of resident memory:");
	show_growth("ten million regions", (struct work){ .run = run_pairs }, 10000000);
	show_growth("a thousand short-lived threads", (struct work){ .run = run_threads }, 1000);
	return 0;
}
