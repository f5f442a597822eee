#include "portable.h"

#include "base/wording.h"

#include <string.h>

bool regions_is_chunk_name(const char *name)
{
	return name[0] != '.' && !name[strspn(name, "0123456789abcdef-.")];
}

int regions_add_chunk(struct ledger_sum *sum, const struct chunk *chunk, size_t bytes,
		      const char *folder, const char *variable)
{
	if (bytes < LEDGER_CHUNK_BYTES)
		return fail(TARE_EIO,
			    "some of the regions' results were lost, so none are shown: the disk "
			    "was full, or the program met a limit on memory, descriptors or file "
			    "size; raise it, make room in '%s', or set %s",
			    folder, variable);
	/* The program was killed between making the file and first writing to it. */
	if (!chunk->magic && chunk->used_bytes <= sizeof(*chunk))
		return 0;
	return ledger_sum_add_chunk(sum, chunk, bytes, NULL);
}

int regions_leave_uncounted(struct result *result, const struct event_list *list)
{
	int error = result_keep_counts(result, &result->totals, NULL, list->count);

	for (size_t i = 0; i < result->totals.count; i++) {
		memcpy(result->totals.items[i].name, list->events[i].name, EVENT_NAME_BYTES);
		event_invalidate(&result->totals.items[i],
				 "only regions were counted; " WHOLE_PROGRAM_REMEDY);
	}
	return error;
}
