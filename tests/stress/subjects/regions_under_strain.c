/*
 * Counts loops of a known number of branches, in the way that its first argument names. It prints
 * one line: what it read, or "error CODE: TEXT". A wrong count makes it exit with 1.
 */
#include <tare.h>

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PASSES 1000u
#define CALLS_PER_THREAD 5
#define STACK_BYTES (256u << 10)
#define STORM_SIGNALS 6000u
#define STORM_PERIOD_US 100
#define FORKS 100

#define LOOP(passes)                                                                               \
	do {                                                                                       \
		uint32_t left_ = (passes);                                                         \
		__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left_) : : "cc");                      \
	} while (0)

static tare *set;
static pthread_barrier_t barrier;

static void check(int32_t error)
{
	if (!error)
		return;
	printf("error %d: %s\n", error, tare_last_error());
	exit(0);
}

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	printf("wrong: %s (%s)\n", what, tare_last_error());
	fflush(stdout);
	_exit(1);
}

static __attribute__((noinline)) void count_loop(tare *region, uint32_t passes)
{
	tare_begin(region);
	LOOP(passes);
	tare_end();
}

static __attribute__((noinline)) void count_named_loop(void)
{
	TARE_REGION("loop");
	LOOP(PASSES);
}

static int64_t read_count(tare *region, uint32_t scope)
{
	int64_t value;

	check(tare_read(region, scope, 0, &value, NULL));
	return value;
}

static void print_totals(tare *region)
{
	tare_summary summary = { .size = sizeof(summary) };
	int64_t total = read_count(region, TARE_ALL);

	check(tare_summarize(region, 0, &summary));
	require(summary.total == total, "the summary's total");
	printf("%" PRIu64 " calls, %" PRId64 " %s\n", summary.calls, total,
	       tare_quality_name(summary.quality));
}

static void print_named_totals(void)
{
	tare *region;

	check(tare_default(&region));
	check(tare_region(&region, region, "loop"));
	print_totals(region);
}

static pthread_t start_thread(void *(*work)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (pthread_create(&thread, &attributes, work, argument)) {
		puts("no thread");
		fflush(stdout);
		_exit(0);
	}
	return thread;
}

/* Between the barriers, every thread has its counters at once. */
static void *count_in_step(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < CALLS_PER_THREAD; i++)
		count_named_loop();
	pthread_barrier_wait(&barrier);
	return unused;
}

static void run_threads(char **words)
{
	static pthread_t threads[1000];
	unsigned count = (unsigned)strtoul(words[0], NULL, 10);

	pthread_barrier_init(&barrier, NULL, count);
	for (unsigned i = 0; i < count; i++)
		threads[i] = start_thread(count_in_step, NULL);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	print_named_totals();
}

static tare *handler_region;
static volatile uint32_t signal_count;

/* A length that is new makes the marker take the lock, to add to the histogram. */
static void on_alarm(int number)
{
	(void)number;
	if (signal_count < STORM_SIGNALS)
		count_loop(handler_region, 1u << signal_count++ * 14 / STORM_SIGNALS);
}

/* The signals strike within regions, markers, calibrations and calls that hold tare's lock. */
static void run_storm(char **words)
{
	const struct itimerval storm = { { 0, STORM_PERIOD_US }, { 0, STORM_PERIOD_US } };
	tare_summary summary = { .size = sizeof(summary) };
	uint64_t rounds = 0;
	tare *inner, *other;

	check(tare_open(&set, words[0], NULL));
	check(tare_region(&inner, set, "inner"));
	check(tare_region(&handler_region, set, "handler"));
	count_loop(handler_region, 1);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &storm, NULL);

	bool is_exact = !strcmp(tare_backend(set), "soft");
	for (; signal_count < STORM_SIGNALS; rounds++) {
		tare_begin(set);
		count_loop(inner, PASSES);
		tare_end();
		require(read_count(inner, TARE_LAST) == PASSES || !is_exact, "a call's count");
		check(tare_summarize(inner, 0, &summary));
		if (rounds % 64)
			continue;
		check(tare_open(&other, "time", NULL));
		count_loop(other, 1);
		tare_close(other);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	require(summary.calls == rounds, "the number of calls");
	require(summary.total == (int64_t)rounds * PASSES || !is_exact, "the total");
	check(tare_summarize(handler_region, 0, &summary));
	require((summary.min == 1 && summary.max == 1 << 13) || !is_exact, "the handler's counts");
	puts("right");
}

static void open_and_count(void)
{
	tare *own;

	check(tare_open(&own, "branches", "backend=soft"));
	count_loop(own, PASSES);
	require(read_count(own, TARE_ALL) == PASSES, "a new set's count");
	tare_close(own);
}

static void *keep_busy(void *is_over)
{
	while (!__atomic_load_n((bool *)is_over, __ATOMIC_RELAXED))
		open_and_count();
	return NULL;
}

/* The other threads may hold any of tare's locks, or the dynamic linker's, at each fork. */
static void run_forks(char **words)
{
	bool is_over = false;
	pthread_t threads[] = { start_thread(keep_busy, &is_over),
				start_thread(keep_busy, &is_over) };

	(void)words;
	check(tare_open(&set, "branches", "backend=soft"));
	for (int i = 0; i < FORKS; i++) {
		int status = -1;

		count_loop(set, PASSES);

		pid_t child = fork();
		if (!child) {
			count_loop(set, 7);
			require(read_count(set, TARE_ALL) == 7, "the child's total");
			open_and_count();
			_exit(0);
		}
		require(waitpid(child, &status, 0) == child && !status, "the child's end");
	}
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	print_totals(set);
}

/* With the events, and the file for the report. */
static void run_report(char **words)
{
	sigset_t pending;

	check(tare_open(&set, words[0], NULL));
	count_loop(set, PASSES);

	int32_t error = tare_report_file(set, "json", words[1]);
	sigpending(&pending);
	require(!sigismember(&pending, SIGPIPE) && !sigismember(&pending, SIGXFSZ), "the signals");
	check(error);
	print_totals(set);
}

static void *count_when_starved(void *unused)
{
	pthread_barrier_wait(&barrier);
	count_named_loop();
	return unused;
}

/* Between the main thread's two calls, another thread makes one with no memory to be had. */
static void run_starved(char **words)
{
	struct rlimit former;
	void *hoard = NULL;

	(void)words;
	pthread_barrier_init(&barrier, NULL, 2);

	pthread_t thread = start_thread(count_when_starved, NULL);
	count_named_loop();
	getrlimit(RLIMIT_AS, &former);
	setrlimit(RLIMIT_AS, &(struct rlimit){ 0, former.rlim_max });
	for (void **more; (more = malloc(4096)); hoard = more)
		*more = hoard;
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	setrlimit(RLIMIT_AS, &former);
	while (hoard) {
		void *next = *(void **)hoard;

		free(hoard);
		hoard = next;
	}
	count_named_loop();
	print_named_totals();
}

static void run_without_descriptors(char **words)
{
	(void)words;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 });
	count_named_loop();
	print_named_totals();
}

/* With a word, it does not call exit. */
static void run_names(char **words)
{
	char name[16];

	for (int i = 0; i < 100; i++) {
		snprintf(name, sizeof(name), "%d", i);
		TARE_REGION(name);
	}
	puts("done");
	fflush(stdout);
	if (words[0])
		_exit(0);
}

static void run_marks(char **words)
{
	(void)words;
	for (int i = 0; i < 100000; i++) {
		TARE_REGION("marked");
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **words);
	} ways[] = { { "threads", run_threads }, { "storm", run_storm },
		     { "names", run_names },	 { "marks", run_marks },
		     { "forks", run_forks },	 { "report", run_report },
		     { "starved", run_starved }, { "no-descriptors", run_without_descriptors } };

	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (!strcmp(argv[1], ways[i].name)) {
			ways[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
