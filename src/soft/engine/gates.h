/* The passages between the program's registers and the engine's C code. Shared with gates.S. */
#pragma once

/* Offsets in struct engine; engine.c checks them. */
#define ENGINE_GPR(number) (8 * (number))
#define ENGINE_RFLAGS 128
#define ENGINE_RIP 136
#define ENGINE_RESUME_AT 144
#define ENGINE_STACK_TOP 152
#define ENGINE_DISPATCH 160
#define ENGINE_TAIL 168
#define ENGINE_EXIT_ID 176
#define ENGINE_ATTENTION 180

/* Values of `exit_id` that are not exits of a trace. */
#define EXIT_ID_RESUME 0 /* `cpu` is complete, and everything before it is counted */
#define EXIT_ID_MISS 1	 /* an indirect branch did not find its target */
#define FIRST_EXIT_ID 2

/* IF and the reserved bit 1: the flags that C code runs with. */
#define RFLAGS_DEFAULT 0x202
#define RFLAGS_ARITHMETIC 0x8d5
#define RFLAGS_TF 0x100
#define RFLAGS_DF 0x400
#define RFLAGS_RF 0x10000u

#ifndef __ASSEMBLER__
#pragma GCC visibility push(hidden)
struct engine;

/* Translated code jumps here with RBX saved and pointing at the engine. */
extern const char gate_enter[];
/* With RBX at the engine: dispatches again from the saved registers. */
extern const char gate_redispatch[];
/* From here until the cache is reached, the saved registers are still the truth. */
extern const char gate_resume[], gate_resume_end[];

/* Leaves the caller's stack for good, and dispatches from `engine->cpu`. */
_Noreturn void gate_run(struct engine *engine);
/* From here to gate_resume_end, RBX is at the engine or RSP is on its stack. */
extern const char gate_enter_engine[];
#pragma GCC visibility pop
#endif
