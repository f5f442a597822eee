/* Which of a program's system calls the engine must see, and what it does about them. */
#include "soft/hosts/linux/mappings.h"
#include "soft/hosts/linux/program/board/reach.h"
#include "soft/hosts/linux/program/processor.h"
#include "soft/hosts/linux/program/task.h"

#define PTRACE_TRACEME 0

/* The mask that a waiting call swaps in, which a handler that interrupts it starts from. */
static uint64_t waiting_mask_address(const uint64_t *gpr)
{
	uint64_t address = 0;

	switch (gpr[SOFT_RAX]) {
	case __NR_rt_sigsuspend:
		return gpr[SOFT_RDI];
	case __NR_ppoll:
		return gpr[SOFT_R10];
	case __NR_epoll_pwait:
	case __NR_epoll_pwait2:
		return gpr[SOFT_R8];
	case __NR_pselect6:
	case __NR_io_pgetevents:
		user_read(&address, gpr[SOFT_R9], sizeof(address));
		return address;
	default:
		return 0;
	}
}

int64_t syscall_pass_on(struct task *task)
{
	struct signal_state *signals = &task->signals;
	struct code_range changed[MAX_CHANGED_RANGES];
	int64_t result = gate_syscall(&task->engine);

	if (syscall_was_put_off(result))
		return result;
	if (result == -EINTR && signals->pending)
		signals->has_waiting_mask = user_read(&signals->waiting_mask,
						      waiting_mask_address(task->engine.cpu.gpr),
						      sizeof(signals->waiting_mask));

	uint32_t count = mappings_changed_by(&task->engine.cpu, result, changed);
	for (uint32_t i = 0; i < count; i++)
		task_code_changed(task, changed[i].start, changed[i].end);
	return result;
}

/* For a call that names the addresses that it wants, or gives back. */
static void vacate(struct task *task, uint64_t address, uint64_t bytes)
{
	uint64_t start = page_floor(address);

	if (!start)
		return;
	spin_acquire(&space.lock);
	if (vacancies_bytes_within(&space.heap.vacancies, start, start + page_ceiling(bytes))) {
		vacancies_free(&space.heap.vacancies, start, start + page_ceiling(bytes));
		limits_impose(&task->process->limits);
	}
	spin_release(&space.lock);
}

/* With protection keys, code can be executable and not readable; the translator must read it. */
static int64_t map_readable(struct task *task)
{
	uint64_t *protection = &task->engine.cpu.gpr[SOFT_RDX];
	uint64_t original = *protection;

	if (original & PROT_EXEC)
		*protection |= PROT_READ;

	int64_t result = syscall_pass_on(task);
	*protection = original;
	if (result == -ENOMEM)
		limits_note_refusal(&task->process->limits);
	return result;
}

static int64_t move_break(struct task *task)
{
	struct limits *limits = &task->process->limits;
	uint64_t wanted = task->engine.cpu.gpr[SOFT_RDI];

	spin_acquire(&space.lock);
	uint64_t old_end = space.heap.end;
	/* Addresses that are held for the heap have passed the kernel's check already. */
	bool is_allowed = wanted <= page_ceiling(old_end) ||
			  limits_allow(limits, wanted - page_ceiling(old_end));
	uint64_t end = is_allowed ? heap_move(&space.heap, wanted) : old_end;
	if (end != old_end)
		limits_impose(limits);
	spin_release(&space.lock);

	if (page_ceiling(end) < old_end)
		task_code_changed(task, page_ceiling(end), old_end);
	return (int64_t)end;
}

/* The real call checks the arguments, and its bytes are then replaced. */
static int64_t give_random_bytes(struct task *task)
{
	int64_t result = syscall_pass_on(task);

	if (result > 0 && space.settings.is_reproducible)
		random_fill(&task->random_state, pointer_to(task->engine.cpu.gpr[SOFT_RDI]),
			    (size_t)result);
	return result;
}

static int64_t control_process(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;

	/* It goes by the address of the syscall instruction, which is the engine's. */
	if (gpr[SOFT_RDI] == PR_SET_SYSCALL_USER_DISPATCH)
		return -EINVAL;
	if (gpr[SOFT_RDI] == PR_SET_SECCOMP)
		return syscall_add_filter(task);

	int64_t result = syscall_pass_on(task);
	if (!result && gpr[SOFT_RDI] == PR_SET_NAME) {
		KERNEL(__NR_prctl, PR_GET_NAME, task_record(task)->name);
		journal_note(&task->engine, JOURNAL_NAME, task_record(task)->name, SOFT_NAME_BYTES);
	}
	return result;
}

static int64_t control_thread(struct task *task)
{
	if (task->engine.cpu.gpr[SOFT_RDI] == ARCH_SHSTK_ENABLE)
		return -EOPNOTSUPP;

	int64_t result = syscall_pass_on(task);
	task_note_segments(task);
	return result;
}

static int64_t end_process(struct task *task)
{
	int64_t result = signals_block_all(task);

	if (result)
		return result;
	board_retire(&space.board, task->record);
	return KERNEL(__NR_exit_group, task->engine.cpu.gpr[SOFT_RDI]);
}

int64_t syscall_run(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;

	switch (gpr[SOFT_RAX]) {
	case __NR_rt_sigaction:
		return syscall_sigaction(task);
	case __NR_rt_sigprocmask:
		return syscall_sigprocmask(task);
	case __NR_sigaltstack:
		return syscall_sigaltstack(task);
	case __NR_clone:
	case __NR_clone3:
	case __NR_fork:
	case __NR_vfork:
		return syscall_clone(task);
	case __NR_execve:
	case __NR_execveat:
		return syscall_exec(task);
	case __NR_exit:
		return syscall_exit_thread(task);
	case __NR_exit_group:
		return end_process(task);
	case __NR_brk:
		return move_break(task);
	case __NR_munmap:
		vacate(task, gpr[SOFT_RDI], gpr[SOFT_RSI]);
		return syscall_pass_on(task);
	case __NR_mremap:
		vacate(task, gpr[gpr[SOFT_R10] & MREMAP_FIXED ? SOFT_R8 : SOFT_RDI], gpr[SOFT_RDX]);
		return syscall_pass_on(task);
	case __NR_mmap:
		vacate(task, gpr[SOFT_RDI], gpr[SOFT_RSI]);
		return map_readable(task);
	case __NR_mprotect:
	case __NR_pkey_mprotect:
		return map_readable(task);
	case __NR_unshare:
	case __NR_setns:
		return syscall_change_namespace(task);
	case __NR_seccomp:
		return syscall_add_filter(task);
	case __NR_getrlimit:
	case __NR_setrlimit:
	case __NR_prlimit64:
		return syscall_limit(task);
	case __NR_mlockall: /* or all that the engine has reserved would be filled in */
		return TASK_SYSCALL(task, __NR_mlockall, gpr[SOFT_RDI] | MCL_ONFAULT);
	case __NR_ptrace:
		task->process->is_traced |= gpr[SOFT_RDI] == PTRACE_TRACEME;
		return syscall_pass_on(task);
	case __NR_prctl:
		return control_process(task);
	case __NR_arch_prctl:
		return control_thread(task);
	case __NR_rseq: /* a translated critical section could not be aborted; libc does without */
		return -ENOSYS;
	case __NR_getrandom:
		return give_random_bytes(task);
	case __NR_clock_gettime:
	case __NR_gettimeofday:
	case __NR_time:
	case __NR_times:
	case __NR_getrusage:
		board_see(&space.board, SOFT_SAW_CLOCK);
		return syscall_pass_on(task);
	case __NR_getpid:
	case __NR_getppid:
	case __NR_gettid:
		board_see(&space.board, SOFT_SAW_PROCESS_ID);
		return syscall_pass_on(task);
	default:
		return syscall_hide_launcher(task);
	}
}

bool syscall32_can_pass(const struct task *task)
{
	/*
	 * In the 32-bit table: fork, execve, brk, signal, sigaction, sigreturn, clone, sigprocmask,
	 * rt_sigreturn, rt_sigaction, rt_sigprocmask, sigaltstack, vfork, execveat and clone3.
	 */
	static const uint16_t seen[] = { 2,   11,  45,	48,  67,  119, 120, 126,
					 173, 174, 175, 186, 190, 358, 435 };

	for (size_t i = 0; i < ARRAY_COUNT(seen); i++)
		if ((uint32_t)task->engine.cpu.gpr[SOFT_RAX] == seen[i])
			return false;
	return true;
}
