/*
 * Jumps from one function to another: tail calls, cold parts and the PLT. A recording's call paths
 * are the machine's stack, on which these leave nothing; but its edges have them.
 */
#ifndef REPORT_PROFILE_JUMPS_H
#define REPORT_PROFILE_JUMPS_H

#include "profile.h"

/* A PLT stub, or the dynamic linker's code that binds one. It only passes a call on. */
bool function_is_passage(const struct function *function);

/*
 * Sets each stub's `target`, where it is known. Then makes the tree of calls anew: what is called
 * through a passage hangs from the caller, and where only one chain of jumps can have led from a
 * function to another, that chain is put between them.
 */
void jumps_resolve(struct profile *profile);

#endif
