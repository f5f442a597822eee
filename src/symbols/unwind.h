/*
 * Finds a sample's callers from its registers and a copy of the top of its stack. It follows the
 * unwind tables that every x86-64 file has, stripped or not, and frame pointers where there are
 * none.
 */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "capture/code.h"

/* The most that the kernel copies. */
#define UNWIND_MAX_STACK_BYTES 65528u

/* As DWARF numbers them. R8 to R15 have their own numbers. */
enum unwind_register {
	UNWIND_RAX,
	UNWIND_RDX,
	UNWIND_RCX,
	UNWIND_RBX,
	UNWIND_RSI,
	UNWIND_RDI,
	UNWIND_RBP,
	UNWIND_RSP,
	UNWIND_R8,
	UNWIND_R12 = 12,
	UNWIND_RIP = 16,
	UNWIND_REGISTERS
};

struct user_stack {
	uint64_t registers[UNWIND_REGISTERS];
	const void *bytes; /* from RSP up */
	size_t byte_count;
};

struct unwinder;

/* `code` must observe the recording, and outlive the unwinder. NULL if there is no memory. */
struct unwinder *unwinder_create(struct code *code);
/*
 * Sets the sample's chain, which lasts until the next call. A chain that the sample has already,
 * from frame pointers, takes over where the copy ends, if the two agree there.
 */
void unwind_sample(struct unwinder *unwinder, const struct user_stack *stack,
		   struct recording_sample *sample);
/* Adds a sentence if many chains stopped short; false if not, or if the unwinder is NULL. */
bool unwinder_find_fault(const struct unwinder *unwinder, struct text *note);
/* NULL is left alone. */
void unwinder_destroy(struct unwinder *unwinder);

#endif
