/* The program's view of its handlers, its mask and its alternate stack. */
#include "soft/hosts/linux/program/task.h"

/* Those that change what the kernel does before any handler runs. */
#define FLAGS_FOR_KERNEL (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)
#define KNOWN_FLAGS                                                                                \
	(FLAGS_FOR_KERNEL | SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND | SA_RESTORER |    \
	 SA_EXPOSE_TAGBITS)

struct signal_action signals_get_action(struct task *task, int number)
{
	struct signal_actions *actions = &task->process->actions;
	struct signal_action action;

	spin_acquire(&actions->lock);
	copy_bytes(&action, &actions->of[number], sizeof(action));
	if (!(actions->caught & SIGNAL_BIT(number)))
		signal_action_change(number, NULL, &action);
	spin_release(&actions->lock);
	return action;
}

int64_t signals_set_action(struct task *task, int number, const struct signal_action *action)
{
	struct signal_actions *actions = &task->process->actions;
	bool has_handler = action->handler > HANDLER_IGNORE;
	bool is_caught = has_handler ||
			 SIGNAL_BIT(number) & (action->handler == HANDLER_DEFAULT ? CORE_SIGNALS
										  : FAULT_SIGNALS);
	const struct signal_action catcher = {
		(uint64_t)signals_catch,
		SA_SIGINFO | SA_ONSTACK | SA_RESTORER |
			(has_handler ? action->flags & FLAGS_FOR_KERNEL : SA_RESTART),
		(uint64_t)passage_signal_return,
		UINT64_MAX,
	};

	spin_acquire(&actions->lock);
	int64_t result = signal_action_change(number, is_caught ? &catcher : action, NULL);
	if (!result) {
		actions->of[number] =
			(struct signal_action){ action->handler, action->flags & KNOWN_FLAGS,
						action->restorer,
						action->mask & ~UNBLOCKABLE_SIGNALS };
		actions->caught &= ~SIGNAL_BIT(number);
		actions->caught |= is_caught ? SIGNAL_BIT(number) : 0;
	}
	spin_release(&actions->lock);
	return result;
}

int64_t syscall_sigaction(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	int number = (int)gpr[SOFT_RDI];
	struct signal_action action;

	if (gpr[SOFT_R10] != MASK_BYTES || number < 1 || number > SIGNAL_COUNT)
		return -EINVAL;
	if (gpr[SOFT_RSI] && !user_read(&action, gpr[SOFT_RSI], sizeof(action)))
		return -EFAULT;

	struct signal_action old = signals_get_action(task, number);
	int64_t result = gpr[SOFT_RSI] ? signals_set_action(task, number, &action) : 0;

	if (!result && gpr[SOFT_RDX] && !user_write(gpr[SOFT_RDX], &old, sizeof(old)))
		return -EFAULT;
	return result;
}

static uint64_t kernel_mask(const struct task *task, uint64_t mask)
{
	return mask & (~FAULT_SIGNALS | task->signals.held);
}

void signals_apply_mask(struct task *task)
{
	task->signals.held &= task->signals.mask;
	signal_mask_change(SIG_SETMASK, kernel_mask(task, task->signals.mask));
}

int64_t signals_set_mask(struct task *task, uint64_t mask)
{
	uint64_t real = kernel_mask(task, mask);
	int64_t result = TASK_SYSCALL(task, __NR_rt_sigprocmask, SIG_SETMASK, (uint64_t)&real, 0,
				      MASK_BYTES);

	if (!result) {
		task->signals.mask = mask & ~UNBLOCKABLE_SIGNALS;
		task->signals.held &= mask;
	}
	return result;
}

int64_t signals_block_all(struct task *task)
{
	static const uint64_t all = UINT64_MAX;

	return TASK_SYSCALL(task, __NR_rt_sigprocmask, SIG_SETMASK, (uint64_t)&all, 0, MASK_BYTES);
}

int64_t syscall_sigprocmask(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	uint64_t old = task->signals.mask;
	uint64_t given = 0;
	int64_t result = 0;

	if (gpr[SOFT_R10] != MASK_BYTES)
		return -EINVAL;
	if (gpr[SOFT_RSI]) {
		int how = (int)gpr[SOFT_RDI];

		if (!user_read(&given, gpr[SOFT_RSI], sizeof(given)))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		result = signals_set_mask(task, how == SIG_BLOCK     ? old | given
						: how == SIG_UNBLOCK ? old & ~given
								     : given);
	}
	if (!result && gpr[SOFT_RDX] && !user_write(gpr[SOFT_RDX], &old, sizeof(old)))
		return -EFAULT;
	return result;
}

static stack_t get_alternate_stack(const struct task *task)
{
	const stack_t *stack = &task->signals.alternate_stack;
	uint32_t flags = (uint32_t)stack->ss_flags & SS_AUTODISARM;

	if (!stack->ss_size)
		flags |= SS_DISABLE;
	else if (signal_stack_has(&task->signals.alternate_stack, task->engine.cpu.gpr[SOFT_RSP]))
		flags |= SS_ONSTACK;
	return (stack_t){ stack->ss_sp, (int)flags, stack->ss_size };
}

int64_t signals_set_alternate_stack(struct task *task, const stack_t *stack)
{
	uint32_t mode = (uint32_t)stack->ss_flags & ~SS_AUTODISARM;

	if (signal_stack_has(&task->signals.alternate_stack, task->engine.cpu.gpr[SOFT_RSP]))
		return -EPERM;
	if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
		return -EINVAL;
	if (mode != SS_DISABLE && stack->ss_size < MINSIGSTKSZ)
		return -ENOMEM;
	task->signals.alternate_stack =
		(stack_t){ mode == SS_DISABLE ? NULL : stack->ss_sp, stack->ss_flags,
			   mode == SS_DISABLE ? 0 : stack->ss_size };
	return 0;
}

int64_t syscall_sigaltstack(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	stack_t old = get_alternate_stack(task);
	stack_t given;

	if (gpr[SOFT_RDI] && !user_read(&given, gpr[SOFT_RDI], sizeof(given)))
		return -EFAULT;

	int64_t result = gpr[SOFT_RDI] ? signals_set_alternate_stack(task, &given) : 0;
	if (!result && gpr[SOFT_RSI] && !user_write(gpr[SOFT_RSI], &old, sizeof(old)))
		return -EFAULT;
	return result;
}

void signals_reset_handlers(struct task *task)
{
	task->process->actions.caught = 0;
	for (uint64_t left = CORE_SIGNALS; left; left &= left - 1) {
		int number = __builtin_ctzll(left) + 1;
		struct signal_action action = signals_get_action(task, number);

		signals_set_action(task, number, &action);
	}
}

void signals_start_process(struct task *task)
{
	task->signals.mask = signal_mask_change(SIG_SETMASK, UINT64_MAX);
	KERNEL(__NR_rt_sigpending, &task->signals.held, MASK_BYTES);
	signals_reset_handlers(task);
}

void signals_start_thread(struct task *task)
{
	const stack_t stack = { task->signal_stack, 0, sizeof(task->signal_stack) };

	task->signals.pending = 0;
	task->signals.fault = 0;
	task->signals.has_waiting_mask = false;
	KERNEL(__NR_sigaltstack, &stack, 0);
	__atomic_store_n(&task->thread_id, host_thread_id(), __ATOMIC_RELEASE);
	signals_apply_mask(task);
}

void signals_lend_ignored(struct task *task, bool is_lent)
{
	for (uint64_t left = FAULT_SIGNALS; left; left &= left - 1) {
		int number = __builtin_ctzll(left) + 1;
		struct signal_action action = signals_get_action(task, number);

		if (action.handler == HANDLER_IGNORE && is_lent)
			signal_action_change(number, &action, NULL);
		else if (action.handler == HANDLER_IGNORE)
			signals_set_action(task, number, &action);
	}

	uint64_t blocked_faults = task->signals.mask & FAULT_SIGNALS & ~task->signals.held;
	if (blocked_faults)
		signal_mask_change(is_lent ? SIG_BLOCK : SIG_UNBLOCK, blocked_faults);
}

void signals_give_back(struct task *task)
{
	const struct signal_actions *actions = &task->process->actions;
	stack_t stack = get_alternate_stack(task);

	task->thread_id = 0;
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		if (actions->caught & SIGNAL_BIT(number))
			signal_action_change(number, &actions->of[number], NULL);
	KERNEL(__NR_sigaltstack, &stack, 0);
	task->signals.held = FAULT_SIGNALS;
	signals_apply_mask(task);
}
