/* What `tare stat` does alike on every system. An int is 0 or a TARE_E* code. */
#ifndef STAT_PORTABLE_H
#define STAT_PORTABLE_H

#include "count/count.h"

#define NO_REGION_NOTE                                                                             \
	"No region was entered. Mark some with TARE_REGION(\"name\"), or leave out --regions."

bool regions_is_chunk_name(const char *name);
/* Adds what was read of a file. `variable` is the one that chooses the temporary folder. */
int regions_add_chunk(struct ledger_sum *sum, const struct chunk *chunk, size_t bytes,
		      const char *folder, const char *variable);
/* The totals of the whole program, which was not counted. */
int regions_leave_uncounted(struct result *result, const struct event_list *list);

#endif
