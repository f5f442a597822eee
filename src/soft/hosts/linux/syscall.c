#include "syscall.h"

void syscall_return(struct soft_cpu *cpu, int64_t result)
{
	cpu->gpr[SOFT_RAX] = (uint64_t)result;
	cpu->gpr[SOFT_RCX] = cpu->rip;
	cpu->gpr[SOFT_R11] = cpu->rflags;
}

bool syscall_put_off(struct engine *engine, const struct shape *shape, int64_t result)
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
