#include "portable.h"

#include "base/wording.h"

#include <string.h>

bool regions_is_chunk_name(const char *name)
{
	return name[0] != '.' && !name[strspn(name, "0123456789abcdef-.")];
}

int regions_add_chunk(struct report *report, const struct chunk *chunk, size_t bytes,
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
	return report_add_chunk(report, chunk, bytes, NULL);
}

void regions_leave_uncounted(struct event_result *totals, const struct event_list *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		totals[i] = (struct event_result){
			.value = TARE_NO_VALUE,
			.quality = TARE_INVALID,
			.reason = "only regions were counted; " WHOLE_PROGRAM_REMEDY,
		};
		memcpy(totals[i].name, list->events[i].name, sizeof(totals[i].name));
	}
}
