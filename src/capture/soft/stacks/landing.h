/* Works out which open calls a branch goes on among, after RSP has moved. It changes nothing. */
#pragma once

#include "calls.h"

struct landing {
	uint64_t target;
	uint64_t stack; /* RSP after the branch */
	bool is_return;
	/* Of the move that came before it. */
	uint64_t moved_to;
	uint64_t holder;
	bool is_relative;
	bool follows_visit;   /* see struct link */
	struct position left; /* where the thread was, and its RSP there */
	uint64_t left_at;
};

/* How well a landing fits a chain. A later one is better evidence. */
enum fit {
	FIT_NONE,
	FIT_RANGE,	  /* it is somewhere among the frames */
	FIT_FRAME,	  /* RSP is as after one of the calls, as for longjmp */
	FIT_OUTER_RETURN, /* it is the return of one of the calls */
	FIT_INSIDE,	  /* RSP is as it was left, and the innermost call is still open */
	FIT_RETURN,	  /* it is the return of the innermost call */
};

struct destination {
	enum fit fit;
	struct position position; /* after the branch */
	/* The chain, as it was parked. */
	struct position chain;
	uint64_t left_at;
	bool is_own;	  /* it is one that the thread was on */
	bool was_unwound; /* see struct context */
	bool has_moved;	  /* it is at another address now */
	bool is_doubtful; /* its outer calls may be another's */
	bool is_unknown;  /* with FIT_NONE: it is no new coroutine either */
};

/* After a switch. */
struct destination landing_find(const struct calls *calls, const struct landing *landing);
/* Among the thread's own calls alone. */
struct destination landing_find_own(const struct calls *calls, const struct landing *landing);
/* A parked call that this is the return of. Unless `looks_far`, it must have been left close by. */
struct destination landing_find_return(const struct calls *calls, const struct landing *landing,
				       bool looks_far);
