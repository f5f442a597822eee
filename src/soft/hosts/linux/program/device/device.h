/*
 * Hardware that a translated program sees and the host lacks.
 *
 * A device's calls run inside the program's own threads, on the engine's stack, and are bound by
 * the engine's rules: no libc, no thread-local storage and no vector register. In place of libc it
 * has raw system calls (kernel.h), strings (names.h) and the program's memory (user_memory.h).
 */
#pragma once

#include "soft/hosts/linux/program/names.h"
#include "soft/hosts/linux/program/program.h"
#include "soft/hosts/linux/user_memory.h"

struct soft_thread {
	const struct soft_board *board;
	struct soft_cpu *cpu;
	uint32_t record; /* for soft_board_task; or SOFT_NO_RECORD */
	/* The device sets these, and the engine obeys before the thread runs on. */
	uint32_t added_events; /* simulated ones; they are never turned off again */
	bool wants_branches;   /* it then runs an instruction at a time */
};

enum soft_origin {
	SOFT_BY_EXEC,
	SOFT_BY_FORK,
	SOFT_BY_CLONE, /* it shares its maker's memory */
};

enum soft_outcome {
	SOFT_RETIRED,
	SOFT_NOT_EMULATED, /* the real processor gets it */
	SOFT_FATAL,	   /* the process dies of SIGSEGV, whatever handler it has */
};

enum soft_branch_kind {
	SOFT_BRANCH_CONDITIONAL,
	SOFT_BRANCH_JUMP,
	SOFT_BRANCH_INDIRECT_JUMP,
	SOFT_BRANCH_CALL,
	SOFT_BRANCH_INDIRECT_CALL,
	SOFT_BRANCH_RETURN,
};

struct soft_branch {
	uint64_t from, to;
	enum soft_branch_kind kind;
	bool is_mispredicted; /* false unless that is being simulated */
};

struct soft_device {
	/* Before the thread's first instruction. The first program's maker is SOFT_NO_RECORD. */
	void (*begin_thread)(struct soft_thread *thread, uint32_t maker, enum soft_origin origin);
	/* The registers have the translator's answer to CPUID, which ends at `highest_leaf`. */
	void (*identify)(struct soft_thread *thread, uint32_t leaf, uint32_t subleaf,
			 uint32_t highest_leaf);
	/* For rdmsr, wrmsr, rdpmc, cli, sti, and moves to and from control registers. */
	enum soft_outcome (*run_instruction)(struct soft_thread *thread, const uint8_t *bytes,
					     uint32_t length);
	/* Before a system call: true if the device has made it, and set the result. */
	bool (*take_call)(struct soft_thread *thread, int64_t *result);
	/* After one that it left to the kernel. Gives the result that the program gets. */
	int64_t (*review_call)(struct soft_thread *thread, int64_t result);
	void (*take_branch)(struct soft_thread *thread, const struct soft_branch *branch);
};

/* Call it before soft_launch_if_asked. It is used only on a board that has memory for it. */
void soft_offer_device(const struct soft_device *device);
