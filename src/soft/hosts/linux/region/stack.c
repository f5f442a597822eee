/*
 * Regions in a handler that runs on the alternate signal stack.
 *
 * The kernel tells from RSP whether that stack is in use. A signal that found the thread on the
 * engine's stack would start at the top again, over the handler's frames. So the kernel is left
 * with no alternate stack while the engine has such a thread.
 */
#include "region.h"

uint64_t region_stack_entries = 1;

void region_stack_ask(struct hidden_stack *hidden)
{
	uint64_t entries = __atomic_load_n(&region_stack_entries, __ATOMIC_RELAXED);
	stack_t stack = { NULL, 0, 0 };

	KERNEL(__NR_sigaltstack, 0, &stack);
	hidden->is_to_hide = stack.ss_flags & SS_ONSTACK;
	if (hidden->is_to_hide)
		hidden->mask = signal_mask_change(SIG_SETMASK, UINT64_MAX);
	else
		hidden->seen_entries = entries;
}

void region_stack_read(struct hidden_stack *hidden, struct ucontext *context)
{
	hidden->is_to_hide = signal_stack_has(&context->uc_stack, context->uc_mcontext.rsp);
	if (!hidden->is_to_hide)
		return;
	hidden->mask = context->uc_sigmask;
	context->uc_sigmask = UINT64_MAX;
}

void region_stack_hide(struct hidden_stack *hidden)
{
	static const stack_t none = { NULL, SS_DISABLE, 0 };

	hidden->is_to_hide = false;
	KERNEL(__NR_sigaltstack, &none, &hidden->stack);
	signal_mask_change(SIG_SETMASK, hidden->mask);
}

void region_stack_show(struct hidden_stack *hidden)
{
	KERNEL(__NR_sigaltstack, &hidden->stack, 0);
	hidden->stack.ss_size = 0;
}

int64_t region_stack_run_syscall(struct hidden_stack *hidden, struct engine *engine)
{
	bool is_still_on_it = signal_stack_has(&hidden->stack, engine->cpu.gpr[SOFT_RSP]);

	if (!hidden->stack.ss_size)
		return gate_syscall(engine);
	hidden->mask = signal_mask_change(SIG_SETMASK, UINT64_MAX);
	region_stack_show(hidden);

	int64_t result = gate_syscall(engine);
	if (is_still_on_it)
		region_stack_hide(hidden);
	else
		signal_mask_change(SIG_SETMASK, hidden->mask);
	return result;
}
