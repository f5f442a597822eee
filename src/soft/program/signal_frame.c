/* Enters and leaves the program's handlers, with the frame that the kernel would have built. */
#include "task.h"
#include "user_memory.h"

#define RED_ZONE_BYTES 128u
#define LEGACY_VECTOR_BYTES 512u
#define XSAVE_HEADER_BYTES 64u
#define USER_STACK_SEGMENT 0x2bu
#define DEFAULT_X87_CONTROL 0x37fu
#define DEFAULT_MXCSR 0x1f80u
/* The arithmetic flags, TF, DF and AC. */
#define RFLAGS_RESTORED UINT64_C(0x40dd5)

struct frame {
	uint64_t return_address;
	struct ucontext context;
	siginfo_t info;
};

static void load_vectors(const void *area, uint64_t features)
{
	if (features)
		__asm__ volatile("xrstor64 (%0)"
				 :
				 : "r"(area), "a"((uint32_t)features),
				   "d"((uint32_t)(features >> 32))
				 : "memory");
	else
		__asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
}

void signals_clear_vectors(uint64_t features)
{
	/* Some processors read the whole area, though its header says that nothing is there. */
	static const _Alignas(64) struct {
		struct _fpstate_64 legacy;
		uint8_t rest[3 * PAGE_BYTES];
	} initial = { .legacy = { .cwd = DEFAULT_X87_CONTROL, .mxcsr = DEFAULT_MXCSR } };

	load_vectors(&initial, features & ~PKRU_STATE);
}

/* The engine has not touched these registers, so they are still the program's. */
static void save_vectors(struct _fpstate_64 *area, const struct _fpx_sw_bytes *format)
{
	uint64_t features = saved_features(format);

	if (features) {
		const uint32_t end_mark = FP_XSTATE_MAGIC2;

		zero_bytes((char *)area + LEGACY_VECTOR_BYTES, XSAVE_HEADER_BYTES);
		__asm__ volatile("xsave64 (%0)"
				 :
				 : "r"(area), "a"((uint32_t)features),
				   "d"((uint32_t)(features >> 32))
				 : "memory");
		copy_bytes((char *)area + format->xstate_size, &end_mark, sizeof(end_mark));
		/* As the kernel does, so that a handler's changes to the legacy part take effect.
		 */
		*(uint64_t *)((char *)area + LEGACY_VECTOR_BYTES) |= 3;
	} else {
		__asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
	}
	copy_bytes(&area->sw_reserved, format, sizeof(*format));
	signals_clear_vectors(features);
}

static void fill_frame(struct frame *frame, struct task *task, int number, uint64_t vectors)
{
	const struct signal_state *signals = &task->signals;
	struct sigcontext *registers = &frame->context.uc_mcontext;

	zero_bytes(frame, sizeof(*frame));
	frame->context.uc_flags = UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS |
				  (saved_features(&signals->vector_format) ? UC_FP_XSTATE : 0);
	copy_bytes(&frame->context.uc_stack, &signals->alternate_stack, sizeof(stack_t));
	if (!signals->alternate_stack.ss_size)
		frame->context.uc_stack.ss_flags = SS_DISABLE;
	frame->context.uc_sigmask = registers->oldmask = signals->mask;
	context_from_cpu(registers, &task->engine.cpu);
	registers->cs = USER_CODE_SEGMENT;
	registers->ss = USER_STACK_SEGMENT;
	registers->err = signals->details.error_code;
	registers->trapno = signals->details.vector;
	registers->cr2 = signals->details.address;
	registers->fpstate = pointer_to(vectors);
	copy_bytes(&frame->info, &signals->infos[number], sizeof(frame->info));
	if (number == SIGSYS && frame->info.si_call_addr == gate_syscall_done)
		frame->info.si_call_addr = pointer_to(task->engine.cpu.rip);
}

/* False if the stack has no room for the frame. */
static bool enter_handler(struct task *task, int number, const struct signal_action *action)
{
	struct signal_state *signals = &task->signals;
	stack_t *alternate = &signals->alternate_stack;
	struct soft_cpu *cpu = &task->engine.cpu;
	uint64_t top = cpu->gpr[SOFT_RSP] - RED_ZONE_BYTES;
	bool is_alternate = signals_is_on_alternate_stack(task, cpu->gpr[SOFT_RSP]);
	struct journal_signal noted = { cpu->rip, 0, action->handler, 0, (uint64_t)number };

	if (action->flags & SA_ONSTACK && alternate->ss_size &&
	    !signals_is_on_alternate_stack(task, top)) {
		top = (uint64_t)alternate->ss_sp + alternate->ss_size;
		is_alternate = true;
		noted.alternate_stack = (uint64_t)alternate->ss_sp;
	}

	uint32_t vector_bytes = saved_features(&signals->vector_format)
					? signals->vector_format.extended_size
					: LEGACY_VECTOR_BYTES;
	uint64_t vectors = (top - vector_bytes) & ~UINT64_C(63);
	uint64_t address = ((vectors - sizeof(struct frame)) & ~UINT64_C(15)) - 8;
	struct frame *frame = pointer_to(address);

	if (!(action->flags & SA_RESTORER) ||
	    (is_alternate && address <= (uint64_t)alternate->ss_sp) ||
	    !user_can_write(address, top - address))
		return false;
	save_vectors(pointer_to(vectors), &signals->vector_format);
	fill_frame(frame, task, number, vectors);
	frame->return_address = action->restorer;
	noted.stack = address;
	journal_note(&task->engine, JOURNAL_SIGNAL, &noted, sizeof(noted));
	if ((uint32_t)alternate->ss_flags & SS_AUTODISARM)
		*alternate = (stack_t){ NULL, SS_DISABLE, 0 };
	/* After the frame is written, since these rights may shut the engine out of that stack. */
	if (saved_features(&signals->vector_format) & PKRU_STATE)
		__asm__ volatile("wrpkru"
				 :
				 : "a"(signals->handler_key_rights), "c"(0), "d"(0)
				 : "memory");
	cpu->gpr[SOFT_RDI] = (uint64_t)number;
	cpu->gpr[SOFT_RSI] = (uint64_t)&frame->info;
	cpu->gpr[SOFT_RDX] = (uint64_t)&frame->context;
	cpu->gpr[SOFT_RAX] = 0;
	cpu->gpr[SOFT_RSP] = address;
	cpu->rip = action->handler;
	cpu->rflags &= ~(uint64_t)(RFLAGS_DF | RFLAGS_TF);
	return true;
}

static void send_again(const struct task *task, int number)
{
	KERNEL(__NR_rt_tgsigqueueinfo, KERNEL(__NR_getpid), KERNEL(__NR_gettid), number,
	       &task->signals.infos[number]);
}

void signals_die(struct task *task, int number)
{
	static const struct signal_action fatal = { HANDLER_DEFAULT, 0, 0, 0 };
	const struct journal_signal noted = { task->engine.cpu.rip, 0, 0, 0, (uint64_t)number };
	uint64_t bit = SIGNAL_BIT(number);

	journal_note(&task->engine, JOURNAL_FATAL_SIGNAL, &noted, sizeof(noted));
	KERNEL(__NR_rt_sigaction, number, &fatal, 0, sizeof(bit));
	KERNEL(__NR_rt_sigprocmask, SIG_UNBLOCK, &bit, 0, sizeof(bit));
	task->signals.infos[number].si_signo = number;
	send_again(task, number);
	/* The first process of a PID namespace cannot kill itself by a signal that it sends. */
	for (;;)
		KERNEL(__NR_exit_group, 128 + number);
}

/* As the kernel does when it cannot write a frame. */
static void raise_bad_frame(struct task *task, int number)
{
	if (number == SIGSEGV)
		signals_die(task, SIGSEGV);
	zero_bytes(&task->signals.infos[SIGSEGV], sizeof(siginfo_t));
	task->signals.infos[SIGSEGV].si_signo = task->signals.fault = SIGSEGV;
	task->signals.infos[SIGSEGV].si_code = SI_KERNEL;
	task->signals.pending |= SIGNAL_BIT(SIGSEGV);
}

static void deliver(struct task *task, int number, bool is_fault)
{
	struct signal_state *signals = &task->signals;
	struct signal_action action = signals_get_action(task, number);
	uint64_t mask = signals->has_waiting_mask ? signals->waiting_mask : signals->mask;
	uint64_t bit = SIGNAL_BIT(number);
	bool can_handle = action.handler > HANDLER_IGNORE && !(mask & bit);

	if (!can_handle &&
	    (is_fault || (bit & FAULT_SIGNALS & ~mask && action.handler == HANDLER_DEFAULT)))
		signals_die(task, number);
	if (!can_handle) {
		/* The program blocked it, or dropped its handler, since it was caught. */
		signals->held |= bit & mask;
		if (mask & bit || action.handler == HANDLER_DEFAULT)
			send_again(task, number);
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
	static const uint64_t faults = FAULT_SIGNALS;
	struct signal_state *signals = &task->signals;

	/* All others are blocked already. */
	KERNEL(__NR_rt_sigprocmask, SIG_BLOCK, &faults, 0, sizeof(faults));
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
	load_vectors(area, held);
	return true;
}

int64_t syscall_sigreturn(struct task *task)
{
	struct soft_cpu *cpu = &task->engine.cpu;
	const struct ucontext *context = pointer_to(cpu->gpr[SOFT_RSP]);
	uint64_t fixed_flags = cpu->rflags & ~RFLAGS_RESTORED;

	if (!user_can_read(cpu->gpr[SOFT_RSP], sizeof(*context)))
		signals_die(task, SIGSEGV);

	int64_t result = signals_set_mask(task, context->uc_sigmask);
	if (result)
		return result;
	if (!restore_vectors(task, context->uc_mcontext.fpstate))
		signals_die(task, SIGSEGV);
	signals_set_alternate_stack(task, &context->uc_stack);

	const struct journal_signal noted = { cpu->rip - SYSCALL_BYTES, cpu->gpr[SOFT_RSP],
					      context->uc_mcontext.rip, 0, 0 };
	journal_note(&task->engine, JOURNAL_SIGNAL_RETURN, &noted, sizeof(noted));
	context_to_cpu(cpu, &context->uc_mcontext);
	cpu->rflags = fixed_flags | (cpu->rflags & RFLAGS_RESTORED);
	return 0;
}
