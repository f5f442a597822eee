/*
 * Whether tare's own share comes off exactly on a PMU. The stand-in's instruction and branch
 * counters are driven by the trap flag, so they see every instruction of the markers.
 */
#include "checks.h"
#include "stand_in.h"

#include <Zydis/Zydis.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

static ZydisDecoder decoder;
static volatile bool is_stepping;
static bool was_branch;

/* The trap comes after an instruction, with the address of the next. */
static void count_step(int number, siginfo_t *information, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	ZydisDecodedInstruction next;

	(void)number, (void)information;
	stand_in_retire(was_branch);
	was_branch = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			     &decoder, NULL, (void *)registers[REG_RIP],
			     ZYDIS_MAX_INSTRUCTION_LENGTH, &next)) &&
		     next.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
		     next.meta.category != ZYDIS_CATEGORY_SYSCALL;
	registers[REG_EFL] =
		is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

static void start_stepping(void)
{
	is_stepping = true;
	raise(SIGTRAP);
}

/* In assembly, so that nothing but the calls lies around the loop at any level of optimisation. */
void by_plain_calls_empty(tare *set);
void by_plain_calls_loop(tare *set);
__asm__(".pushsection .text\n"
	"by_plain_calls_empty:\n"
	"	push %rax\n"
	"	call tare_begin@PLT\n"
	"	call tare_end@PLT\n"
	"	pop %rax\n"
	"	ret\n"
	"by_plain_calls_loop:\n"
	"	push %rax\n"
	"	call tare_begin@PLT\n"
	"	mov $1000, %ecx\n"
	"1:	dec %ecx\n"
	"	jnz 1b\n"
	"	call tare_end@PLT\n"
	"	pop %rax\n"
	"	ret\n"
	".popsection\n");

static void by_macros_empty(tare *set)
{
	tare_begin(set);
	tare_end();
}

static void by_macros_loop(tare *set)
{
	tare_begin(set);
	LOOP_1000();
	tare_end();
}

static void around_an_inner_region(tare *set)
{
	tare_begin(set);
	tare_begin(set);
	LOOP_1000();
	tare_end();
	tare_end();
}

/* An inner scope in the same function takes the markers' longest way. */
static void by_scopes(tare *unused)
{
	(void)unused;
	TARE_REGION("outer");
	{
		TARE_REGION("inner");
		LOOP_1000();
	}
}

/* Gives the instructions. */
static int64_t assert_branches(tare *set, void (*region)(tare *), int64_t branches)
{
	start_stepping();
	region(set);
	is_stepping = false;
	assert_int_equal(last(set, 1, TARE_MEASURED), branches);
	return last(set, 0, TARE_MEASURED);
}

static void assert_exact(const char *options)
{
	start_stepping();

	tare *set = open_set("instructions,branches", options);
	assert_int_equal(assert_branches(set, by_macros_empty, 0), 0);
	assert_int_equal(assert_branches(set, by_macros_loop, 1000), 2001);
	assert_int_equal(assert_branches(set, by_plain_calls_empty, 0), 0);
	assert_int_equal(assert_branches(set, by_plain_calls_loop, 1000), 2001);
	/* The compiler may load the inner region's argument within the outer one. */
	assert_in_range(assert_branches(set, around_an_inner_region, 1000), 2001, 2003);
	tare_close(set);
}

static void rdpmc_gives_exactly_0_and_1000(void **state)
{
	(void)state;
	stand_in_reset();
	assert_exact("backend=perf");
	assert_true(stand_in.rdpmc_count);
}

static void read_gives_exactly_0_and_1000(void **state)
{
	(void)state;
	stand_in_reset();
	assert_exact("backend=perf,rdpmc=off");
}

static void scopes_give_exactly_1000(void **state)
{
	tare *set, *outer, *inner;

	(void)state;
	stand_in_reset();
	setenv("TARE_EVENTS", "instructions,branches", 1);
	setenv("TARE_OPTIONS", "backend=perf", 1);
	start_stepping();
	assert_int_equal(tare_default(&set), 0);
	assert_int_equal(tare_region(&outer, set, "outer") | tare_region(&inner, set, "inner"), 0);
	for (int call = 0; call < 2; call++) {
		assert_int_equal(assert_branches(outer, by_scopes, 1000), 2001);
		assert_int_equal(last(inner, 0, TARE_MEASURED), 2001);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rdpmc_gives_exactly_0_and_1000),
		cmocka_unit_test(read_gives_exactly_0_and_1000),
		cmocka_unit_test(scopes_give_exactly_1000),
	};

	if (!stand_in_can_trap())
		return skip_all("rdpmc does not fault here, so it cannot be stood in for");
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = count_step, .sa_flags = SA_SIGINFO }, NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
