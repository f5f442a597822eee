/* The one handler that the kernel knows. It runs on the engine's stack, with signals blocked. */
#include "soft/engine/interrupt.h"
#include "soft/hosts/linux/program/task.h"

#define VECTOR_DEBUG 1u
#define VECTOR_BREAKPOINT 3u
#define VECTOR_OVERFLOW 4u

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
	copy_bytes(&task->signals.at_fault, registers, sizeof(*registers));
	signal_info_move(&task->signals.infos[number], registers->rip, task->engine.cpu.rip);
	context_redispatch(&task->engine, registers);
}

static bool is_trap(const struct sigcontext *context)
{
	return context->trapno == VECTOR_DEBUG || context->trapno == VECTOR_BREAKPOINT ||
	       context->trapno == VECTOR_OVERFLOW;
}

static void count_stepped(struct engine *engine, const struct shape *shape,
			  const struct soft_cpu *after)
{
	const struct soft_cpu *before = &engine->cpu;

	/* A repeated instruction traps after each element. */
	if (shape->kind == SHAPE_REP)
		OBSERVE(engine, take_elements, shape, 0,
			shape_elements(shape, before->gpr[SOFT_RCX], after->gpr[SOFT_RCX]));
	journal_note_instruction(engine, shape, after->rip, after->gpr[SOFT_RSP]);
	if (shape->kind != SHAPE_REP || after->rip != before->rip)
		OBSERVE(engine, retire,
			weights_of_instruction(shape, after->rip != before->rip + shape->length),
			1);
	if (shape->kind == SHAPE_UNKNOWN)
		task_record((struct task *)engine)->ran_unknown = true;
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
		context_redispatch(&task->engine, registers);
}

static void catch_fault(struct task *task, int number, const siginfo_t *info,
			struct ucontext *context)
{
	struct sigcontext *registers = &context->uc_mcontext;

	/* Code that is mapped but unreadable, as past a file's end, is left to fault itself. */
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
		if (context_recover(&task->engine, registers, is_trap(registers)))
			note_fault(task, number, info, context);
	} else {
		/* The engine used memory of the program's that has gone, such as a signal frame. */
		crash_process(task, number, false);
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
	context_hasten(&task->engine, &context->uc_mcontext);
}
