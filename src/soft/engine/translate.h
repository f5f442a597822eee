/* Turns a path into a trace. */
#pragma once

#include "path.h"

/* From an indirect exit's site to the end of its jump. */
#define LOOKUP_CODE_BYTES 23u

/* Enters the trace in the engine's tables, in place of an older one for the same address. */
struct trace *translate_declare(struct engine *engine, const struct path *path);
/* Writes its code at the cursor. */
void translate_emit(struct engine *engine, struct trace *trace, const struct path *path);
/* An exit that is taken before any step, while the start of the trace is being written. */
struct exit *translate_add_first_exit(struct engine *engine, struct trace *trace,
				      enum exit_kind kind);

/* relocate.c. Gives the register that is spilled while the copy runs, or NO_REGISTER. */
uint8_t relocate_instruction(struct engine *engine, const struct step *step);
/* For an indirect jmp or call: mov rcx, its operand. */
void relocate_branch_operand(struct engine *engine, const struct step *step);
