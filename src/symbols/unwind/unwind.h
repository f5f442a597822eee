/*
 * Steps from a frame to its caller's, given the registers and a copy of the top of the stack. It
 * follows the unwind tables that every x86-64 file has, stripped or not, and frame pointers where
 * there are none. The stack is the program's, so nothing in it is trusted.
 */
#pragma once

#include "symbols/symbols.h"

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

/* How to leave the code at one address. All zeros means by the frame pointer. */
struct unwind_rules {
	struct Dwarf_Frame_s *row; /* to be freed */
	bool is_after_signal;	   /* its caller made no call, but was interrupted */
};

/* `symbols` was opened for unwinding, or is NULL. */
struct unwind_rules unwind_rules_at(struct symbols *symbols, uint64_t address);

enum unwind_outcome {
	UNWIND_GOES_ON,
	UNWIND_IS_OUTERMOST,
	UNWIND_IS_CUT, /* by the end of the copy */
	UNWIND_IS_ASTRAY
};

/* It starts with the stack's own registers. */
struct unwind_frame {
	const struct user_stack *stack;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t base; /* the caller's RSP, which DWARF calls the CFA */
	enum unwind_outcome outcome;
};

/* Makes it the caller's frame, or sets the outcome. */
void unwind_leave(struct unwind_frame *frame, const struct unwind_rules *rules);
