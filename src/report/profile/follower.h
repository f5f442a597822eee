/* Follows one thread's branches, to tell which calls are open at each. */
#ifndef REPORT_PROFILE_FOLLOWER_H
#define REPORT_PROFILE_FOLLOWER_H

#include "profile.h"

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

#endif
