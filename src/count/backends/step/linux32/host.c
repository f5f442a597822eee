/*
 * Stepping on 32-bit Linux, by a handler of SIGTRAP.
 *
 * A trap while that signal is blocked or reset kills the process. So the program's changes of its
 * signal mask are made for it, without SIGTRAP; and a child, which inherits the trap flag, has it
 * taken away at its first stop.
 */
#include "count/backends/step/step.h"
#include "os/linux/system_call.h"
#include "os/thread.h"

#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define TRAP_BIT (UINT64_C(1) << (SIGTRAP - 1))
#define MASK_BYTES 8
#define NO_SUCH_ACTION (-1)

/* What the kernel has, which is not what libc's struct sigaction is. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	uint32_t flags;
	void (*restorer)(void);
	uint64_t mask;
};

typedef uint64_t mask_bits __attribute__((may_alias));

static struct sigaction former_action;
/* How many new threads and processes have yet to make their first stop in this memory. */
static uint32_t children_expected;
static OS_THREAD_LOCAL enum {
	NOT_CLONING,
	CLONING_INTO_A_COPY,
	CLONING_INTO_THIS_MEMORY
} cloning;

static uint64_t change_mask(int how, uint64_t mask)
{
	uint64_t former = 0;

	linux_call(SYS_rt_sigprocmask, how, (long)&mask, (long)&former, MASK_BYTES);
	return former;
}

/* The kernel reads the mask before it finds that there is no such action. */
bool step_host_can_read(uintptr_t page)
{
	return linux_call(SYS_rt_sigprocmask, NO_SUCH_ACTION, (long)page, 0, MASK_BYTES) != -EFAULT;
}

/* The part of libc's set that the kernel uses. */
static mask_bits *bits_of(sigset_t *set)
{
	return (mask_bits *)set;
}

static void skip_call(const struct tracer *tracer, ucontext_t *context, int32_t result)
{
	context->uc_mcontext.gregs[REG_EAX] = result;
	context->uc_mcontext.gregs[REG_EIP] = (greg_t)tracer->next.end;
}

/* The call is really made, with the mask that the program thinks it has, so it fails as it would.
 */
static void change_mask_for_program(struct tracer *tracer, ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;

	change_mask(SIG_SETMASK,
		    *bits_of(&context->uc_sigmask) | (tracer->program_blocks_traps ? TRAP_BIT : 0));

	int32_t result = linux_call(registers[REG_EAX], registers[REG_EBX], registers[REG_ECX],
				    registers[REG_EDX], registers[REG_ESI]);
	uint64_t mask = change_mask(SIG_SETMASK, UINT64_MAX);

	tracer->program_blocks_traps = mask & TRAP_BIT;
	*bits_of(&context->uc_sigmask) = mask & ~TRAP_BIT;
	skip_call(tracer, context, result);
}

static void expect_child(uint64_t flags)
{
	cloning = flags & CLONE_VM ? CLONING_INTO_THIS_MEMORY : CLONING_INTO_A_COPY;
	__atomic_add_fetch(&children_expected, 1, __ATOMIC_SEQ_CST);
}

/* In the parent. If the call's result has been overwritten, one child too many is expected. */
static void settle_clone(int32_t result)
{
	if (cloning == CLONING_INTO_A_COPY || (result < 0 && result >= -EHWPOISON))
		__atomic_sub_fetch(&children_expected, 1, __ATOMIC_SEQ_CST);
	cloning = NOT_CLONING;
}

static bool is_new_child(const struct tracer *tracer)
{
	if (!__atomic_load_n(&children_expected, __ATOMIC_SEQ_CST) ||
	    (tracer && tracer->thread_id == (uint32_t)linux_call(SYS_gettid, 0, 0, 0, 0)))
		return false;
	__atomic_sub_fetch(&children_expected, 1, __ATOMIC_SEQ_CST);
	return true;
}

static void prepare_clone3(const struct tracer *tracer, ucontext_t *context)
{
	uintptr_t arguments = (uintptr_t)context->uc_mcontext.gregs[REG_EBX];
	uint64_t flags =
		arguments && step_host_can_read(arguments) ? *(const uint64_t *)arguments : 0;

	/* The child would have no handler for its first stop. libc then falls back on clone. */
	if (flags & CLONE_CLEAR_SIGHAND)
		skip_call(tracer, context, -ENOSYS);
	else
		expect_child(flags);
}

/* False if the thread cannot be stepped through it. */
static bool prepare_system_call(struct tracer *tracer, ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;

	switch (registers[REG_EAX]) {
	case SYS_sigprocmask:
	case SYS_rt_sigprocmask:
		change_mask_for_program(tracer, context);
		return true;
	case SYS_fork:
		expect_child(0);
		return true;
	case SYS_vfork:
		expect_child(CLONE_VM);
		return true;
	case SYS_clone:
		expect_child((uint32_t)registers[REG_EBX]);
		return true;
	case SYS_clone3:
		prepare_clone3(tracer, context);
		return true;
	case SYS_signal:
	case SYS_sigaction:
	case SYS_rt_sigaction:
		return registers[REG_EBX] != SIGTRAP ||
		       (!registers[REG_ECX] && registers[REG_EAX] != SYS_signal) ||
		       step_let_go(tracer, FLAW_TRAP_FLAG, tracer->next.address);
	case SYS_sigreturn:
	case SYS_rt_sigreturn:
		return step_let_go(tracer, FLAW_JUMPED_OUT, 0);
	default:
		return true;
	}
}

/* Tells whether the next instruction is to be stepped. */
static bool take_stop(struct tracer *tracer, ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;

	if (cloning)
		settle_clone(registers[REG_EAX]);
	for (;;) {
		const struct step_cpu cpu = { (uintptr_t)registers[REG_EIP],
					      (uintptr_t)registers[REG_ESP],
					      (uintptr_t)registers[REG_ECX],
					      (uint32_t)registers[REG_EFL] };

		if (!step_retire(tracer, &cpu) || !step_look_ahead(tracer, &cpu))
			return false;
		if (tracer->next.kind != INSTRUCTION_SYSTEM_CALL)
			return true;
		if (!prepare_system_call(tracer, context))
			return false;
		if ((uintptr_t)registers[REG_EIP] == cpu.ip)
			return true;
	}
}

static void pass_on(int number, siginfo_t *signal, ucontext_t *context)
{
	if (former_action.sa_handler == SIG_IGN && signal->si_code <= 0)
		return;
	if (former_action.sa_handler == SIG_DFL || former_action.sa_handler == SIG_IGN) {
		linux_call(SYS_signal, SIGTRAP, (long)SIG_DFL, 0, 0);
		linux_call(SYS_tkill, linux_call(SYS_gettid, 0, 0, 0, 0), SIGTRAP, 0, 0);
		return;
	}
	change_mask(SIG_SETMASK, *bits_of(&context->uc_sigmask) | *bits_of(&former_action.sa_mask) |
					 (former_action.sa_flags & SA_NODEFER ? 0 : TRAP_BIT));
	if (former_action.sa_flags & SA_SIGINFO)
		former_action.sa_sigaction(number, signal, context);
	else
		former_action.sa_handler(number);
}

static void on_trap(int number, siginfo_t *signal, void *argument)
{
	ucontext_t *context = argument;
	greg_t *registers = context->uc_mcontext.gregs;
	struct tracer *tracer = step_find_tracer((uintptr_t)registers[REG_EIP]);
	bool is_step = signal->si_code == TRAP_TRACE;

	if (is_step && (is_new_child(tracer) || (!tracer && step_expects_strays()))) {
		registers[REG_EFL] &= ~TRAP_FLAG;
	} else if (!is_step || !tracer) {
		pass_on(number, signal, context);
	} else if (take_stop(tracer, context)) {
		registers[REG_EFL] |= TRAP_FLAG;
	} else {
		registers[REG_EFL] &= ~TRAP_FLAG;
		*bits_of(&context->uc_sigmask) |= tracer->program_blocks_traps ? TRAP_BIT : 0;
	}
}

static void install(void *unused)
{
	struct sigaction action = { .sa_sigaction = on_trap,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };
	struct sigaction former;

	(void)unused;
	sigfillset(&action.sa_mask);
	if (!sigaction(SIGTRAP, &action, &former) && former.sa_sigaction != on_trap)
		former_action = former;
}

int step_host_check(void)
{
	return 0;
}

enum flaw step_host_install(void)
{
	return FLAW_NONE;
}

/* The program may have set a handler of its own since the last time. */
void step_host_enter(struct tracer *tracer)
{
	struct kernel_action action;

	action.handler = NULL;
	linux_call(SYS_rt_sigaction, SIGTRAP, 0, (long)&action, MASK_BYTES);
	if (action.handler != on_trap)
		marker_call_preserving(install, NULL);
	cloning = NOT_CLONING;
	tracer->thread_id = (uint32_t)linux_call(SYS_gettid, 0, 0, 0, 0);
	tracer->program_blocks_traps = change_mask(SIG_UNBLOCK, TRAP_BIT) & TRAP_BIT;
}

/* Tracers share nothing. */
void tracer_after_fork(void)
{
}
