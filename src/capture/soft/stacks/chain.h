/*
 * Open calls in a form that outlasts a thread's stay on their stack. Each link leads to its
 * caller's, and chains share their outer links. One chain may cross several stacks.
 */
#pragma once

#include "recording/recording.h"

#define ADDRESS_BYTES sizeof(uint64_t)

/* Two kinds of call that no instruction makes. Neither has a site. */
#define CALL_UNKNOWN BRANCH_UNKNOWN /* it stands for callers that could not be told */
#define CALL_START BRANCH_KINDS	    /* a coroutine's; it is not written to the recording */

/* One call, wherever it was made from. */
struct call {
	uint64_t site;
	uint64_t callee;
	uint8_t length; /* of the instruction; 0 if there was none */
	uint8_t kind;	/* a branch_kind, or one of the above */
};

/* All but the first begin a new stretch of stack. */
enum link_kind {
	LINK_CALL,
	LINK_SWITCH, /* the function has moved RSP, and still runs */
	LINK_HANDLER,
	LINK_START, /* of a coroutine; what lies outside it only gives it a path */
};

/* How a position was come by. Its returns confirm it. */
enum trust {
	TRUST_SURE,
	TRUST_UNWOUND, /* by a jump that seemed to stay on the stack */
	TRUST_GUESSED, /* as the likeliest of several */
};

/* The innermost open call, and what holds for its stretch of stack. */
struct position {
	struct link *link; /* NULL if no call is open */
	uint64_t shift;	   /* how far the stack has moved from the links' slots */
	uint64_t holder;   /* see struct journal_switch; 0 if there was none */
	enum trust trust;
};

struct link {
	struct position outer; /* for LINK_CALL, only its link counts */
	struct call call;
	uint64_t slot;	  /* where the return address is, or RSP where the stretch began */
	uint64_t left_at; /* RSP on the outer stretch */
	uint64_t hash;	  /* of the path */
	/* Its node in the tree of the thread that last used it. */
	uint32_t thread;
	uint32_t node;
	uint32_t users;
	uint8_t kind;
	bool is_in_coroutine;
	bool is_relative;   /* see struct journal_switch */
	bool follows_visit; /* the function has just made calls on yet another stack */
	bool has_called;    /* a call has been made on the new stretch */
};

/* It holds its outer link, and the caller holds it. NULL means out of memory. */
struct link *link_create(struct position outer, enum link_kind kind, const struct call *call,
			 uint64_t slot);
/* These two take NULL too. */
void link_release(struct link *link);

static inline struct link *link_hold(struct link *link)
{
	if (link)
		link->users++;
	return link;
}

static inline bool link_is(const struct link *link, enum link_kind kind)
{
	return link && link->kind == kind;
}

static inline uint64_t link_hash(const struct link *link)
{
	return link ? link->hash : 0;
}

/* Where a call has no instruction, any address will do. */
static inline bool call_may_return_to(const struct call *call, uint64_t address)
{
	return !call->length || call->site + call->length == address;
}

static inline uint64_t position_slot(struct position position)
{
	return position.link ? position.link->slot + position.shift : UINT64_MAX;
}

static inline struct position position_outer(struct position position)
{
	if (position.link->kind != LINK_CALL)
		return position.link->outer;
	position.link = position.link->outer.link;
	return position;
}
