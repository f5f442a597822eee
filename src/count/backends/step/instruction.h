/*
 * As much of an x86 instruction as stepping needs. The trap tells where the next one starts, so
 * only branches, and the few that disturb the trap flag, have to be told from the rest.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_INSTRUCTION_BYTES 15u

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_REPEATED, /* a rep string, which traps after every element */
	INSTRUCTION_PADDING,  /* endbr, which may open a stub */
	INSTRUCTION_CONDITIONAL,
	INSTRUCTION_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_PUSH_FLAGS,
	INSTRUCTION_POP_FLAGS,
	INSTRUCTION_TRANSFER, /* no branch, but it may go anywhere: xbegin, and iretq */
	/* After these three, the trap may come only when the next instruction has run too. */
	INSTRUCTION_SYSTEM_CALL,
	INSTRUCTION_LOAD_SS,
	INSTRUCTION_UNDEFINED, /* ud2, which always faults */
	/* These cannot be followed. */
	INSTRUCTION_BREAKPOINT,
	INSTRUCTION_FAR,
	INSTRUCTION_CUT_SHORT,
};

struct instruction {
	enum instruction_kind kind;
	uintptr_t address;
	uintptr_t end;	      /* 0 if it may go anywhere, or its encoding is unknown */
	uintptr_t target;     /* 0 unless it is a direct branch */
	uint8_t opcode;	      /* of a conditional branch, in its short form */
	uint32_t count_bytes; /* how much of RCX a loop or jrcxz looks at */
};

/* `code` is a copy of the `available` bytes at `address`. */
struct instruction instruction_decode(const uint8_t *code, uint32_t available, uintptr_t address,
				      bool is_64_bit);
/* Of a conditional branch, from the flags and RCX after it has run. */
bool instruction_was_taken(const struct instruction *branch, uint32_t flags, uint64_t count);
/* Whether it is the add, lea or pop with which a cdecl caller drops its arguments. */
bool instruction_drops_arguments(const uint8_t *code, uint32_t available);
