/* What each piece of known code must read, on each kind of counter. */
#include "doctor.h"

#include <stdio.h>

/* An interrupt or a cold start may spoil one try on real hardware, but not all. */
#define TRIES 5
#define UNBOUNDED INT64_MAX
#define EXACTLY(count) (count), (count)
/* A PMU may count an interrupt as an instruction or a branch. */
#define ABOUT(count) (count) - 4, (count) + 4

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
} checks[] = {
	{ CHECK_PMU, EMPTY, "instructions", ABOUT(0) },
	{ CHECK_PMU, LOOP, "instructions", ABOUT(2 * KERNEL_PASSES + 1) },
	{ CHECK_PMU, LOOP, "branches", ABOUT(KERNEL_PASSES) },
	{ CHECK_PMU, LOOP, "cycles", KERNEL_PASSES / 4, KERNEL_PASSES * 100 },
	{ CHECK_PMU, RANDOM, "branch-misses", KERNEL_COIN_TOSSES / 4, KERNEL_COIN_TOSSES },
	{ CHECK_PMU, CHASE, "cache-references", KERNEL_CHASED_LINES / 4, UNBOUNDED },
	{ CHECK_PMU, CHASE, "cache-misses", KERNEL_CHASED_LINES / 4, UNBOUNDED },
	{ CHECK_KERNEL, EMPTY, "page-faults", EXACTLY(0) },
	{ CHECK_KERNEL, TOUCHES, "page-faults", EXACTLY(KERNEL_PAGES) },
	{ CHECK_KERNEL, SLEEP, "context-switches", 1, UNBOUNDED },
	{ CHECK_KERNEL, SPIN, "task-clock", KERNEL_WAIT_NS / 2, UNBOUNDED },
	{ CHECK_EXACT, EMPTY, "instructions", EXACTLY(0) },
	{ CHECK_EXACT, LOOP, "instructions", EXACTLY(2 * KERNEL_PASSES + 1) },
	{ CHECK_EXACT, LOOP, "branches", EXACTLY(KERNEL_PASSES) },
	{ CHECK_EXACT, LOOP, "taken-branches", EXACTLY(KERNEL_PASSES - 1) },
	{ CHECK_EXACT, MEMORY, "conditional-branches", EXACTLY(KERNEL_PASSES) },
	{ CHECK_SOFT, MEMORY, "loads", EXACTLY(3 * KERNEL_PASSES) },
	{ CHECK_SOFT, MEMORY, "stores", EXACTLY(2 * KERNEL_PASSES) },
	{ CHECK_EXACT, MEMORY, "calls", EXACTLY(KERNEL_PASSES) },
	{ CHECK_SOFT, RANDOM, "sim.branch-misses", KERNEL_COIN_TOSSES / 4, KERNEL_COIN_TOSSES },
	{ CHECK_SOFT, CHASE, "sim.l1d-misses", KERNEL_CHASED_LINES / 2, KERNEL_CHASED_LINES + 16 },
	{ CHECK_CLOCK, SLEEP, "time", KERNEL_WAIT_NS * 9 / 10, UNBOUNDED },
	/* No x86-64 processor's TSC is slower than 100 MHz. */
	{ CHECK_CLOCK, SLEEP, "tsc", KERNEL_WAIT_NS / 10, UNBOUNDED },
};

static bool is_right(const struct check *check, int64_t value)
{
	return value >= check->min && value <= check->max;
}

/* Gives the first right answer, or else a wrong one, or else TARE_NO_VALUE with the error set. */
static int64_t measure(const struct check *check, const char *backend)
{
	int64_t answer = TARE_NO_VALUE;
	char options[64];
	tare *set;

	snprintf(options, sizeof(options), "backend=%s", backend);
	if (tare_open(&set, check->event, options))
		return answer;
	for (int i = 0; i < TRIES && !is_right(check, answer); i++) {
		uint32_t quality;
		int64_t value;

		if (!check->kernel(set))
			error_set("out of memory; free some, or raise the limit");
		else if (tare_read(set, TARE_LAST, 0, &value, &quality))
			continue;
		else if (quality == TARE_ESTIMATED)
			error_set("the counters are shared; stop the other profiler");
		else
			answer = value;
	}
	tare_close(set);
	return answer;
}

static json_t *run_check(const struct check *check, const char *backend, uint32_t *failures)
{
	int64_t value = measure(check, backend);
	const char *result = is_right(check, value) ? "ok" : "wrong";
	json_t *reason = NULL;

	if (value == TARE_NO_VALUE) {
		result = "skipped";
		reason = document_string(tare_last_error());
	} else {
		*failures += !is_right(check, value);
	}
	return json_pack("{s:s, s:s, s:o, s:I, s:o, s:s, s:o*}", "name", check->name, "event",
			 check->event, "value", document_count(value), "min",
			 (json_int_t)check->min, "max",
			 check->max == UNBOUNDED ? json_null() : json_integer(check->max), "result",
			 result, "reason", reason);
}

json_t *doctor_run_checks(const char *backend, uint32_t subjects, uint32_t *failures)
{
	json_t *results = json_array();

	for (size_t i = 0; i < ARRAY_COUNT(checks); i++)
		if (checks[i].subject & subjects)
			json_array_append_new(results, run_check(&checks[i], backend, failures));
	return results;
}
