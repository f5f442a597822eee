/* What `tare stat` does alike on every system. An int is 0 or a TARE_E* code. */
#ifndef STAT_PORTABLE_H
#define STAT_PORTABLE_H

#include "os/output.h"

#define NO_REGION_NOTE                                                                             \
	"No region was entered. Mark some with TARE_REGION(\"name\"), or leave out --regions."

bool regions_is_chunk_name(const char *name);
/* Adds what was read of a file. `variable` is the one that chooses the temporary folder. */
int regions_add_chunk(struct report *report, const struct chunk *chunk, size_t bytes,
		      const char *folder, const char *variable);
/* The totals of the whole program, which was not counted. */
void regions_leave_uncounted(struct event_result *totals, const struct event_list *list);

#endif
