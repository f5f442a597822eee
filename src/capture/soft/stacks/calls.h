/*
 * Follows a thread's calls, and keeps the tree of the paths that it has been on.
 *
 * A call is open for as long as its return address is on the stack, so RSP tells what has ended,
 * however it ended. The latest calls are frames in an array, which is quick. When anything unusual
 * happens they become links of a chain, which can be parked and taken up again by any thread.
 */
#pragma once

#include "parked.h"
#include "soft/observers/journal/journal.h"

#define ROOT_NODE 0u

struct call_node {
	struct call call;
	uint64_t calls; /* since it was last written */
	uint32_t parent;
	uint32_t number; /* in the recording, or 0 */
	uint32_t depth;
	uint32_t distinct_calls : 31; /* along its path */
	uint32_t is_lost : 1;	      /* a CALL_START that proved to be no start */
};

struct call_frame {
	uint64_t slot; /* where the return address is */
	uint32_t caller;
	uint32_t node;
};

/* What lay on the stack at the next branch. */
struct look {
	uint64_t stack; /* 0 if there is none */
	bool follows_call;
	ARRAY(uint64_t) words;
};

struct calls {
	uint32_t node; /* the thread's present one */
	size_t top;    /* frame 0 stands for `base`; a slot of 0 there makes nothing easy */
	struct call_frame *frames;
	size_t frame_capacity;
	struct call_node *nodes;
	size_t node_capacity;
	uint32_t node_count;
	uint32_t recursive_nodes;
	struct map children;
	uint32_t thread; /* unlike any other's, and not 0 */
	struct position base;
	/* Where the thread last left its own stack. New coroutines start under that. */
	struct position home;
	uint64_t home_stack;
	bool is_home_reused;   /* other calls have been made in the place of its inner ones */
	struct parked *parked; /* its address space's */
	ARRAY(struct link *) unplaced;
	bool is_in_region; /* so it has not seen every call that is open */
	bool has_folded;
	bool has_overflowed;
	bool has_erred;	 /* it may have been on a wrong path */
	bool has_failed; /* out of memory */
	struct look look;
};

/* What a forked child goes on from. */
struct call_snapshot {
	struct position base;
	struct position home;
	uint64_t home_stack;
	bool is_home_reused;
	struct parked parked;
};

/* calls.c: the tree, and the calls on one stack. */
/* Starts afresh, on zeros or on used calls. Only calls_free may follow a failure. */
bool calls_start(struct calls *calls, uint32_t thread, struct parked *parked);
void calls_free(struct calls *calls);
/* At either end of a region: forgets the open calls, and keeps the tree. */
void calls_close_all(struct calls *calls);
void calls_snapshot(struct calls *calls, struct call_snapshot *snapshot);
void calls_restore(struct calls *calls, const struct call_snapshot *snapshot);
void calls_free_snapshot(struct call_snapshot *snapshot);
/* Each node is then written again when it is next needed. */
void calls_forget_numbers(struct calls *calls);
uint32_t calls_unknown_node(struct calls *calls);
/* Gives the new node, or ROOT_NODE if the call could not be given one. */
uint32_t calls_push(struct calls *calls, const struct call *call, uint64_t slot);
/* Makes links of the frames, so that `base` is the thread's position. */
void calls_freeze(struct calls *calls);
/* Drops the frames. */
void calls_move_to(struct calls *calls, struct position position);
/* The node of a link in this thread's tree. */
uint32_t calls_node_of(struct calls *calls, struct link *link);

/* switches.c: all that may involve another stack. `stack` is RSP after the instruction. */
/* Gives the new node, which calls_repeat can use. */
uint32_t calls_enter(struct calls *calls, const struct call *call, uint64_t stack);
/* For an indirect jump, or a return that does not match the innermost frame. */
void calls_unwind(struct calls *calls, uint64_t target, uint64_t stack, bool is_return);
void calls_switch(struct calls *calls, const struct journal_switch *move);
void calls_enter_handler(struct calls *calls, const struct journal_signal *signal);
void calls_leave_handler(struct calls *calls, const struct journal_signal *signal);

static inline bool calls_await_landing(const struct calls *calls)
{
	return !calls->top && link_is(calls->base.link, LINK_SWITCH);
}

/* Enters the node that this site led to from the present one before. False if it is not so easy. */
static inline bool calls_repeat(struct calls *calls, uint32_t node, uint64_t callee, uint64_t stack)
{
	if (!node || calls->nodes[node].call.callee != callee ||
	    stack >= calls->frames[calls->top].slot || calls->top + 1 == calls->frame_capacity)
		return false;
	calls->frames[++calls->top] = (struct call_frame){ stack, calls->node, node };
	calls->nodes[node].calls++;
	calls->node = node;
	return true;
}

static inline void calls_return(struct calls *calls, uint64_t target, uint64_t stack)
{
	if (calls->frames[calls->top].slot == stack - ADDRESS_BYTES && calls->top)
		calls->node = calls->frames[calls->top--].caller;
	else
		calls_unwind(calls, target, stack, true);
}

static inline void calls_jump(struct calls *calls, uint64_t target, uint64_t stack)
{
	if (calls->frames[calls->top].slot < stack)
		calls_unwind(calls, target, stack, false);
}
