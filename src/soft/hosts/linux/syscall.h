/* Makes a system call for the program, so that a signal can put it off. Shared with assembly. */
#pragma once

#include "soft/engine/gates.h"

/* From gate_syscall, in place of a result. The kernel never returns these to user mode. */
#define SYSCALL_NOT_STARTED (-512)
#define SYSCALL_TO_RESTART (-513)

#ifdef __ASSEMBLER__
/* The number of a system call and its first five arguments. */
#define LOAD_SYSCALL                                                                               \
	LOAD rax, 0;                                                                               \
	LOAD rdi, 7;                                                                               \
	LOAD rsi, 6;                                                                               \
	LOAD rdx, 2;                                                                               \
	LOAD r10, 10;                                                                              \
	LOAD r8, 8
#else
#include "kernel.h"
#include "soft/engine/engine.h"

#pragma GCC visibility push(hidden)
/* Makes the system call that `engine->cpu` describes, unless `engine->attention` is set. */
int64_t gate_syscall(struct engine *engine);
/* From the first of these to the last, RBX is at the engine or RSP is on its stack. */
extern const char gate_syscall_start[], gate_syscall_check[], gate_syscall_instruction[],
	gate_syscall_done[], gate_syscall_end[];
#pragma GCC visibility pop

static inline bool syscall_was_put_off(int64_t result)
{
	return result == SYSCALL_NOT_STARTED || result == SYSCALL_TO_RESTART;
}

/* Leaves the registers as the kernel does. `cpu.rip` is already past the syscall. */
static inline void syscall_return(struct soft_cpu *cpu, int64_t result)
{
	cpu->gpr[SOFT_RAX] = (uint64_t)result;
	cpu->gpr[SOFT_RCX] = cpu->rip;
	cpu->gpr[SOFT_R11] = cpu->rflags;
}

/* If a signal has kept the call, already retired, from finishing: goes back to it and tells so. */
static inline bool syscall_put_off(struct engine *engine, const struct shape *shape, int64_t result)
{
	if (result == SYSCALL_NOT_STARTED) {
		OBSERVE(engine, retire, weights_of_instruction(shape, false), -1);
		OBSERVE(engine, take_back, NULL);
		engine->cpu.rip -= shape->length;
	} else if (result == SYSCALL_TO_RESTART) {
		syscall_return(&engine->cpu, (int64_t)engine->cpu.gpr[SOFT_RAX]);
		engine->cpu.rip -= SYSCALL_BYTES;
	}
	return syscall_was_put_off(result);
}
#endif
