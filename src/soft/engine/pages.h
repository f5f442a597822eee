/*
 * Notices when the program's code has changed.
 *
 * A trace from volatile memory compares its bytes at every entry. Stable code changes only through
 * a system call; but between two regions those go unseen, so there each page is compared with a
 * snapshot on its first use in an epoch.
 */
#pragma once

#include "path.h"

/* Enters a new trace under its page. */
void pages_add_trace(struct engine *engine, struct trace *trace, const struct path *path);
/* Whether the snapshot of this page is still right. */
bool pages_check(struct engine *engine, struct page *page);
/* Whether what is cached from the page that `path` lies in can be kept. */
bool pages_agree_with(struct engine *engine, const struct path *path);
/* From here on, every page must be checked again. */
void pages_new_epoch(struct engine *engine);
/* Makes traces from [start, end) that check themselves fail. Tells if there was a snapshot too. */
bool pages_invalidate(struct engine *engine, uint64_t start, uint64_t end);

/* Emits the comparison at the start of a trace. */
void pages_emit_self_check(struct engine *engine, struct trace *trace, const struct path *path);

static inline bool pages_must_check(const struct engine *engine, const struct trace *trace)
{
	return engine->mode.is_intermittent && !trace->checks_itself;
}
