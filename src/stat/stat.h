/* The parts of `tare stat`. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef STAT_H
#define STAT_H

#include "request.h"

/* These add the parts of a run, once the result has its totals. */
int stat_add_tasks(struct result *result, const struct plan *plan,
		   const struct run_operations *operations, struct run *run);
int stat_add_cpus(struct result *result, const struct plan *plan, struct run *run, uint32_t doubts);

struct mailbox;

/* Reads what a program has left of its regions' results, and notes what they lack. */
int regions_collect(struct result *result, const struct plan *plan, const struct mailbox *mailbox);

#endif
