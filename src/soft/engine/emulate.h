/* Instructions that the engine carries out itself, for regions and programs alike. */
#ifndef SOFT_ENGINE_EMULATE_H
#define SOFT_ENGINE_EMULATE_H

#include "engine.h"

/* Runs and counts the popf, xbegin or far transfer at `cpu.rip`, or says why it cannot. */
enum soft_obstacle emulate_instruction(struct engine *engine, const struct shape *shape);
/* Leaves the registers as the kernel does. `cpu.rip` is already past the syscall. */
void emulate_syscall_return(struct soft_cpu *cpu, int64_t result);
/* If a signal has kept the call, already retired, from finishing: goes back to it and tells so. */
bool emulate_syscall_put_off(struct engine *engine, const struct shape *shape, int64_t result);

#endif
