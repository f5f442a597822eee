/*
 * How a worker loads each kind of subject. What these make lasts until it ends. What gives an int
 * gives 0 or a TARE_E* code, with the error set.
 */
#ifndef BENCH_SUBJECTS_KINDS_H
#define BENCH_SUBJECTS_KINDS_H

#include "board.h"

int function_load(const char *library, const char *symbol, tare_bench_function *function);
/* Before a duel: sees to it that neither library will run the other's code. The names must last. */
int function_load_rivals(const char *old, const char *new);
/* Leaves `has_copies` false if the function cannot be moved. */
void function_vary_placement(tare_bench_function function, struct placements *placements);

/* Assembles the job's snippet, with as many copies in a pass as suit its size and speed. */
int snippet_load(struct board *board, struct source *source);

/* When a run fails, the source sets the board's exit status. */
int program_load(struct board *board, struct source *source);

#endif
