/* The rules of counting, on assembly whose counts can be read off it. */
#include "checks.h"

#include <string.h>

#define TEST static __attribute__((noinline)) void
#define TRAP_FLAG 0x100
/* Counts the assembly, which has no operands but constants. */
#define COUNT(set, code, ...)                                                                      \
	do {                                                                                       \
		tare_begin(set);                                                                   \
		__asm__ volatile(code : : : "eax", "ecx", "edx", "esi", "edi", "cc", "memory");    \
		tare_end();                                                                        \
		CHECK_COUNTS(set, __VA_ARGS__);                                                    \
	} while (0)

TEST empty_region_is_zero(tare *set)
{
	tare_begin(set);
	tare_end();
	CHECK_COUNTS(set, 0, 0, 0, 0, 0);
}

TEST functions_leave_nothing_either(tare *set)
{
	(tare_begin)(set);
	(tare_end)();
	CHECK_EQUAL(last_exact(set, 1), 0);
}

TEST loop_has_1000_branches(tare *set)
{
	COUNT(set, "mov $1000, %%ecx\n1: dec %%ecx\njnz 1b", 2001, 1000, 999, 1000, 0);
}

TEST branch_to_the_next_instruction_is_taken_or_not(tare *set)
{
	COUNT(set, "xor %%ecx, %%ecx\njz 1f\n1: jnz 2f\n2: jecxz 3f\n3: jmp 4f\n4:", 5, 4, 3, 3, 0);
}

TEST loop_on_itself_counts_every_pass(tare *set)
{
	COUNT(set, "mov $7, %%ecx\n1: loop 1b", 8, 7, 6, 7, 0);
}

TEST calls_and_returns_are_branches(tare *set)
{
	COUNT(set, "jmp 2f\n1: rep ret\n2: call 1b\ncall 1b", 5, 5, 5, 0, 2);
	COUNT(set, "call 1f\njmp 2f\n1: pop " R(ax) "\njmp *" R(ax) "\n2:", 4, 3, 3, 0, 1);
}

TEST rep_string_is_one_instruction(tare *set)
{
#define FILL(count) "mov " R(sp) ", " R(si) "\nmov $" #count ", %%ecx\nrep lodsb"
	COUNT(set, FILL(24), 3, 0, 0, 0, 0);
	COUNT(set, FILL(0), 3, 0, 0, 0, 0);
	COUNT(set, FILL(5) "\nrep lodsb\nrep lodsb\npause", 6, 0, 0, 0, 0);
}

TEST trap_flag_is_hidden_and_survives_popf(tare *set)
{
	uintptr_t flags;

	tare_begin(set);
	__asm__ volatile("pushf\npop %0" : "=r"(flags));
	tare_end();
	CHECK(!(flags & TRAP_FLAG));
	COUNT(set, "pushf\npopf\npush $0\npopf\nnop\npushfw\npopfw", 7, 0, 0, 0, 0);
}

TEST load_of_ss_hides_no_instruction(tare *set)
{
	COUNT(set, "mov %%ss, %%eax\nmov %%eax, %%ss\njmp 1f\nnop\n1: nop", 4, 1, 1, 0, 0);
}

TEST cpuid_and_rdtsc_are_instructions(tare *set)
{
	COUNT(set, "push " R(bx) "\nxor %%eax, %%eax\ncpuid\nrdtsc\npop " R(bx), 5, 0, 0, 0, 0);
}

TEST outer_region_has_the_inner_work_but_no_markers(tare *set)
{
	tare *inner = region_of(set, "inner");

	tare_begin(set);
	RUN_LOOP(10);
	tare_begin(inner);
	RUN_LOOP(100);
	tare_end();
	RUN_LOOP(5);
	tare_end();
	CHECK_COUNTS(inner, 201, 100, 99, 100, 0);
	CHECK_EQUAL(last_exact(set, 1), 115);
	CHECK_EQUAL(last_exact(set, 4), 0);
	/* Loading the inner handle is the caller's. */
	CHECK(last_exact(set, 0) >= 233 && last_exact(set, 0) <= 235);
}

TEST clock_around_a_stepped_region_is_invalid(tare *set)
{
	tare *clock = open_set("time,tsc", NULL);
	int64_t ticks = 0;

	tare_begin(clock);
	CHECK(counts_exactly(set));
	tare_end();
	CHECK_INVALID(clock, "step backend");
	tare_begin(clock);
	RUN_LOOP(1000000);
	tare_end();
	CHECK(!tare_read(clock, TARE_LAST, 1, &ticks, NULL) && ticks > 100000);
	tare_close(clock);
}

/* Pascal unmasks exceptions, and each first use of a region runs libc. */
TEST markers_keep_floating_point_state(tare *set)
{
	static const uint16_t unmasked = 0x1372 & ~0x20, masked = 0x37f;
	static const uint64_t pattern[2] = { 0x0123456789abcdef, 0x0f1e2d3c4b5a6978 };
	tare *fresh = region_of(set, "fresh"), *clock = open_set("time", NULL);
	uint64_t kept[2];
	uint16_t control;

	__asm__ volatile("fnclex\nfldcw %0\nmovups %1, %%xmm1" : : "m"(unmasked), "m"(pattern));
	tare_begin(clock);
	tare_begin(fresh);
	tare_end();
	tare_end();
	__asm__ volatile("fnstcw %0\nmovups %%xmm1, %1\nfldcw %2"
			 : "=m"(control), "=m"(kept)
			 : "m"(masked));
	CHECK_EQUAL(control, unmasked);
	CHECK(!memcmp(kept, pattern, sizeof(kept)));
	tare_close(clock);
}

static void what_needs_a_pmu_or_the_translator_is_refused(void)
{
	tare *set;

	CHECK(tare_open(&set, "cycles", STEP) == TARE_ENOTSUP && strstr(tare_last_error(), "PMU"));
	CHECK(tare_open(&set, "loads", NULL) == TARE_ENOTSUP && strstr(tare_last_error(), "Linux"));
	CHECK(tare_open(&set, "instructions:k", STEP) == TARE_ENOTSUP);
	CHECK(tare_open(&set, "instructions", "backend=soft") == TARE_EINVAL &&
	      strstr(tare_last_error(), "step"));
}

void test_counting(tare *set)
{
	empty_region_is_zero(set);
	functions_leave_nothing_either(set);
	loop_has_1000_branches(set);
	branch_to_the_next_instruction_is_taken_or_not(set);
	loop_on_itself_counts_every_pass(set);
	calls_and_returns_are_branches(set);
	rep_string_is_one_instruction(set);
	trap_flag_is_hidden_and_survives_popf(set);
	load_of_ss_hides_no_instruction(set);
	cpuid_and_rdtsc_are_instructions(set);
	outer_region_has_the_inner_work_but_no_markers(set);
	clock_around_a_stepped_region_is_invalid(set);
	markers_keep_floating_point_state(set);
	what_needs_a_pmu_or_the_translator_is_refused();
}
