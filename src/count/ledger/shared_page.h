/* A page of a ledger or a timeline, which the command can read if that is at all possible. */
#ifndef COUNT_LEDGER_SHARED_PAGE_H
#define COUNT_LEDGER_SHARED_PAGE_H

#include "ledger.h"
#include "lifeline.h"
#include "os/memory.h"
#include "timeline_page.h"

/* NOLINTBEGIN(misc-redundant-expression) */
_Static_assert(SPARE_PAGE_BYTES == LEDGER_CHUNK_BYTES, "a spare page stands in for a chunk");
_Static_assert(SPARE_PAGE_BYTES == TIMELINE_PAGE_BYTES, "and for a timeline's page");
/* NOLINTEND(misc-redundant-expression) */

/* `is_lost` tells that it is private memory instead. NULL means out of memory. */
static inline void *shared_page_map(const char *directory, const char *name, bool *is_lost)
{
	bool is_file_made = false;
	void *page =
		directory ? os_map_file(SPARE_PAGE_BYTES, directory, name, &is_file_made) : NULL;

	if (!page && directory && !is_file_made)
		page = lifeline_take_page(directory, name);
	*is_lost = !page;
	return page ? page : os_map(SPARE_PAGE_BYTES);
}

#endif
