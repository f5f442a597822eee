/*
 * Follows a thread's calls, and keeps the tree of the paths that it has been on.
 *
 * A call is open for as long as its return address is on the stack, so RSP tells what has ended,
 * however it ended. Calls that end without their own return are parked, in case the thread has
 * only moved to another stack and comes back.
 */
#ifndef CAPTURE_CALLS_H
#define CAPTURE_CALLS_H

#include "array.h"
#include "pairs.h"

#define ROOT_NODE 0u

/* One call, wherever it was made from. */
struct call {
	uint64_t site;
	uint64_t callee;
	uint8_t length; /* of the instruction; 0 for a signal */
	uint8_t kind;	/* a branch_kind */
};

struct call_node {
	struct call call;
	uint64_t calls; /* since it was last written */
	uint32_t parent;
	uint32_t number; /* in the recording, or 0 */
	uint32_t depth;
	uint32_t distinct_calls; /* along its path */
};

struct call_frame {
	uint64_t slot; /* where the return address is */
	uint32_t caller;
	uint32_t node;
};

struct calls {
	uint32_t node; /* the thread's present one */
	size_t top;    /* frame 0 lies above every stack */
	/* While a handler is on an alternate stack: its lowest address, and the frame below. */
	uint64_t stack_floor;
	size_t floor_top;
	struct call_frame *frames;
	size_t frame_capacity;
	struct call_node *nodes;
	size_t node_capacity;
	uint32_t node_count;
	uint32_t recursive_nodes;
	struct pairs children;
	struct pairs parked; /* by slot: the return address, and the caller as `link` */
	bool has_folded;
	bool has_overflowed;
	bool has_failed; /* out of memory */
};

/* The open calls of a thread that forked. */
struct call_snapshot {
	size_t count;
	struct open_call {
		struct call call;
		uint64_t slot;
	} calls[];
};

/* Starts afresh, on zeros or on used calls. Only calls_free may follow a failure. */
bool calls_start(struct calls *calls);
void calls_free(struct calls *calls);
/* Forgets the open calls, and keeps the tree. */
void calls_close_all(struct calls *calls);
/* The caller frees it. NULL means out of memory. */
struct call_snapshot *calls_snapshot(const struct calls *calls);
void calls_restore(struct calls *calls, const struct call_snapshot *snapshot);

/* `stack` is RSP after the instruction. Gives the new node, which calls_repeat can use. */
uint32_t calls_enter(struct calls *calls, const struct call *call, uint64_t stack);
/* For an indirect jump, or a return that does not match the innermost call. */
void calls_unwind(struct calls *calls, uint64_t target, uint64_t stack, bool is_return);
void calls_enter_handler(struct calls *calls, const struct call *call, uint64_t stack,
			 uint64_t alternate_stack);
void calls_leave_handler(struct calls *calls, uint64_t stack);

/* Enters the node that this site led to from the present one before. False if it is not so easy. */
static inline bool calls_repeat(struct calls *calls, uint32_t node, uint64_t callee, uint64_t stack)
{
	if (!node || calls->nodes[node].call.callee != callee ||
	    stack >= calls->frames[calls->top].slot || stack < calls->stack_floor ||
	    calls->top + 1 == calls->frame_capacity)
		return false;
	calls->frames[++calls->top] = (struct call_frame){ stack, calls->node, node };
	calls->nodes[node].calls++;
	calls->node = node;
	return true;
}

static inline void calls_return(struct calls *calls, uint64_t target, uint64_t stack)
{
	if (calls->frames[calls->top].slot == stack - sizeof(uint64_t) &&
	    calls->top > calls->floor_top)
		calls->node = calls->frames[calls->top--].caller;
	else
		calls_unwind(calls, target, stack, true);
}

static inline void calls_jump(struct calls *calls, uint64_t target, uint64_t stack)
{
	if (calls->frames[calls->top].slot < stack || stack < calls->stack_floor ||
	    calls->parked.used)
		calls_unwind(calls, target, stack, false);
}

#endif
