#include "signal_context.h"

#include "soft/engine/interrupt.h"
#include "syscall.h"
#include "user_memory.h"

#define RED_ZONE_BYTES 128u
#define XSAVE_HEADER_BYTES 64u
#define DEFAULT_X87_CONTROL 0x37fu
#define DEFAULT_MXCSR 0x1f80u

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

void context_redispatch(const struct engine *engine, struct sigcontext *context)
{
	context->rip = (uint64_t)gate_redispatch;
	context->rbx = (uint64_t)engine;
	context->eflags = RFLAGS_DEFAULT;
}

bool context_recover(struct engine *engine, struct sigcontext *context, bool is_trap)
{
	struct soft_cpu cpu;

	context_to_cpu(&cpu, context);

	uint64_t resume = interrupt_recover(engine, &cpu, is_trap);
	if (resume)
		context->rip = resume;
	else
		copy_bytes(&engine->cpu, &cpu, sizeof(cpu));
	return !resume;
}

void context_hasten(struct engine *engine, struct sigcontext *context)
{
	uint64_t rip = context->rip;

	if (is_between(rip, gate_syscall_check, gate_syscall_instruction + 1)) {
		context->rax = (uint64_t)(context->rcx ? SYSCALL_TO_RESTART : SYSCALL_NOT_STARTED);
		context->rip = (uint64_t)gate_syscall_done;
	} else if (interrupt_hasten(engine, &rip, context->rsp)) {
		context_redispatch(engine, context);
	} else {
		context->rip = rip;
	}
}

void signal_info_move(siginfo_t *info, uint64_t from, uint64_t to)
{
	int number = info->si_signo;

	/* SIGSYS has its si_call_addr in the same place. */
	if ((number == SIGILL || number == SIGFPE || number == SIGTRAP || number == SIGSYS) &&
	    (uint64_t)info->si_addr == from)
		info->si_addr = pointer_to(to);
}

void signal_load_vectors(const void *area, uint64_t features)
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

	signal_load_vectors(&initial, features & ~PKRU_STATE);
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
		/* As the kernel does, so that a handler can change the legacy part. */
		*(uint64_t *)((char *)area + LEGACY_VECTOR_BYTES) |= 3;
	} else {
		__asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
	}
	copy_bytes(&area->sw_reserved, format, sizeof(*format));
	signals_clear_vectors(features);
}

struct signal_frame *signal_frame_push(const struct soft_cpu *cpu, const stack_t *alternate,
				       bool wants_alternate, const struct _fpx_sw_bytes *format)
{
	uint64_t top = cpu->gpr[SOFT_RSP] - RED_ZONE_BYTES;
	bool is_alternate = signal_stack_has(alternate, cpu->gpr[SOFT_RSP]);

	if (wants_alternate && alternate->ss_size && !signal_stack_has(alternate, top)) {
		top = (uint64_t)alternate->ss_sp + alternate->ss_size;
		is_alternate = true;
	}

	uint32_t vector_bytes =
		saved_features(format) ? format->extended_size : LEGACY_VECTOR_BYTES;
	uint64_t vectors = (top - vector_bytes) & ~UINT64_C(63);
	uint64_t address = ((vectors - sizeof(struct signal_frame)) & ~UINT64_C(15)) - 8;
	struct signal_frame *frame = pointer_to(address);

	if ((is_alternate && address <= (uint64_t)alternate->ss_sp) ||
	    !user_can_write(address, top - address))
		return NULL;
	save_vectors(pointer_to(vectors), format);
	zero_bytes(frame, sizeof(*frame));
	frame->context.uc_flags = UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS |
				  (saved_features(format) ? UC_FP_XSTATE : 0);
	context_from_cpu(&frame->context.uc_mcontext, cpu);
	frame->context.uc_mcontext.cs = USER_CODE_SEGMENT;
	frame->context.uc_mcontext.ss = USER_STACK_SEGMENT;
	frame->context.uc_mcontext.fpstate = pointer_to(vectors);
	return frame;
}

void signal_frame_fill(struct signal_frame *frame, const siginfo_t *info,
		       const struct sigcontext *original, uint64_t mask, stack_t *alternate)
{
	struct sigcontext *registers = &frame->context.uc_mcontext;

	copy_bytes(&frame->context.uc_stack, alternate, sizeof(*alternate));
	if ((uint32_t)alternate->ss_flags & SS_AUTODISARM)
		*alternate = (stack_t){ NULL, SS_DISABLE, 0 };
	frame->context.uc_sigmask = registers->oldmask = mask;
	registers->err = original->err;
	registers->trapno = original->trapno;
	registers->cr2 = original->cr2;
	copy_bytes(&frame->info, info, sizeof(*info));
	signal_info_move(&frame->info, (uint64_t)gate_syscall_done, registers->rip);
}

void signal_frame_enter(struct soft_cpu *cpu, const struct signal_frame *frame, int number,
			uint64_t handler)
{
	cpu->gpr[SOFT_RDI] = (uint64_t)number;
	cpu->gpr[SOFT_RSI] = (uint64_t)&frame->info;
	cpu->gpr[SOFT_RDX] = (uint64_t)&frame->context;
	cpu->gpr[SOFT_RAX] = 0;
	cpu->gpr[SOFT_RSP] = (uint64_t)frame;
	cpu->rip = handler;
	cpu->rflags &= ~(uint64_t)(RFLAGS_DF | RFLAGS_TF);
}
