/* Adds branches to a profile: its edges and stretches, and from a trace its costs and calls too. */
#ifndef REPORT_PROFILE_BRANCHES_H
#define REPORT_PROFILE_BRANCHES_H

#include "walk.h"

/* A trace's tree of calls is given up past this size, so that memory stays bounded. */
#define MAX_TRACE_NODES 500000u

struct branch_loader;

/* NULL if memory runs out. */
struct branch_loader *branches_start(struct walk *walk);
/* Takes any item, and ignores those that say nothing of branches. */
void branches_add(struct branch_loader *loader, const struct recording_item *item);
/* Only now does the profile have all of them. */
void branches_end(struct branch_loader *loader);

/* Checks the stretches against the code, and counts the branches that they ran past. */
void stretches_finish(struct profile *profile);
/* For an exact profile: stretches that account for its edges. */
void stretches_from_edges(struct profile *profile);

static inline uint64_t stretch_key(uint32_t first, uint32_t last)
{
	return (uint64_t)last << 32 | first;
}

static inline struct stretch *stretch_get(struct profile *profile, uint32_t first, uint32_t last,
					  bool is_from_outside)
{
	return map_get(&profile->stretches, stretch_key(first, last), is_from_outside);
}

#endif
