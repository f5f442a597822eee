/* The tree of calls, and what is worked out from it. */
#pragma once

#include "profile.h"

/* Deeper stacks are shown as this many frames, "[deeper calls]", and the innermost function. */
#define MAX_SHOWN_DEPTH 2000u

/* The node of a call from `parent` to a function. */
uint32_t calls_descend(struct profile *profile, uint32_t parent, uint32_t call_site,
		       uint32_t function);
/*
 * The node for code at a site, when the latest call led to `node`. They differ if the code is
 * inlined, or was reached by a jump from the function that was called.
 */
uint32_t calls_reach(struct profile *profile, uint32_t node, uint32_t site);
/* Works out totals, arcs and the numbers of calls. */
void calls_finish(struct profile *profile);

/* A stack of functions, wherever in each the next was called. */
struct stack {
	uint64_t parent, function;
	uint32_t depth;
	uint64_t self[]; /* and then the totals */
};

/* Fills a new table. Without call paths, each function is a stack, below its module if wanted. */
void calls_gather_stacks(struct profile *profile, struct map *stacks, bool wants_modules);

/* jumps.c */

/* A PLT stub, or the dynamic linker's code that binds one. It only passes a call on. */
bool function_is_passage(const struct function *function);

/*
 * Sets each stub's `target`, where it is known. Then makes the tree of calls anew: what is called
 * through a passage hangs from the caller, and where only one chain of jumps can have led from a
 * function to another, that chain is put between them.
 */
void jumps_resolve(struct profile *profile);
