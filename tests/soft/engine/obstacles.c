/* Signals, and what the translator cannot follow: the result says why, and the program goes on. */
#include "counting.h"

#include <sys/mman.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define MANY 1000000u

static volatile sig_atomic_t signals;
static sigjmp_buf landing;

static greg_t *registers_of(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

#define HANDLER(name)                                                                              \
	static void name(int number __attribute__((unused)),                                       \
			 siginfo_t *info __attribute__((unused)),                                  \
			 void *context __attribute__((unused)))

HANDLER(note_trap)
{
	signals++;
	registers_of(context)[REG_EFL] &= ~TRAP_FLAG;
}

HANDLER(skip_one_byte)
{
	signals++;
	registers_of(context)[REG_RIP]++;
}

HANDLER(jump_out)
{
	signals++;
	siglongjmp(landing, 1);
}

static void expect_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
	signals = 0;
	handle_signal(number, handler, 0);
}

static void assert_gave_up(tare *set, const char *reason)
{
	assert_int_equal(signals, 1);
	assert_invalid(set, INSTRUCTIONS, reason);
	assert_true(counts_exactly(set));
}

static void breakpoint_is_invalid(void **state)
{
	expect_signal(SIGTRAP, note_trap);
	tare_begin(*state);
	__asm__ volatile("int3");
	tare_end();
	assert_gave_up(*state, "breakpoint");
}

static void trap_flag_is_invalid(void **state)
{
	expect_signal(SIGTRAP, note_trap);
	tare_begin(*state);
	__asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; orl %0, (%%rsp); popfq\n"
			 "lea 128(%%rsp), %%rsp"
			 :
			 : "i"(TRAP_FLAG)
			 : "cc");
	tare_end();
	assert_gave_up(*state, "trap flag");
}

static void unknown_opcode_is_invalid_in_enclosing_regions_too(void **state)
{
	tare *inner = region_of(*state, "inner");

	expect_signal(SIGILL, skip_one_byte);
	tare_begin(*state);
	tare_begin(inner);
	__asm__ volatile(".byte 0x06"); /* push es, which 64-bit mode lacks */
	tare_end();
	tare_end();
	assert_invalid(inner, INSTRUCTIONS, "(at 0x");
	assert_gave_up(*state, "does not know an instruction");
}

static void jump_out_of_a_handler_is_invalid(void **state)
{
	expect_signal(SIGUSR1, jump_out);
	tare_begin(*state);
	if (!sigsetjmp(landing, true))
		raise(SIGUSR1);
	tare_end();
	assert_gave_up(*state, "signal handler's jump");
}

static void call_into_unreadable_memory_is_invalid(void **state)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect_signal(SIGSEGV, jump_out);
	tare_begin(*state);
	if (!sigsetjmp(landing, true))
		((void (*)(void))(uintptr_t)page)();
	tare_end();
	assert_gave_up(*state, "cannot be read or run");
}

/* The code of a restartable sequence, as librseq writes it, with a stand-in for the thread's area.
 */
static void restartable_sequence_is_invalid(void **state)
{
	static uint64_t rseq_cs;
	static uint32_t commits;

	tare_begin(*state);
	__asm__ volatile(".pushsection __rseq_cs, \"aw\"\n"
			 ".balign 32\n"
			 "3: .long 0, 0\n"
			 ".quad 1f, 2f - 1f, 4f\n"
			 ".popsection\n"
			 "0: lea 3b(%%rip), %%rax; mov %%rax, %0\n"
			 "1: incl %1\n"
			 "2: jmp 5f\n"
			 ".long 0x53053053\n"
			 "4: jmp 0b\n"
			 "5:"
			 : "=m"(rseq_cs), "+m"(commits)
			 :
			 : "rax", "cc");
	tare_end();
	assert_int_equal(commits, 1);
	assert_invalid(*state, INSTRUCTIONS, "restartable sequence");
	assert_true(counts_exactly(*state));
}

HANDLER(allow_access)
{
	signals++;
	mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

static void faulting_store_counts_once_when_it_is_retried(void **state)
{
	char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect_signal(SIGSEGV, allow_access);
	tare_begin(*state);
	__asm__ volatile("movb $7, (%0)" : : "r"(page) : "memory");
	tare_end();
	assert_int_equal(signals, 1);
	assert_int_equal(*page, 7);
	assert_int_equal(last_exact(*state, STORES), 1);
}

static tare *handler_region;

HANDLER(count_in_handler)
{
	count_loop(handler_region, MANY);
}

static void handler_has_its_own_regions_and_is_not_counted(void **state)
{
	handler_region = region_of(*state, "handler");
	expect_signal(SIGUSR1, count_in_handler);
	raise(SIGUSR1);
	tare_begin(*state);
	raise(SIGUSR1);
	RUN_LOOP(1000);
	tare_end();
	assert_int_equal(read_exact(handler_region, TARE_THREAD, BRANCHES), 2 * MANY);
	assert_in_range(last_exact(*state, BRANCHES), 1000, 1100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH_SET(breakpoint_is_invalid),
		TEST_WITH_SET(trap_flag_is_invalid),
		TEST_WITH_SET(unknown_opcode_is_invalid_in_enclosing_regions_too),
		TEST_WITH_SET(jump_out_of_a_handler_is_invalid),
		TEST_WITH_SET(call_into_unreadable_memory_is_invalid),
		TEST_WITH_SET(restartable_sequence_is_invalid),
		TEST_WITH_SET(faulting_store_counts_once_when_it_is_retried),
		TEST_WITH_SET(handler_has_its_own_regions_and_is_not_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
