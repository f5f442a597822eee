#include "timer.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_SLEEP_NS 2000000
/* The kernel's own codes for a call that is to start again. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514 /* unless a signal's handler is to run */
#define ERESTART_RESTARTBLOCK 516

/* A filter may kill whoever calls ptrace, so a child tries it on a grandchild. */
static _Noreturn void try_to_trace(void)
{
	pid_t tracer = getpid(), subject = fork();

	if (!subject) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (getppid() == tracer)
			pause();
		_exit(0);
	}
	prctl(PR_SET_DUMPABLE, 0);

	bool is_allowed = subject > 0 && !ptrace(PTRACE_SEIZE, subject, NULL, NULL);
	if (subject > 0 && !kill(subject, SIGKILL))
		waitpid(subject, NULL, 0);
	_exit(!is_allowed);
}

bool stop_is_allowed(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		try_to_trace();
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

bool stop_begin(struct stop *stop, pid_t process_id, pid_t thread_id)
{
	if (!ARRAY_RESERVE(stop->departed, stop->departed.count + 1) ||
	    ptrace(PTRACE_SEIZE, thread_id, NULL, NULL))
		return false;
	stop->process_id = process_id;
	stop->thread_id = thread_id;
	/* A thread that has just called exec has taken its process's id. */
	if (ptrace(PTRACE_INTERRUPT, thread_id, NULL, NULL))
		ptrace(PTRACE_INTERRUPT, process_id, NULL, NULL);
	return true;
}

void stop_take_exits(struct stop *stop)
{
	size_t kept = 0;

	foreach (id, stop->departed)
		if (!waitpid(*id, NULL, WNOHANG | __WALL))
			stop->departed.items[kept++] = *id;
	stop->departed.count = kept;
}

/* For a thread that has not stopped. False if it never will. */
static bool is_on_its_way(struct stop *stop)
{
	struct thread_status status;
	bool is_traced =
		tasks_read_status(AT_FDCWD, stop->thread_id, &status) && status.tracer == getpid();

	if (is_traced && status.state != 'Z')
		return true;
	if (is_traced && stop->thread_id != stop->child) {
		(void)ARRAY_ADD(stop->departed, stop->thread_id);
		stop_take_exits(stop);
	}
	/* It may be in an exec, which gives it its process's id. */
	if (!is_traced && stop->thread_id != stop->process_id) {
		stop->thread_id = stop->process_id;
		return true;
	}
	stop->thread_id = 0;
	return false;
}

/* The command's own waiting may take the news of a stop, so the thread itself is asked. */
bool stop_await(struct stop *stop, int64_t deadline_ns)
{
	const struct timespec longest = { 0, LONGEST_SLEEP_NS };
	siginfo_t cause;
	sigset_t news;

	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	for (bool is_first = true; ptrace(PTRACE_GETSIGINFO, stop->thread_id, NULL, &cause);
	     is_first = false) {
		if (!is_first && (!is_on_its_way(stop) || os_time_ns() >= deadline_ns))
			return false;
		sigtimedwait(&news, NULL, &longest);
	}
	return true;
}

/* Some calls, such as epoll_wait, would fail for the stop alone. The kernel starts others again. */
static bool mend_broken_wait(const struct stop *stop, const struct user_regs_struct *all)
{
	int64_t error = -(int64_t)all->rax;

	if (error == EINTR && all->orig_rax != SYS_close)
		ptrace(PTRACE_POKEUSER, stop->thread_id, offsetof(struct user, regs.rax),
		       (long)-ERESTARTNOHAND);
	return error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK);
}

enum stop_place stop_read_registers(const struct stop *stop, uint64_t registers[UNWIND_REGISTERS])
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, stop->thread_id, NULL, &all))
		return STOP_IN_WAIT;

	const uint64_t ordered[UNWIND_REGISTERS] = { all.rax, all.rdx, all.rcx, all.rbx, all.rsi,
						     all.rdi, all.rbp, all.rsp, all.r8,	 all.r9,
						     all.r10, all.r11, all.r12, all.r13, all.r14,
						     all.r15, all.rip };
	memcpy(registers, ordered, sizeof(ordered));
	if ((int64_t)all.orig_rax < 0)
		return STOP_IN_CODE;
	return mend_broken_wait(stop, &all) ? STOP_IN_WAIT : STOP_AFTER_CALL;
}

/* If this fails the thread is being killed, and stop_await will see it out. */
void stop_end(struct stop *stop)
{
	siginfo_t cause;

	if (ptrace(PTRACE_GETSIGINFO, stop->thread_id, NULL, &cause))
		return;

	/* It may have stopped for a signal of its own instead, which it must still get. */
	long signal =
		cause.si_code == (PTRACE_EVENT_STOP << 8 | cause.si_signo) ? 0 : cause.si_signo;
	if (!ptrace(PTRACE_DETACH, stop->thread_id, NULL, signal))
		stop->thread_id = 0;
}
