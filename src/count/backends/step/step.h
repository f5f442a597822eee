/*
 * The step backend: the trap flag stops the thread after every instruction, and the platform's
 * handler passes each stop to step_retire and step_look_ahead. All of this folder may run in a
 * marker or in that handler, so it takes no lock and touches no vector register.
 */
#pragma once

#define TRAP_FLAG 0x100

#ifndef __ASSEMBLER__
#include "count/markers/markers.h"
#include "instruction.h"

#define STEP_IS_64_BIT (sizeof(void *) == 8)
#define STEP_EVENTS (EVENT_CALLS + 1)
#define STEP_HISTORY 8u
#define STEP_KNOWN_PAGES 16u

/* The registers at a stop. */
struct step_cpu {
	uintptr_t ip, sp, cx;
	uint32_t flags;
};

enum step_state {
	STEP_IDLE,
	STEP_STARTING, /* the first stop will be at `next.address` */
	STEP_RUNNING,  /* `next` is what the thread does before its next stop */
	STEP_PAUSED,   /* the thread is in the system or in a gate, which will turn the flag on */
	STEP_ARRIVED,  /* at a marker, with the stack pointer at `marker_stack` */
};

struct tracer {
	enum step_state state;
	struct instruction next;
	bool next_is_free; /* it is the end of the marker that went before */
	bool has_argument; /* which that marker's caller has yet to take off the stack */
	uintptr_t marker_stack;
	int64_t counts[STEP_EVENTS];
	uint8_t history[STEP_HISTORY];		 /* the latest instructions first, as enum trail */
	uintptr_t known_pages[STEP_KNOWN_PAGES]; /* readable since the last system call */
	enum flaw flaw;
	uint64_t flaw_address;
	struct tracer *interrupted; /* the one whose thread this one's handler broke into */
	/* The platform's. */
	uint32_t thread_id;
	bool program_blocks_traps;
};

/* The tracer that a stop of this thread at `ip` is for, or NULL. */
struct tracer *step_find_tracer(uintptr_t ip);
/* Whether this thread has lost track of a copy of the trap flag, which may yet be loaded. */
bool step_expects_strays(void);
/* Counts what has run since the last stop. This and the next give false once stepping is over. */
bool step_retire(struct tracer *tracer, const struct step_cpu *cpu);
/* Sets `next`, unless the thread is at a marker or at something that cannot be followed. */
bool step_look_ahead(struct tracer *tracer, const struct step_cpu *cpu);
/* Counts one system call, and no more until the next stop, wherever that is. */
void step_pause(struct tracer *tracer);
/* Ends the stepping, and so makes the open regions invalid. Gives false. */
bool step_let_go(struct tracer *tracer, enum flaw flaw, uintptr_t address);
/* Copies what can be read of an instruction, and tells how much that is. `tracer` may be NULL. */
uint32_t step_fetch(struct tracer *tracer, uintptr_t address, uint8_t code[MAX_INSTRUCTION_BYTES]);

/* From step_marker, when the thread goes on under the tracer. */
void step_start(struct tracer *tracer, uint32_t kind, uintptr_t return_address);
/* What the thunks call. Gives TRAP_FLAG if they must set it as they return, or else 0. */
uint32_t step_marker(uint32_t kind, void *argument, const uintptr_t *stack, void *guard);
/* Whether a marker's thunk starts there; if so, what its macro ran before the call. */
bool step_find_marker(uintptr_t address, struct marker_lead *lead);
/* Whether that kind of marker leaves an argument on the stack. */
bool step_leaves_argument(uint32_t kind);

/* The platform's. The first gives 0, or an error that says why no thread can be stepped. */
int step_host_check(void);
enum flaw step_host_install(void);
/* Just before a thread is stepped. It touches no vector register. */
void step_host_enter(struct tracer *tracer);
/* With no effect on the system's error number. */
bool step_host_can_read(uintptr_t page);
#endif
