/* New threads and processes, and the end of a thread. */
#include "soft/hosts/linux/program/board/reach.h"
#include "soft/hosts/linux/program/processor.h"
#include "soft/hosts/linux/program/task.h"

#include <linux/sched.h>

/* Gives 0 or a negative errno. */
static int64_t read_arguments(struct task *task, uint64_t *flags, uint64_t *stack)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	struct clone_args arguments;

	*flags = *stack = 0;
	switch (gpr[SOFT_RAX]) {
	case __NR_vfork:
		*flags = CLONE_VM | CLONE_VFORK;
		return 0;
	case __NR_clone:
		*flags = (uint32_t)gpr[SOFT_RDI];
		*stack = gpr[SOFT_RSI];
		return 0;
	case __NR_clone3:
		if (gpr[SOFT_RSI] < CLONE_ARGS_SIZE_VER0)
			return -EINVAL;
		if (!user_read(&arguments, gpr[SOFT_RDI], CLONE_ARGS_SIZE_VER0))
			return -EFAULT;
		*flags = arguments.flags;
		*stack = arguments.stack + arguments.stack_size;
		return 0;
	default:
		return 0;
	}
}

static void lock_for_fork(struct task *task)
{
	spin_acquire(&space.lock);
	spin_acquire(&space.code_map.lock);
	spin_acquire(&task->process->actions.lock);
}

static void unlock_after_fork(struct task *task)
{
	spin_release(&task->process->actions.lock);
	spin_release(&space.code_map.lock);
	spin_release(&space.lock);
}

/* The child's first dispatch. Every signal is blocked. */
static void start_child(struct task *task)
{
	struct soft_cpu *cpu = &task->engine.cpu;

	if (!(task->clone_flags & CLONE_VM)) {
		unlock_after_fork(task);
		task_drop_others(task);
	}
	if (!(task->clone_flags & CLONE_THREAD))
		task->process->is_traced = task->process->is_crashing = false;
	task->record = task->next_record;
	board_enter(&space.board, task->record, &task->engine.counters);
	if (!(task->clone_flags & CLONE_THREAD))
		board_begin_process(&space.board, task->record);
	reach_follow(task->clone_line);
	task_begin_journal(task, !(task->clone_flags & CLONE_VM));
	/* As when the kernel runs out of memory for a new process. */
	if (!(task->clone_flags & CLONE_VM) && !engine_unshare(&task->engine)) {
		board_see(&space.board, SOFT_SAW_NO_ENGINE);
		KERNEL(__NR_kill, KERNEL(__NR_getpid), SIGKILL);
	}
	device_begin_thread(task, task->maker_record,
			    task->clone_flags & CLONE_VM ? SOFT_BY_CLONE : SOFT_BY_FORK);
	task->random_state = random_next(&task->random_state);
	syscall_return(cpu, 0);
	task_note_segments(task);
	if (task->clone_stack)
		cpu->gpr[SOFT_RSP] = task->clone_stack;
	if (task->clone_flags & CLONE_CLEAR_SIGHAND)
		signals_reset_handlers(task);
	if ((task->clone_flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		task->signals.alternate_stack = (stack_t){ NULL, SS_DISABLE, 0 };
	task->signals.held = 0;
	signals_start_thread(task);
}

/* A child that shares our memory needs an engine of its own, since both may run at once. */
static struct task *make_sibling(struct task *task, uint64_t flags)
{
	struct task *child = task_acquire(&task->process->limits);

	if (!child)
		return NULL;
	copy_bytes(&child->engine.cpu, &task->engine.cpu, sizeof(child->engine.cpu));
	copy_bytes(&child->signals, &task->signals, offsetof(struct signal_state, infos));
	child->random_state = task->random_state;
	zero_bytes(child->descriptors, sizeof(child->descriptors));
	child->process = task->process;
	child->is_vfork_child = flags & CLONE_VFORK;
	if (!(flags & CLONE_SIGHAND)) {
		spin_acquire(&task->process->actions.lock);
		copy_bytes(&child->own_process, task->process, sizeof(child->own_process));
		spin_release(&task->process->actions.lock);
		spin_release(&child->own_process.actions.lock);
		child->process = &child->own_process;
	}
	return child;
}

static int64_t spawn(struct task *task, uint64_t flags, uint64_t stack, int line)
{
	struct task *child = flags & CLONE_VM ? make_sibling(task, flags) : task;

	if (!child) {
		board_see(&space.board, SOFT_SAW_NO_ENGINE);
		return -ENOMEM;
	}

	uint32_t record = task_add_record(task, &child->engine.counters);
	child->next_record = record;
	child->maker_record = task->record;
	child->spawn_token = flags & CLONE_THREAD ? 0 : journal_note_spawn(&task->engine);
	child->clone_flags = flags;
	child->clone_stack = stack;
	child->clone_line = line;
	child->start = start_child;
	if (child == task)
		lock_for_fork(task);

	int64_t result = passage_clone(&task->engine.cpu, &child->engine);
	if (result > 0 && !(flags & CLONE_THREAD))
		board_note_child(&space.board, record, task->record, (int32_t)result);
	if (child == task)
		unlock_after_fork(task);
	task->start = NULL;
	random_next(&task->random_state);
	if (result < 0)
		board_cancel(&space.board, record);
	else
		board_see(&space.board,
			  flags & CLONE_THREAD ? SOFT_SAW_THREADS : SOFT_SAW_CHILDREN);
	/* A vfork child has exited or executed something by now. */
	if (child != task && (result < 0 || flags & CLONE_VFORK)) {
		journal_end_thread(&child->engine);
		child->thread_id = 0;
		handover_free(&child->exec);
		__atomic_store_n(task_release(child), false, __ATOMIC_RELEASE);
	}
	return result;
}

int64_t syscall_clone(struct task *task)
{
	uint64_t flags, stack;
	int64_t result = read_arguments(task, &flags, &stack);

	if (result || (result = signals_block_all(task)))
		return result;

	int line =
		(flags & (CLONE_NEWNET | CLONE_FILES)) == CLONE_NEWNET ? reach_open_line(task) : -1;
	result = spawn(task, flags, stack, line);
	kernel_close(line);
	signals_apply_mask(task);
	return result;
}

int64_t syscall_exit_thread(struct task *task)
{
	uint32_t left_to_parent;
	int64_t result = signals_block_all(task);

	if (result)
		return result;
	board_retire(&space.board, task->record);
	journal_end_thread(&task->engine);
	task->thread_id = 0;
	/* Other threads may still be using the actions that this task holds. */
	bool is_kept = task->is_vfork_child || task->process == &task->own_process;
	passage_exit(is_kept ? &left_to_parent : task_release(task),
		     task->engine.cpu.gpr[SOFT_RDI]);
}
