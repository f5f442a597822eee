/* Enters and leaves the program's handlers, with the frame that the kernel would have built. */
#include "soft/hosts/linux/program/task.h"

/* The arithmetic flags, TF, DF and AC. */
#define RFLAGS_RESTORED UINT64_C(0x40dd5)

/* False if the stack has no room for the frame. */
static bool enter_handler(struct task *task, int number, const struct signal_action *action)
{
	struct signal_state *signals = &task->signals;
	stack_t *alternate = &signals->alternate_stack;
	struct soft_cpu *cpu = &task->engine.cpu;
	struct signal_frame *frame =
		action->flags & SA_RESTORER
			? signal_frame_push(cpu, alternate, action->flags & SA_ONSTACK,
					    &signals->vector_format)
			: NULL;

	if (!frame)
		return false;

	const struct journal_signal noted = { cpu->rip, (uint64_t)frame, action->handler,
					      cpu->gpr[SOFT_RSP], (uint64_t)number };

	signal_frame_fill(frame, &signals->infos[number], &signals->at_fault, signals->mask,
			  alternate);
	if (!frame->context.uc_stack.ss_size)
		frame->context.uc_stack.ss_flags = SS_DISABLE;
	frame->return_address = action->restorer;
	journal_note(&task->engine, JOURNAL_SIGNAL, &noted, sizeof(noted));
	/* After the frame is written, since these rights may shut the engine out of that stack. */
	if (saved_features(&signals->vector_format) & PKRU_STATE)
		__asm__ volatile("wrpkru"
				 :
				 : "a"(signals->handler_key_rights), "c"(0), "d"(0)
				 : "memory");
	signal_frame_enter(cpu, frame, number, action->handler);
	return true;
}

/* As the kernel does when it cannot write a frame. */
static void raise_bad_frame(struct task *task, int number)
{
	if (number == SIGSEGV)
		crash_process(task, SIGSEGV, false);
	zero_bytes(&task->signals.infos[SIGSEGV], sizeof(siginfo_t));
	task->signals.infos[SIGSEGV].si_signo = task->signals.fault = SIGSEGV;
	task->signals.infos[SIGSEGV].si_code = SI_KERNEL;
	task->signals.at_fault.trapno = 0;
	task->signals.pending |= SIGNAL_BIT(SIGSEGV);
}

/* A trap is past its instruction, and a frame with no room was no instruction's fault. */
static bool will_recur(const struct signal_state *signals, int number)
{
	return number != SIGTRAP && (signals->infos[number].si_code != SI_KERNEL ||
				     signals->at_fault.trapno == VECTOR_GENERAL_PROTECTION);
}

static void deliver(struct task *task, int number, bool is_fault)
{
	struct signal_state *signals = &task->signals;
	struct signal_action action = signals_get_action(task, number);
	uint64_t mask = signals->has_waiting_mask ? signals->waiting_mask : signals->mask;
	uint64_t bit = SIGNAL_BIT(number);
	bool can_handle = action.handler > HANDLER_IGNORE && !(mask & bit);

	if (!can_handle && is_fault)
		crash_process(task, number, will_recur(signals, number));
	if (bit & CORE_SIGNALS & ~mask && action.handler == HANDLER_DEFAULT) {
		/* The first process of a PID namespace ignores what it has no handler for. */
		if (KERNEL(__NR_getpid) != 1)
			crash_process(task, number, false);
		return;
	}
	if (!can_handle) {
		/* The program blocked it, or dropped its handler, since it was caught. */
		signals->held |= bit & mask;
		if (mask & bit || action.handler == HANDLER_DEFAULT)
			signal_send(number, &signals->infos[number]);
		return;
	}
	if (!enter_handler(task, number, &action)) {
		raise_bad_frame(task, number);
		return;
	}
	if (!is_fault)
		board_see(&space.board, SOFT_SAW_SIGNALS);
	signals->mask = mask | action.mask | (action.flags & SA_NODEFER ? 0 : bit);
	signals->has_waiting_mask = false;
	if (action.flags & SA_RESETHAND) {
		action.handler = HANDLER_DEFAULT;
		signals_set_action(task, number, &action);
	}
}

void signals_deliver(struct task *task)
{
	struct signal_state *signals = &task->signals;

	/* All others are blocked already. */
	signal_mask_change(SIG_BLOCK, FAULT_SIGNALS);
	if (__atomic_load_n(&task->process->is_crashing, __ATOMIC_SEQ_CST))
		crash_await(task);
	while (signals->pending) {
		int fault = signals->fault;
		int number = fault ? fault : __builtin_ctzll(signals->pending) + 1;

		signals->fault = 0;
		signals->pending &= ~SIGNAL_BIT(number);
		deliver(task, number, fault);
	}
	signals->has_waiting_mask = false;
	signals_apply_mask(task);
}

static bool restore_vectors(const struct task *task, const struct _fpstate_64 *area)
{
	const struct _fpx_sw_bytes *own = &task->signals.vector_format;
	uint64_t features = saved_features(own);

	if (!area) {
		signals_clear_vectors(features);
		return true;
	}
	if (!user_can_read((uint64_t)area, LEGACY_VECTOR_BYTES))
		return false;

	/* It may be smaller than the latest, since frames grow when a thread first uses AMX. */
	uint64_t held = features & saved_features(&area->sw_reserved);
	if (held && !user_can_read((uint64_t)area, area->sw_reserved.xstate_size))
		return false;
	if (held != features)
		signals_clear_vectors(features);
	signal_load_vectors(area, held);
	return true;
}

int64_t syscall_sigreturn(struct task *task)
{
	struct soft_cpu *cpu = &task->engine.cpu;
	const struct ucontext *context = pointer_to(cpu->gpr[SOFT_RSP]);
	uint64_t fixed_flags = cpu->rflags & ~RFLAGS_RESTORED;

	if (!user_can_read(cpu->gpr[SOFT_RSP], sizeof(*context)))
		crash_process(task, SIGSEGV, false);

	int64_t result = signals_set_mask(task, context->uc_sigmask);
	if (result)
		return result;
	if (!restore_vectors(task, context->uc_mcontext.fpstate))
		crash_process(task, SIGSEGV, false);
	signals_set_alternate_stack(task, &context->uc_stack);

	const struct journal_signal noted = { cpu->rip - SYSCALL_BYTES, cpu->gpr[SOFT_RSP],
					      context->uc_mcontext.rip, context->uc_mcontext.rsp,
					      0 };
	journal_note(&task->engine, JOURNAL_SIGNAL_RETURN, &noted, sizeof(noted));
	context_to_cpu(cpu, &context->uc_mcontext);
	cpu->rflags = fixed_flags | (cpu->rflags & RFLAGS_RESTORED);
	return 0;
}
