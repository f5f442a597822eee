/* What the harness needs from the system beyond os/. Each platform's folder defines all of it. */
#pragma once

#include "cpu.h"

#include <stdbool.h>
#include <stdio.h>

#define LOOP_PAGE_BYTES ((uintptr_t)4096)
#define CALL_REACH_BYTES ((uintptr_t)1 << 30)

/* Running totals for this thread. One that the system does not keep stays 0. */
struct thread_usage {
	int64_t cpu_ns;
	uint32_t preemptions;
	uint32_t waits; /* times that it gave the CPU up by itself */
	uint32_t faults;
	int32_t cpu; /* the one that it is on */
};

void system_read_usage(struct thread_usage *usage);
uint32_t system_cpu_count(void);
/* How many columns the terminal on standard error has, or 0 if there is none to draw on. */
uint32_t system_terminal_columns(void);
/* Writes UTF-8 to stdout or stderr, and flushes it. Tells whether that worked. */
bool system_print(FILE *stream, const char *text);
/* Has the first Ctrl-C call the handler, and a second end the process. NULL undoes that. */
void system_catch_interrupt(void (*handler)(void));
/*
 * Calls the function, and survives if it changes registers that the calling convention has it
 * keep. Gives the name of one such register, or NULL.
 */
const char *system_call_checked(tare_bench_function function, tare_bench_state *state);

/* Loops that call a function and a lone `ret`. Each is in a page of its own, as the body is. */
struct loop_pages {
	uint8_t body[LOOP_PAGE_BYTES], baseline[LOOP_PAGE_BYTES];
	uint8_t unwinding[LOOP_PAGE_BYTES / 2]; /* for a system that needs tables */
	uint8_t nothing;
};

/* They are writable until they are sealed, and then executable. */
struct loop_pages *loop_pages_map_near(uintptr_t address);
bool loop_pages_seal(struct loop_pages *pages);
void loop_pages_unmap(struct loop_pages *pages);
