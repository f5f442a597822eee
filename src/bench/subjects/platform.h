/*
 * What `tare bench` and `tare compare` need from the system. Each platform's folder defines all of
 * it. What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#ifndef BENCH_SUBJECTS_PLATFORM_H
#define BENCH_SUBJECTS_PLATFORM_H

#include "job.h"

/* In tare itself. There is one worker at a time. */

/*
 * Zeroed, and shared with workers to come. NULL if there is no memory. From here on, a write that
 * fails is an error, and never a signal.
 */
struct board *platform_map_board(void);
void platform_unmap_board(struct board *board);
/* Starts a process that calls worker_run. It has no input, and Ctrl-C does not reach it. */
int platform_start_worker(struct board *board);
/* Tells whether it has ended. It may return early. */
bool platform_wait_for_worker(uint32_t most_ms);
/* Ends it, and all that it started. Says how it ended, as in "crashed with SIGSEGV". */
void platform_end_worker(char *how, size_t size);
/* Whether Ctrl-C or the like has come since the first worker started. */
bool platform_is_interrupted(void);

bool platform_is_folder(const char *path);
/* Calls `visit` with the name of each entry, in no order, until that gives an error. */
typedef int name_visitor(void *context, const char *name);
int platform_visit_folder(const char *path, name_visitor *visit, void *context);

/* In a worker. What these make lasts until it ends. */

/* Before a duel: sees to it that neither library will run the other's code. The names must last. */
int platform_load_rivals(const char *old, const char *new);
int platform_load_function(const char *library, const char *symbol, tare_bench_function *function);
/* Leaves `has_copies` false if the function cannot be moved. */
void platform_vary_placement(tare_bench_function function, struct placements *placements);
/* Assembles the job's snippet, with as many copies in a pass as suit its size and speed. */
int platform_build_snippet(struct board *board, struct source *source);
/* When a run fails, the source sets the board's exit status. */
int platform_prepare_program(struct board *board, struct source *source);

#endif
