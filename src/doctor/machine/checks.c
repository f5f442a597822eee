/*
 * Code whose cost is known, and what it must read on each kind of counter.
 *
 * A kernel is one region of the set, and gives false if memory ran out. Where the answer is exact,
 * the assembly has no operands but constants, so that the compiler has nothing to put between it
 * and the markers.
 */
#include "machine.h"

#include "base/units.h"
#include "bench/bench.h"
#include "os/memory.h"

#include <stdio.h>

#define KERNEL_PASSES 1000
#define KERNEL_PAGES 256
#define KERNEL_CHASED_LINES 4096
#define KERNEL_COIN_TOSSES 20000
#define KERNEL_WAIT_NS 2000000

#ifdef __x86_64__
#define SP "%%rsp"
#else
#define SP "%%esp"
#endif

#define LINE_BYTES ((size_t)64)
/* A new page and a new cache set at each step, in an order that no prefetcher follows. */
#define CHASE_STRIDE (PAGE_BYTES + LINE_BYTES)
#define CHASE_NEXT(line) (((line)*1229 + 1) % KERNEL_CHASED_LINES)

static bool kernel_empty(tare *set)
{
	tare_begin(set);
	tare_end();
	return true;
}

static bool kernel_loop(tare *set)
{
	tare_begin(set);
	__asm__ volatile("	mov %0, %%ecx\n"
			 "1:	dec %%ecx\n"
			 "	jnz 1b\n"
			 :
			 : "i"(KERNEL_PASSES)
			 : "ecx", "cc");
	tare_end();
	return true;
}

/* Each pass has three loads (two moves and the return), two stores, and a call. */
static bool kernel_memory_and_calls(tare *set)
{
	tare_begin(set);
	__asm__ volatile("	lea -144(" SP "), " SP "\n"
			 "	mov %0, %%ecx\n"
			 "	jmp 2f\n"
			 "1:	ret\n"
			 "2:	mov %%ecx, (" SP ")\n"
			 "	mov (" SP "), %%eax\n"
			 "	mov (" SP "), %%eax\n"
			 "	call 1b\n"
			 "	dec %%ecx\n"
			 "	jnz 2b\n"
			 "	lea 144(" SP "), " SP "\n"
			 :
			 : "i"(KERNEL_PASSES)
			 : "eax", "ecx", "cc", "memory");
	tare_end();
	return true;
}

static bool kernel_page_touches(tare *set)
{
	char *pages = doctor_map_small_pages(KERNEL_PAGES * PAGE_BYTES);

	if (!pages)
		return false;
	tare_begin(set);
	for (size_t page = 0; page < KERNEL_PAGES; page++)
		__asm__ volatile("movb $1, (%0)" : : "r"(pages + page * PAGE_BYTES) : "memory");
	tare_end();
	os_unmap(pages, KERNEL_PAGES * PAGE_BYTES);
	return true;
}

/* The lines are flushed first, so they miss however large the caches are. */
static bool kernel_pointer_chase(tare *set)
{
	char *lines = doctor_map_small_pages(KERNEL_CHASED_LINES * CHASE_STRIDE);
	uint32_t left = KERNEL_CHASED_LINES;
	char *line = lines;

	if (!lines)
		return false;
	for (size_t i = 0; i < KERNEL_CHASED_LINES; i++) {
		*(char **)(lines + i * CHASE_STRIDE) = lines + CHASE_NEXT(i) * CHASE_STRIDE;
		__builtin_ia32_clflush(lines + i * CHASE_STRIDE);
	}
	__builtin_ia32_mfence();
	tare_begin(set);
	__asm__ volatile("1:	mov (%0), %0\n"
			 "	dec %1\n"
			 "	jnz 1b\n"
			 : "+r"(line), "+r"(left)
			 :
			 : "cc", "memory");
	tare_end();
	os_unmap(lines, KERNEL_CHASED_LINES * CHASE_STRIDE);
	return true;
}

/* It branches on the top bit of a linear congruential generator, seeded anew each time. */
static bool kernel_random_branches(tare *set)
{
	uintptr_t state = (uintptr_t)__builtin_ia32_rdtsc();
	uint32_t left = KERNEL_COIN_TOSSES;

	tare_begin(set);
	__asm__ volatile("1:	imul %2, %0\n"
			 "	inc %0\n"
			 "	js 2f\n"
			 "	nop\n"
			 "2:	dec %1\n"
			 "	jnz 1b\n"
			 : "+&r"(state), "+&r"(left)
			 : "r"((uintptr_t)UINT64_C(6364136223846793005))
			 : "cc");
	tare_end();
	return true;
}

static bool kernel_sleep(tare *set)
{
	tare_begin(set);
	doctor_sleep(KERNEL_WAIT_NS);
	tare_end();
	return true;
}

static bool kernel_spin(tare *set)
{
	struct thread_usage start, now;

	tare_begin(set);
	system_read_usage(&start);
	do
		system_read_usage(&now);
	while (now.cpu_ns - start.cpu_ns < KERNEL_WAIT_NS);
	tare_end();
	return true;
}

#define CALLS 5
#define EXACTLY(count) (count), (count), 0
#define BETWEEN(min, max) (min), (max), 0
#define AT_LEAST(min) (min), UNBOUNDED, 0
/* A PMU may count an interrupt as an instruction or a branch. */
#define ABOUT(count) (count) - 4, (count) + 4, 64
/* The first call may fault on its own code, and the kernel may move a page. */
#define FAULTS(count) (count), (count), 8
/* Far more than any call should take, and far less than a counter's wrap. */
#define PLENTY 100000000

#define EMPTY "empty region", kernel_empty
#define LOOP "1000-pass loop", kernel_loop
#define MEMORY "memory and calls", kernel_memory_and_calls
#define TOUCHES "page touches", kernel_page_touches
#define CHASE "pointer chase", kernel_pointer_chase
#define RANDOM "random branches", kernel_random_branches
#define SLEEP "2 ms sleep", kernel_sleep
#define SPIN "2 ms spin", kernel_spin

static const struct check {
	uint32_t subject;
	const char *name;
	bool (*kernel)(tare *set);
	const char *event;
	int64_t min, max;
	int64_t noise; /* how far some calls, though not all, may go past `max` */
} checks[] = {
	{ CHECK_PMU, EMPTY, "instructions", ABOUT(0) },
	{ CHECK_PMU, LOOP, "instructions", ABOUT(2 * KERNEL_PASSES + 1) },
	{ CHECK_PMU, LOOP, "branches", ABOUT(KERNEL_PASSES) },
	{ CHECK_PMU, LOOP, "cycles", KERNEL_PASSES / 4, KERNEL_PASSES * 100, PLENTY },
	{ CHECK_PMU, RANDOM, "branch-misses", BETWEEN(KERNEL_COIN_TOSSES / 4, KERNEL_COIN_TOSSES) },
	{ CHECK_PMU, CHASE, "cache-references", BETWEEN(KERNEL_CHASED_LINES / 4, PLENTY) },
	{ CHECK_PMU, CHASE, "cache-misses", BETWEEN(KERNEL_CHASED_LINES / 4, PLENTY) },
	{ CHECK_THREAD_PMU, SLEEP, "instructions", BETWEEN(1, PLENTY) },
	{ CHECK_KERNEL, EMPTY, "page-faults", FAULTS(0) },
	{ CHECK_KERNEL, TOUCHES, "page-faults", FAULTS(KERNEL_PAGES) },
	{ CHECK_KERNEL, SLEEP, "context-switches", AT_LEAST(1) },
	{ CHECK_KERNEL, SPIN, "task-clock", AT_LEAST(KERNEL_WAIT_NS / 2) },
	{ CHECK_EXACT, EMPTY, "instructions", EXACTLY(0) },
	{ CHECK_EXACT, LOOP, "instructions", EXACTLY(2 * KERNEL_PASSES + 1) },
	{ CHECK_EXACT, LOOP, "branches", EXACTLY(KERNEL_PASSES) },
	{ CHECK_EXACT, LOOP, "taken-branches", EXACTLY(KERNEL_PASSES - 1) },
	{ CHECK_EXACT, MEMORY, "conditional-branches", EXACTLY(KERNEL_PASSES) },
	{ CHECK_SOFT, MEMORY, "loads", EXACTLY(3 * KERNEL_PASSES) },
	{ CHECK_SOFT, MEMORY, "stores", EXACTLY(2 * KERNEL_PASSES) },
	{ CHECK_EXACT, MEMORY, "calls", EXACTLY(KERNEL_PASSES) },
	{ CHECK_SOFT, RANDOM, "sim.branch-misses",
	  BETWEEN(KERNEL_COIN_TOSSES / 4, KERNEL_COIN_TOSSES) },
	{ CHECK_SOFT, CHASE, "sim.l1d-misses",
	  BETWEEN(KERNEL_CHASED_LINES / 2, KERNEL_CHASED_LINES + 16) },
	{ CHECK_CLOCK, SLEEP, "time", AT_LEAST(KERNEL_WAIT_NS * 9 / 10) },
	/* No x86-64 processor's TSC is slower than 100 MHz. */
	{ CHECK_CLOCK, SLEEP, "tsc", AT_LEAST(KERNEL_WAIT_NS / 10) },
};

_Static_assert(ARRAY_COUNT(checks) <= MAX_CHECKS, "a backend has room for every answer");

static bool is_right(const struct check *check, int64_t value)
{
	return value >= check->min && value <= check->max;
}

static bool is_wild(const struct check *check, int64_t value)
{
	return value != TARE_NO_VALUE && (value < check->min || value - check->noise > check->max);
}

/* Gives one call's count, or TARE_NO_VALUE with the error set. */
static int64_t count_call(const struct check *check, tare *set)
{
	uint32_t quality;
	int64_t value;

	if (!check->kernel(set))
		error_set(OUT_OF_MEMORY_TEXT);
	else if (tare_read(set, TARE_LAST, 0, &value, &quality))
		return TARE_NO_VALUE;
	else if (quality == TARE_ESTIMATED)
		error_set("the counters are shared; stop the other profiler");
	else
		return value;
	return TARE_NO_VALUE;
}

/*
 * Gives the first call's count that no noise explains; or else a right one, or else a noisy one, or
 * else TARE_NO_VALUE with the error set.
 */
static int64_t measure(const struct check *check, const char *backend)
{
	int64_t answer = TARE_NO_VALUE;
	char options[64];
	tare *set;

	snprintf(options, sizeof(options), "backend=%s", backend);
	if (tare_open(&set, check->event, options))
		return answer;
	for (int i = 0; i < CALLS && !is_wild(check, answer); i++) {
		int64_t value = count_call(check, set);

		if (is_wild(check, value) || (value != TARE_NO_VALUE && !is_right(check, answer)))
			answer = value;
	}
	tare_close(set);
	return answer;
}

static void run_check(struct backend_facts *facts, const struct check *check)
{
	struct answer *answer = &facts->answers[facts->answer_count++];
	int64_t value = measure(check, facts->backend->name);

	*answer = (struct answer){ check->name, check->event,  value, check->min,
				   check->max,	CHECK_SKIPPED, "" };
	if (value == TARE_NO_VALUE) {
		snprintf(answer->reason, sizeof(answer->reason), "%s", tare_last_error());
		return;
	}
	answer->result = is_right(check, value) ? CHECK_OK : CHECK_WRONG;
	facts->checked_subjects |= check->subject;
	facts->wrong_answers += answer->result == CHECK_WRONG;
}

void checks_run(struct backend_facts *facts, uint32_t subjects)
{
	for (size_t i = 0; i < ARRAY_COUNT(checks); i++)
		if (checks[i].subject & subjects)
			run_check(facts, &checks[i]);
}
