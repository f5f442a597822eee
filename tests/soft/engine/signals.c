/* A handler that interrupts a region sees what it does natively, and the count stays exact. */
#include "oracle.h"
#include "signal_subjects.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define CARRY_FLAG 1
#define FIXED_UP 42
#define STORM_SIGNALS 300

#define HANDLER(name)                                                                              \
	static void name(int number __attribute__((unused)),                                       \
			 siginfo_t *info __attribute__((unused)),                                  \
			 void *context __attribute__((unused)))

static struct {
	uint32_t calls;
	uint32_t mistakes;
	gregset_t registers;
	siginfo_t info;
	sigset_t mask;
	const void *stack;
} seen;

static const char *volatile fix_up;
static char alternate_stack[1 << 17];

static greg_t *registers_of(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

HANDLER(look)
{
	seen.calls++;
	memcpy(seen.registers, registers_of(context), sizeof(seen.registers));
	seen.info = *info;
	seen.stack = __builtin_frame_address(0);
	sigprocmask(SIG_BLOCK, NULL, &seen.mask);
}

HANDLER(look_and_fix_up)
{
	look(number, info, context);
	registers_of(context)[REG_RIP] = (greg_t)fix_up;
	registers_of(context)[REG_RAX] = FIXED_UP;
}

static void expect(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	memset(&seen, 0, sizeof(seen));
	handle_signal(number, handler, flags);
}

static void use_alternate_stack(int flags)
{
	const stack_t stack = { alternate_stack, flags, sizeof(alternate_stack) };

	assert_int_equal(sigaltstack(&stack, NULL), 0);
}

static bool is_on_alternate_stack(const void *address)
{
	return (uintptr_t)address - (uintptr_t)alternate_stack < sizeof(alternate_stack);
}

static void set_timer(suseconds_t delay_us)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = delay_us }, NULL);
}

static void assert_fixed_up(tare *set, uint64_t result, const char *site)
{
	assert_int_equal(seen.calls, 1);
	assert_ptr_equal(seen.registers[REG_RIP], site);
	assert_int_equal(seen.registers[REG_RSP], subject_rsp);
	assert_int_equal(seen.registers[REG_RCX], SUBJECT_MARK);
	assert_true(seen.registers[REG_EFL] & CARRY_FLAG);
	assert_int_equal(result, FIXED_UP);
	assert_int_equal(last_exact(set, INSTRUCTIONS), 4);
}

static void check_load(tare *set)
{
	fix_up = load_done;
	assert_fixed_up(set, run_load(set, (void *)8), load_site);
	assert_ptr_equal(seen.info.si_addr, 8);
}

static void ignore_and_ask(void)
{
	static const struct sigaction ignored = { .sa_handler = SIG_IGN };
	static struct sigaction old;

	sigaction(SIGURG, &ignored, &old);
}

static int64_t stepped_sigaction[EXACT_EVENT_COUNT];

static int step_before_any_region(void **state)
{
	(void)state;
	ignore_and_ask();
	oracle_count(&(struct subject){ ignore_and_ask, NULL }, stepped_sigaction);
	return 0;
}

static void sigaction_costs_what_it_did_before_any_region(void **state)
{
	run_in_region(ignore_and_ask, *state);
	/* The trap flag misses the step of the system call. */
	assert_int_equal(last_exact(*state, INSTRUCTIONS), stepped_sigaction[INSTRUCTIONS] + 1);
	assert_int_equal(last_exact(*state, BRANCHES), stepped_sigaction[BRANCHES]);
}

/* This must be the first test. */
static void handler_from_before_the_first_region(void **state)
{
	(void)state;
	expect(SIGSEGV, look_and_fix_up, 0);

	tare *set = open_set(EXACT_EVENTS, SOFT);
	check_load(set);
	tare_close(set);
}

static void faults_show_their_instruction_and_can_be_fixed_up(void **state)
{
	expect(SIGSEGV, look_and_fix_up, 0);
	check_load(*state);

	expect(SIGSEGV, look_and_fix_up, 0);
	fix_up = indirect_call_done;
	assert_fixed_up(*state, run_indirect_call(*state, NULL), indirect_call_site);

	expect(SIGFPE, look_and_fix_up, 0);
	fix_up = division_done;
	assert_fixed_up(*state, run_division(*state, 0), division_site);
	assert_ptr_equal(seen.info.si_addr, division_site);

	expect(SIGILL, look_and_fix_up, 0);
	fix_up = undefined_done;
	assert_fixed_up(*state, run_undefined(*state), undefined_site);
	assert_ptr_equal(seen.info.si_addr, undefined_site);
}

static void handler_installed_inside_a_region(void **state)
{
	tare_begin(*state);
	expect(SIGSEGV, look_and_fix_up, 0);
	tare_end();
	check_load(*state);
}

static void handler_without_siginfo_still_gets_the_context(void **state)
{
	const struct sigaction action = { .sa_sigaction = look_and_fix_up };

	seen.calls = 0;
	assert_int_equal(sigaction(SIGSEGV, &action, NULL), 0);
	fix_up = load_done;
	assert_fixed_up(*state, run_load(*state, NULL), load_site);
}

static void flags_and_masks_are_as_natively(void **state)
{
	struct sigaction action = { .sa_sigaction = look_and_fix_up, .sa_flags = SA_SIGINFO };

	use_alternate_stack(0);
	sigaddset(&action.sa_mask, SIGUSR2);
	seen.calls = 0;
	sigaction(SIGSEGV, &action, NULL);
	check_load(*state);
	assert_false(is_on_alternate_stack(seen.stack));
	assert_true(sigismember(&seen.mask, SIGSEGV) && sigismember(&seen.mask, SIGUSR2));
	assert_false(sigismember(&seen.mask, SIGUSR1));

	expect(SIGSEGV, look_and_fix_up, (int)(SA_ONSTACK | SA_NODEFER | SA_RESETHAND));
	check_load(*state);
	assert_true(is_on_alternate_stack(seen.stack));
	assert_false(sigismember(&seen.mask, SIGSEGV));
	sigaction(SIGSEGV, NULL, &action);
	assert_ptr_equal(action.sa_handler, SIG_DFL);
	sigprocmask(SIG_BLOCK, NULL, &seen.mask);
	assert_true(sigisemptyset(&seen.mask));
}

static void do_nothing(int number)
{
	(void)number;
}

static void sigaction_gives_back_the_programs_own(void **state)
{
	const struct sigaction plain = { .sa_handler = do_nothing, .sa_flags = (int)SA_RESETHAND };
	struct sigaction outside, inside, after_reset;

	sigaction(SIGBUS, &plain, NULL);
	sigaction(SIGBUS, NULL, &outside);
	tare_begin(*state);
	sigaction(SIGBUS, &plain, &inside);
	raise(SIGBUS);
	tare_end();
	sigaction(SIGBUS, NULL, &after_reset);
	assert_ptr_equal(outside.sa_handler, do_nothing);
	assert_ptr_equal(inside.sa_handler, do_nothing);
	assert_ptr_equal(after_reset.sa_handler, SIG_DFL);
	assert_false((outside.sa_flags | inside.sa_flags | after_reset.sa_flags) & SA_SIGINFO);
}

static struct {
	void (*handler)(int, siginfo_t *, void *);
	uint64_t flags, restorer, mask;
} raw_action;

static void (*older_handler)(int, siginfo_t *, void *);

HANDLER(chain)
{
	older_handler(number, info, context);
	seen.mistakes += seen.calls != 1;
}

static void chaining_to_a_handler_from_a_raw_system_call(void **state)
{
	expect(SIGSEGV, look_and_fix_up, 0);
	assert_int_equal(syscall(SYS_rt_sigaction, SIGSEGV, NULL, &raw_action, 8), 0);
	older_handler = raw_action.handler;
	raw_action.handler = chain;
	assert_int_equal(
		run_syscall(*state, SYS_rt_sigaction, SIGSEGV, (uintptr_t)&raw_action, 0, 8), 0);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);
	check_load(*state);
	assert_int_equal(seen.mistakes, 0);
	assert_int_equal(run_syscall(*state, SYS_rt_sigaction, SIGSEGV, 8, 0, 8), -EFAULT);
}

static void raw_system_call_between_regions_is_found_at_a_new_marker(void **state)
{
	expect(SIGSEGV, look, 0);
	syscall(SYS_rt_sigaction, SIGSEGV, NULL, &raw_action, 8);
	raw_action.handler = look_and_fix_up;
	syscall(SYS_rt_sigaction, SIGSEGV, &raw_action, NULL, 8);
	tare_begin(*state);
	tare_end();
	check_load(*state);
}

static void check_spin(void *context)
{
	const greg_t *registers = registers_of(context);
	const char *pc = (const char *)registers[REG_RIP];

	seen.calls++;
	seen.mistakes +=
		pc < spin_start || pc >= spin_end || (uint64_t)registers[REG_RSP] != subject_rsp ||
		registers[REG_RCX] != SUBJECT_MARK ||
		(uint64_t)(registers[REG_RAX] - registers[REG_R11]) > 1 ||
		((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[1].element[0] != SUBJECT_MARK;
}

HANDLER(watch_spin)
{
	if (is_spinning)
		check_spin(context);
	__asm__ volatile("pxor %%xmm1, %%xmm1" : : : "xmm1");
	if (is_spinning && seen.calls >= STORM_SIGNALS)
		registers_of(context)[REG_R8] = 1;
	else
		set_timer(is_spinning ? 20 : 2000);
}

static void check_storm(tare *set, int flags)
{
	expect(SIGALRM, watch_spin, flags);
	set_timer(20);

	uint64_t passes = run_spin(set);
	assert_int_equal(seen.mistakes, 0);
	assert_int_equal(last_exact(set, INSTRUCTIONS), SPIN_INSTRUCTIONS(passes));
}

static void storm_sees_the_programs_state(void **state)
{
	tare *simulated = open_set("instructions,sim.l1d-misses,sim.branch-misses", SOFT);

	use_alternate_stack(0);
	check_storm(*state, 0);
	check_storm(*state, SA_ONSTACK);
	check_storm(simulated, 0);
	tare_close(simulated);
}

HANDLER(stop_spin)
{
	check_spin(context);
	registers_of(context)[REG_R8] = 1;
}

static void *install_and_send(void *thread)
{
	while (!is_spinning)
		sched_yield();
	expect(SIGUSR1, stop_spin, 0);
	pthread_kill(*(pthread_t *)thread, SIGUSR1);
	return NULL;
}

static void handler_installed_by_another_thread_during_the_region(void **state)
{
	pthread_t self = pthread_self();
	pthread_t thread;

	signal(SIGUSR1, SIG_DFL);
	assert_int_equal(pthread_create(&thread, NULL, install_and_send, &self), 0);

	uint64_t passes = run_spin(*state);
	pthread_join(thread, NULL);
	assert_int_equal(seen.mistakes, 0);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), SPIN_INSTRUCTIONS(passes));
}

static int pipe_ends[2];

/* A signal that comes before the call is made, and so finds RCX unchanged, tests nothing. */
HANDLER(feed_pipe)
{
	if (registers_of(context)[REG_RCX] != (greg_t)syscall_site + 2) {
		set_timer(2000);
		return;
	}
	look(number, info, context);
	seen.mistakes += write(pipe_ends[1], "x", 1) != 1;
}

static int64_t read_until_signalled(tare *set, int flags)
{
	char byte;

	assert_int_equal(pipe(pipe_ends), 0);
	expect(SIGALRM, feed_pipe, flags);
	set_timer(2000);

	int64_t result = run_syscall(set, SYS_read, (uint64_t)pipe_ends[0], (uintptr_t)&byte, 1, 0);
	close(pipe_ends[0]);
	close(pipe_ends[1]);
	assert_int_equal(seen.registers[REG_RSP], subject_rsp);
	return result;
}

static void blocking_call_is_interrupted_or_restarted(void **state)
{
	assert_int_equal(read_until_signalled(*state, 0), -EINTR);
	assert_ptr_equal(seen.registers[REG_RIP], syscall_site + 2);
	assert_int_equal(seen.registers[REG_RAX], -EINTR);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);

	assert_int_equal(read_until_signalled(*state, SA_RESTART), 1);
	assert_ptr_equal(seen.registers[REG_RIP], syscall_site);
	assert_int_equal(seen.registers[REG_RAX], SYS_read);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 5);
}

struct history {
	uint32_t count;
	struct {
		int64_t number, value, rip;
		uint64_t mask, saved_mask;
	} calls[8];
};

static struct history history;

HANDLER(add_to_history)
{
	sigset_t mask;
	greg_t rip = registers_of(context)[REG_RIP];

	sigprocmask(SIG_BLOCK, NULL, &mask);
	history.calls[history.count].number = number;
	history.calls[history.count].value = info->si_value.sival_int;
	history.calls[history.count].rip = rip == (greg_t)syscall_site + 2;
	memcpy(&history.calls[history.count].mask, &mask, sizeof(uint64_t));
	memcpy(&history.calls[history.count++].saved_mask, &((ucontext_t *)context)->uc_sigmask,
	       sizeof(uint64_t));
}

/* Lets several signals in at once, so that the kernel stacks their frames. */
static struct history release_signals(tare *set, int64_t call)
{
	const int numbers[] = { SIGRTMIN, SIGUSR2, SIGRTMIN, SIGUSR1, SIGRTMIN };
	static sigset_t none, all;

	memset(&history, 0, sizeof(history));
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int i = 0; i < (int)COUNT_OF(numbers); i++) {
		handle_signal(numbers[i], add_to_history, i % 2 ? SA_ONSTACK : 0);
		pthread_sigqueue(pthread_self(), numbers[i], (union sigval){ .sival_int = i });
	}
	if (call == SYS_rt_sigsuspend)
		run_syscall(set, call, (uintptr_t)&none, 8, 0, 0);
	else
		run_syscall(set, call, SIG_SETMASK, (uintptr_t)&none, 0, 8);
	sigprocmask(SIG_SETMASK, &none, NULL);
	assert_int_equal(history.count, COUNT_OF(numbers));
	return history;
}

static void stacked_signals_keep_their_order_and_masks(void **state)
{
	const int64_t calls[] = { SYS_rt_sigprocmask, SYS_rt_sigsuspend };
	tare *untranslated = open_set("time", NULL);

	use_alternate_stack(0);
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		const struct history native = release_signals(untranslated, calls[i]);
		const struct history translated = release_signals(*state, calls[i]);

		assert_memory_equal(&translated, &native, sizeof(native));
		assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);
	}
	tare_close(untranslated);
}

static tare *handler_set;

HANDLER(count_in_a_storm)
{
	static stack_t inside;
	volatile char canary[2048];

	for (size_t i = 0; i < sizeof(canary); i++)
		canary[i] = 1;
	tare_begin(handler_set);
	sigaltstack(NULL, &inside);
	while (storm_signals < STORM_SIGNALS)
		getppid();
	tare_end();
	for (size_t i = 0; i < sizeof(canary); i++)
		seen.mistakes += canary[i] != 1;
	seen.mistakes += inside.ss_flags != SS_ONSTACK || !counts_exactly(handler_set);
	sigaltstack(NULL, &inside);
	seen.mistakes += inside.ss_flags != SS_ONSTACK;
}

/* The engine has a stack of its own, from which the kernel would start the alternate one afresh. */
static void region_on_the_alternate_stack_is_not_overwritten(void **state)
{
	handler_set = *state;
	expect(SIGUSR1, count_in_a_storm, SA_ONSTACK);
	assert_true(counts_exactly(*state));
	storm_start(SA_ONSTACK);
	raise(SIGUSR1);
	storm_signals = 0;
	run_syscall(*state, SYS_kill, (uint64_t)getpid(), SIGUSR1, 0, 0);
	storm_stop();
	assert_int_equal(seen.mistakes, 0);
	assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);
}

static sigjmp_buf landing;

HANDLER(look_and_jump)
{
	look(number, info, context);
	siglongjmp(landing, 1);
}

void overflow_stack(void);
__asm__(".text; overflow_stack: call overflow_stack");

static void *overflow_in_region(void *set)
{
	use_alternate_stack(0);
	tare_begin(set);
	if (!sigsetjmp(landing, true))
		overflow_stack();
	tare_end();
	return is_invalid(set, INSTRUCTIONS, "handler's jump") && counts_exactly(set) ? set : NULL;
}

static void stack_overflow_reaches_the_alternate_stack(void **state)
{
	pthread_t thread;
	void *success;

	expect(SIGSEGV, look_and_jump, SA_ONSTACK);
	assert_int_equal(pthread_create(&thread, NULL, overflow_in_region, *state), 0);
	pthread_join(thread, &success);
	assert_non_null(success);
	assert_ptr_equal(seen.registers[REG_RIP], overflow_stack);
}

static void fault_with_no_handler_is_fatal(void **state)
{
	for (int is_sent = 0; is_sent < 2; is_sent++) {
		pid_t child = fork();

		if (!child) {
			signal(SIGSEGV, SIG_DFL);
			if (is_sent)
				run_syscall(*state, SYS_kill, (uint64_t)getpid(), SIGSEGV, 0, 0);
			else
				run_load(*state, NULL);
			_exit(0);
		}
		assert_int_equal(wait_for(child), -SIGSEGV);
	}
}

static void children_do_not_inherit_a_signal_being_held_back(void **state)
{
	expect(SIGALRM, look, SA_RESTART);
	for (int i = 0; i < 200; i++) {
		set_timer(1 + i % 20);

		int64_t child = run_syscall(*state, SYS_fork, 0, 0, 0, 0);

		if (!child)
			_exit(sigprocmask(SIG_BLOCK, NULL, &seen.mask) ||
			      !sigisemptyset(&seen.mask));
		assert_int_equal(last_exact(*state, INSTRUCTIONS), 4);
		assert_int_equal(wait_for((pid_t)child), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(handler_from_before_the_first_region),
		TEST_WITH_SET(sigaction_costs_what_it_did_before_any_region),
		TEST_WITH_SET(faults_show_their_instruction_and_can_be_fixed_up),
		TEST_WITH_SET(handler_installed_inside_a_region),
		TEST_WITH_SET(handler_without_siginfo_still_gets_the_context),
		TEST_WITH_SET(flags_and_masks_are_as_natively),
		TEST_WITH_SET(sigaction_gives_back_the_programs_own),
		TEST_WITH_SET(chaining_to_a_handler_from_a_raw_system_call),
		TEST_WITH_SET(raw_system_call_between_regions_is_found_at_a_new_marker),
		TEST_WITH_SET(storm_sees_the_programs_state),
		TEST_WITH_SET(handler_installed_by_another_thread_during_the_region),
		TEST_WITH_SET(blocking_call_is_interrupted_or_restarted),
		TEST_WITH_SET(stacked_signals_keep_their_order_and_masks),
		TEST_WITH_SET(region_on_the_alternate_stack_is_not_overwritten),
		TEST_WITH_SET(stack_overflow_reaches_the_alternate_stack),
		TEST_WITH_SET(fault_with_no_handler_is_fatal),
		TEST_WITH_SET(children_do_not_inherit_a_signal_being_held_back),
	};

	return cmocka_run_group_tests(tests, step_before_any_region, NULL);
}
