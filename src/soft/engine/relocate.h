/* Copies one instruction into the cache, so that its RIP-relative operand means what it did. */
#ifndef SOFT_ENGINE_RELOCATE_H
#define SOFT_ENGINE_RELOCATE_H

#include "path.h"

/* Gives the register that is spilled while the copy runs, or NO_REGISTER. */
uint8_t relocate_instruction(struct engine *engine, const struct step *step);
/* For an indirect jmp or call: mov rcx, its operand. */
void relocate_branch_operand(struct engine *engine, const struct step *step);

#endif
