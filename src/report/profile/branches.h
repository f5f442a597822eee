/* Adds branches to a profile: its edges and stretches, and from a trace its costs and calls too. */
#pragma once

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

static inline struct stretch *stretch_get(struct profile *profile, uint32_t first, uint32_t last,
					  bool is_from_outside)
{
	return map_get(&profile->stretches, pair_key(first, last), is_from_outside);
}

/* follower.c */

/* A branch, with what has been looked up about it. */
struct known_branch {
	uint64_t from, to;
	uint32_t from_site, to_site, from_home, to_home;
	uint8_t kind;
	uint8_t bytes;	  /* of the instruction, or 0 if its code is not at hand */
	bool is_to_start; /* of a function */
	/* For the follower: the nodes of the latest call that it made. */
	uint32_t caller, callee;
};

struct open_call {
	uint64_t from;
	uint32_t node; /* the caller's */
	uint8_t jumps; /* the caller's */
	uint8_t bytes;
	bool is_signal;
};

/* All zeros is a thread with no call open. */
struct follower {
	ARRAY(struct open_call) calls;
	uint32_t node;
	uint32_t function; /* the node's */
	uint8_t jumps;	   /* from function to function, since the latest call */
};

/* Gives the node that the branch itself is charged to. */
uint32_t follower_take(struct follower *follower, struct profile *profile,
		       struct known_branch *branch);
void follower_reset(struct follower *follower);
