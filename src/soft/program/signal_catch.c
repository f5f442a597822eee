/* The one handler that the kernel knows. It runs on the engine's stack, with every signal blocked.
 */
#include "interrupt.h"
#include "sim.h"
#include "task.h"

#define VECTOR_DEBUG 1u
#define VECTOR_BREAKPOINT 3u
#define VECTOR_OVERFLOW 4u
#define RFLAGS_RF 0x10000u
#define TAIL_BYTES 13u

#define AT(field) (offsetof(struct sigcontext, field) / sizeof(uint64_t))
static const uint8_t context_slots[SOFT_REGISTERS] = {
	AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp), AT(rsi), AT(rdi),
	AT(r8),	 AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

void context_to_cpu(struct soft_cpu *cpu, const struct sigcontext *context)
{
	for (uint32_t i = 0; i < SOFT_REGISTERS; i++)
		cpu->gpr[i] = load64((const uint64_t *)context + context_slots[i]);
	cpu->rflags = context->eflags & ~RFLAGS_RF;
	cpu->rip = context->rip;
}

void context_from_cpu(struct sigcontext *context, const struct soft_cpu *cpu)
{
	for (uint32_t i = 0; i < SOFT_REGISTERS; i++)
		__builtin_memcpy((uint64_t *)context + context_slots[i], &cpu->gpr[i],
				 sizeof(uint64_t));
	context->eflags = cpu->rflags;
	context->rip = cpu->rip;
}

static void redispatch(struct task *task, struct sigcontext *context)
{
	context->rip = (uint64_t)gate_redispatch;
	context->rbx = (uint64_t)&task->engine;
	context->eflags = RFLAGS_DEFAULT;
}

static void note(struct task *task, int number, const siginfo_t *info, struct ucontext *context)
{
	copy_bytes(&task->signals.infos[number], info, sizeof(*info));
	copy_bytes(&task->signals.vector_format, &context->uc_mcontext.fpstate->sw_reserved,
		   sizeof(task->signals.vector_format));
	if (saved_features(&task->signals.vector_format) & PKRU_STATE)
		__asm__ volatile("rdpkru"
				 : "=a"(task->signals.handler_key_rights)
				 : "c"(0)
				 : "edx");
	task->signals.pending |= SIGNAL_BIT(number);
	task->engine.attention = true;
	/* The rest of the current trace may still fault. */
	context->uc_sigmask = ~FAULT_SIGNALS | task->signals.held;
}

/* `cpu` already has the program's state. */
static void note_fault(struct task *task, int number, const siginfo_t *info,
		       struct ucontext *context)
{
	struct sigcontext *registers = &context->uc_mcontext;

	note(task, number, info, context);
	task->signals.fault = number;
	task->signals.details =
		(struct fault_details){ registers->err, registers->trapno, registers->cr2 };
	if (number != SIGSEGV && number != SIGBUS && (uint64_t)info->si_addr == registers->rip)
		task->signals.infos[number].si_addr = pointer_to(task->engine.cpu.rip);
	redispatch(task, registers);
}

static bool is_trap(const struct sigcontext *context)
{
	return context->trapno == VECTOR_DEBUG || context->trapno == VECTOR_BREAKPOINT ||
	       context->trapno == VECTOR_OVERFLOW;
}

static void catch_in_cache(struct task *task, int number, const siginfo_t *info,
			   struct ucontext *context)
{
	struct soft_cpu cpu;

	context_to_cpu(&cpu, &context->uc_mcontext);

	uint64_t resume = interrupt_recover(&task->engine, &cpu, is_trap(&context->uc_mcontext));
	if (resume) {
		context->uc_mcontext.rip = resume;
		return;
	}
	copy_bytes(&task->engine.cpu, &cpu, sizeof(cpu));
	note_fault(task, number, info, context);
}

static void count_stepped(struct engine *engine, const struct shape *shape,
			  const struct soft_cpu *after)
{
	const struct soft_cpu *before = &engine->cpu;

	/* A repeated instruction traps after each element. */
	if (shape->kind == SHAPE_REP) {
		uint64_t elements = before->gpr[SOFT_RCX] - after->gpr[SOFT_RCX];

		counters_add_elements(&engine->counters, shape, elements);
		journal_note_elements(engine, shape, 0, elements);
	}
	journal_note_instruction(engine, shape, after->rip, after->gpr[SOFT_RSP]);
	if (shape->kind != SHAPE_REP || after->rip != before->rip)
		counters_add(
			&engine->counters,
			weights_of_instruction(shape, after->rip != before->rip + shape->length),
			1);
	if (shape->kind == SHAPE_UNKNOWN)
		board_see(&space.board, SOFT_SAW_UNKNOWN_INSTRUCTION);
}

/* The instruction that ran natively has retired, or faulted. */
static void catch_after_step(struct task *task, int number, const siginfo_t *info,
			     struct ucontext *context)
{
	struct sigcontext *registers = &context->uc_mcontext;
	const struct shape *shape = task->stepped_shape;
	uint64_t own_trap_flag = task->engine.cpu.rflags & RFLAGS_TF;
	bool has_retired = is_trap(registers);
	bool loads_flags = shape->kind == SHAPE_POPF ||
			   (shape->kind == SHAPE_FAR && shape->opcode == OPCODE_IRET);
	struct soft_cpu after;

	task->stepped_shape = NULL;
	if (!has_retired || !loads_flags)
		registers->eflags = (registers->eflags & ~(uint64_t)RFLAGS_TF) | own_trap_flag;
	if (registers->cs != USER_CODE_SEGMENT) {
		task_give_up(task, SOFT_FAR_BRANCH);
		context->uc_sigmask = task->signals.mask;
		return;
	}
	context_to_cpu(&after, registers);
	if (has_retired)
		count_stepped(&task->engine, shape, &after);
	copy_bytes(&task->engine.cpu, &after, sizeof(after));
	if (own_trap_flag || registers->trapno != VECTOR_DEBUG)
		note_fault(task, number, info, context);
	else
		redispatch(task, registers);
}

static void catch_fault(struct task *task, int number, const siginfo_t *info,
			struct ucontext *context)
{
	struct sigcontext *registers = &context->uc_mcontext;

	/* Code that is mapped but cannot be read, as past the end of a file, is left to fault
	 * itself. */
	if (task->is_translating) {
		task->is_translating = false;
		task->must_flush = true;
		spin_release(&task->lock);
		task->stepped_shape = &unknown_shape;
		registers->rip = (uint64_t)passage_step;
	}
	if (registers->rip == (uint64_t)passage_step) {
		context_from_cpu(registers, &task->engine.cpu);
		registers->eflags |= RFLAGS_TF;
	} else if (task->stepped_shape) {
		catch_after_step(task, number, info, context);
	} else if (interrupt_is_in_cache(&task->engine, registers->rip)) {
		catch_in_cache(task, number, info, context);
	} else {
		/* The engine used memory of the program's that has gone, such as a signal frame. */
		signals_die(task, number);
	}
}

static bool is_between(uint64_t address, const void *start, const void *end)
{
	return address >= (uint64_t)start && address < (uint64_t)end;
}

/* Wherever else the thread is, it is on its way to a gate that looks at `attention`. */
static void hasten(struct task *task, struct sigcontext *context)
{
	struct engine *engine = &task->engine;

	if (interrupt_is_in_cache(engine, context->rip)) {
		context->rip = interrupt_at(engine, context->rip);
	} else if (sim_stack_top(engine) - context->rsp - 1 < PAGE_BYTES) {
		/* In a simulator's helper, which will return to the middle of a link. */
		interrupt_at(engine, load64(pointer_to(sim_stack_top(engine) - sizeof(uint64_t))));
	} else if (is_between(context->rip, gate_resume, gate_resume_end) ||
		   context->rip - engine->tail < TAIL_BYTES) {
		redispatch(task, context);
	} else if (is_between(context->rip, gate_syscall_check, gate_syscall_instruction + 1)) {
		context->rax = (uint64_t)(context->rcx ? SYSCALL_TO_RESTART : SYSCALL_NOT_STARTED);
		context->rip = (uint64_t)gate_syscall_done;
	}
}

void signals_catch(int number, siginfo_t *info, struct ucontext *context)
{
	struct task *task = (struct task *)((char *)context->uc_stack.ss_sp -
					    offsetof(struct task, signal_stack));

	/* The kernel clears DF for a handler, but not AC. */
	__builtin_ia32_writeeflags_u64(RFLAGS_DEFAULT);
	if (SIGNAL_BIT(number) & FAULT_SIGNALS && info->si_code > 0) {
		catch_fault(task, number, info, context);
		return;
	}
	note(task, number, info, context);
	hasten(task, &context->uc_mcontext);
}
