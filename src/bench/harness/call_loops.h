/* Loops that call a function, and a lone `ret`, with their context as the argument. */
#ifndef BENCH_HARNESS_CALL_LOOPS_H
#define BENCH_HARNESS_CALL_LOOPS_H

#include "cpu.h"

#include <stdbool.h>

#define LOOP_PAGE_BYTES ((uintptr_t)4096)
#define CALL_REACH_BYTES ((uintptr_t)1 << 30)

struct call_loops {
	loop_function body;
	loop_function baseline;
};

/*
 * Writes the loops, with direct calls. An indirect call will not do: Zen predicts one target of a
 * call site 3 cycles sooner than the others, and which one changes. Gives two NULLs if the system
 * has no executable memory to give.
 */
struct call_loops call_loops_make(tare_bench_function function);
void call_loops_free(struct call_loops loops);

/* The loops and the baseline's `ret` are each in a page of their own, as the body is. */
struct loop_pages {
	uint8_t loops[2][LOOP_PAGE_BYTES];
	uint8_t unwinding[LOOP_PAGE_BYTES / 2]; /* for a system that needs tables */
	uint8_t nothing;
};

/* The platform's. They are writable until they are sealed, and then executable. */
struct loop_pages *loop_pages_map_near(uintptr_t address);
bool loop_pages_seal(struct loop_pages *pages);
void loop_pages_unmap(struct loop_pages *pages);

#endif
