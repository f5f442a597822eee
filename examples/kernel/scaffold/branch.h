/* Just enough of a decoder to tell the near branches that a compiler writes. */
#ifndef KERNEL_BRANCH_H
#define KERNEL_BRANCH_H

#include "model.h"

/* Whether the instruction at `from`, after which the CPU was at `to`, is one. Sets its kind. */
bool branch_decode(struct model_branch *branch, bool *is_taken);

#endif
