/*
 * step_counter FILE COMMAND...: single-steps a program, its threads and its children with ptrace,
 * and writes the number of instructions that retired to FILE. It shares no code with tare.
 * If STEP_LOG names a file, each gets a line there: thread, address; RIP, flags, RCX after; bytes.
 * Exits as a shell reports the program, or with 77 where ptrace is forbidden.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TASKS 256
#define SKIPPED 77

struct task {
	unsigned long long rip; /* of the instruction being stepped */
	unsigned char code[16];
	pid_t id;
	bool is_rep;
	bool is_syscall;
};

static struct task tasks[MAX_TASKS];
static unsigned long long retired;
static FILE *step_log;

/* The raw call takes numbers, where the library's wants them cast to pointers. */
static long trace(long request, pid_t id, unsigned long long address, unsigned long data)
{
	return syscall(SYS_ptrace, request, id, address, data);
}

static struct task *task_find(pid_t id)
{
	struct task *task = tasks;

	while (task->id && task->id != id)
		if (++task == tasks + MAX_TASKS)
			abort();
	task->id = id;
	return task;
}

static struct user_regs_struct task_registers(const struct task *task)
{
	struct user_regs_struct registers = { 0 };

	trace(PTRACE_GETREGS, task->id, 0, (unsigned long)&registers);
	return registers;
}

static unsigned long long task_rip(const struct task *task)
{
	return task_registers(task).rip;
}

static void task_step(struct task *task, int signal_number)
{
	const unsigned char *code = memset(task->code, 0, sizeof(task->code));

	task->rip = task_rip(task);
	for (unsigned i = 0; i < sizeof(task->code); i += 8)
		trace(PTRACE_PEEKTEXT, task->id, task->rip + i, (unsigned long)(code + i));
	unsigned char opcode = (code[1] & 0xf0) == 0x40 ? code[2] : code[1];
	task->is_rep = (code[0] == 0xf2 || code[0] == 0xf3) && opcode >= 0xa4 && opcode <= 0xaf;
	task->is_syscall = !signal_number && code[0] == 0x0f && code[1] == 0x05;
	trace(PTRACE_SINGLESTEP, task->id, 0, (unsigned long)signal_number);
}

static void task_retire(const struct task *task, bool has_retired)
{
	retired += has_retired;
	if (!has_retired || !step_log)
		return;

	struct user_regs_struct after = task_registers(task);
	fprintf(step_log, "%d %llx %llx %llx %llx ", task->id, task->rip, after.rip, after.eflags,
		after.rcx);
	for (unsigned i = 0; i < sizeof(task->code); i++)
		fprintf(step_log, "%02x", task->code[i]);
	fputc('\n', step_log);
}

/* Counts what led to a stop, and returns the signal that belongs to the program, if any. */
static int task_stopped(const struct task *task, int signal_number)
{
	siginfo_t info = { 0 };

	if (signal_number != SIGTRAP)
		return signal_number == SIGSTOP ? 0 : signal_number; /* a new task starts stopped */
	trace(PTRACE_GETSIGINFO, task->id, 0, (unsigned long)&info);
	switch (info.si_code) {
	case SI_KERNEL: /* int3 */
		task_retire(task, true);
		return SIGTRAP;
	case TRAP_TRACE: /* a rep stops after each element, still at the same address */
		task_retire(task, !task->is_rep || task_rip(task) != task->rip);
		return 0;
	case TRAP_BRKPT: /* the end of a system call */
		task_retire(task, true);
		return 0;
	default: /* the entry of a handler */
		return 0;
	}
}

/* A thread that execs takes over the first thread's id, and that one's end is never reported. */
static void task_count_if_replaced(const struct task *task)
{
	unsigned long former_id = 0;

	trace(PTRACE_GETEVENTMSG, task->id, 0, (unsigned long)&former_id);
	if (former_id != (unsigned long)task->id)
		task_retire(task, task->is_syscall);
}

static int follow(pid_t first)
{
	int result = 0;
	int status = 0;
	pid_t id = 0;

	while ((id = waitpid(-1, &status, __WALL)) > 0) {
		struct task *task = task_find(id);

		if (!WIFSTOPPED(status)) {
			task_retire(task, task->is_syscall); /* the one that never returned */
			if (id == first)
				result = WIFEXITED(status) ? WEXITSTATUS(status)
							   : 128 + WTERMSIG(status);
		} else if (status >> 16) { /* a clone or an exec, in the middle of its call */
			if (status >> 16 == PTRACE_EVENT_EXEC)
				task_count_if_replaced(task);
			trace(PTRACE_SINGLESTEP, id, 0, 0);
		} else {
			task_step(task, task_stopped(task, WSTOPSIG(status)));
		}
	}
	return result;
}

int main(int argc, char **argv)
{
	int status = 0;

	if (argc < 3)
		return 2;
	pid_t first = fork();
	if (!first) {
		if (trace(PTRACE_TRACEME, 0, 0, 0))
			_exit(SKIPPED);
		execv(argv[2], argv + 2);
		_exit(127);
	}
	if (waitpid(first, &status, 0) < 0 || !WIFSTOPPED(status))
		return WEXITSTATUS(status);
	trace(PTRACE_SETOPTIONS, first, 0,
	      PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
		      PTRACE_O_EXITKILL);
	if (getenv("STEP_LOG"))
		step_log = fopen(getenv("STEP_LOG"), "w");
	task_step(task_find(first), 0);
	status = follow(first);

	FILE *out = fopen(argv[1], "w");
	if (!out)
		return 2;
	int written = fprintf(out, "%llu\n", retired);
	return fclose(out) || written < 0 ? 2 : status;
}
