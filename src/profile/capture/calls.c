#include "calls.h"

#include <stdlib.h>

/* Recursion is kept in full up to either of these, and folded from there on. */
#define MAX_RECURSION_DEPTH 1024u
#define MAX_RECURSIVE_NODES 4096u
#define MAX_NODES (1u << 22)
#define MAX_PARKED (1u << 20)
#define ADDRESS_BYTES sizeof(uint64_t)

void calls_free(struct calls *calls)
{
	free(calls->frames);
	free(calls->nodes);
	pairs_clear(&calls->children);
	pairs_clear(&calls->parked);
	*calls = (struct calls){ 0 };
}

bool calls_start(struct calls *calls)
{
	calls_free(calls);
	if (!array_reserve(&calls->frames, &calls->frame_capacity, 2, sizeof(*calls->frames)) ||
	    !array_reserve(&calls->nodes, &calls->node_capacity, 1, sizeof(*calls->nodes)))
		return false;
	calls->frames[0].slot = UINT64_MAX;
	calls->node_count = 1;
	return true;
}

void calls_close_all(struct calls *calls)
{
	calls->node = ROOT_NODE;
	calls->top = calls->floor_top = calls->stack_floor = 0;
	pairs_clear(&calls->parked);
}

static bool is_same_call(const struct call *a, const struct call *b)
{
	return a->site == b->site && a->callee == b->callee && a->kind == b->kind;
}

/*
 * A recursive call is folded onto the same call further out, but only where no other call drops out
 * of the path that way. So every function's total stays exact.
 */
static uint32_t make_child(struct calls *calls, const struct call *call)
{
	struct call_node parent = calls->nodes[calls->node];
	uint32_t earlier = calls->node;

	while (earlier && !is_same_call(&calls->nodes[earlier].call, call))
		earlier = calls->nodes[earlier].parent;
	if (earlier && calls->nodes[earlier].distinct_calls == parent.distinct_calls &&
	    (parent.depth >= MAX_RECURSION_DEPTH ||
	     calls->recursive_nodes >= MAX_RECURSIVE_NODES)) {
		calls->has_folded = true;
		return earlier;
	}
	if (calls->node_count == MAX_NODES) {
		calls->has_overflowed = true;
		return earlier ? earlier : calls->node;
	}
	if (!array_reserve(&calls->nodes, &calls->node_capacity, calls->node_count + 1,
			   sizeof(*calls->nodes))) {
		calls->has_failed = true;
		return calls->node;
	}
	calls->recursive_nodes += earlier != ROOT_NODE;
	calls->nodes[calls->node_count] =
		(struct call_node){ .call = *call,
				    .parent = calls->node,
				    .depth = parent.depth + 1,
				    .distinct_calls = parent.distinct_calls + !earlier };
	return calls->node_count++;
}

static uint32_t find_child(struct calls *calls, const struct call *call)
{
	uint64_t key = call->site * UINT64_C(0xff51afd7ed558ccd) + call->callee;
	const struct pair *known;

	for (; (known = pairs_find(&calls->children, calls->node, key)); key++)
		if (is_same_call(&calls->nodes[known->link].call, call))
			return known->link;

	uint32_t child = make_child(calls, call);
	if (is_same_call(&calls->nodes[child].call, call))
		pairs_add(&calls->children, calls->node, key)->link = child;
	return child;
}

/* Gives ROOT_NODE if the call could not be given a node. */
static uint32_t push(struct calls *calls, const struct call *call, uint64_t slot, uint64_t times)
{
	if (!array_reserve(&calls->frames, &calls->frame_capacity, calls->top + 2,
			   sizeof(*calls->frames))) {
		calls->has_failed = true;
		return ROOT_NODE;
	}

	uint32_t child = find_child(calls, call);
	calls->frames[++calls->top] = (struct call_frame){ slot, calls->node, child };
	calls->node = child;
	if (!is_same_call(&calls->nodes[child].call, call))
		return ROOT_NODE;
	calls->nodes[child].calls += times;
	return child;
}

static uint64_t return_address_of(const struct call_node *node)
{
	return node->call.site + node->call.length;
}

static void pop(struct calls *calls)
{
	calls->node = calls->frames[calls->top--].caller;
	if (calls->top <= calls->floor_top)
		calls->floor_top = calls->stack_floor = 0;
}

/* Ends the calls whose slots lie below `stack`. Tells whether there were any. */
static bool park_below(struct calls *calls, uint64_t stack)
{
	size_t top = calls->top;

	if (calls->parked.used >= MAX_PARKED)
		pairs_clear(&calls->parked);
	while (calls->top &&
	       (calls->frames[calls->top].slot < stack || stack < calls->stack_floor)) {
		const struct call_frame *frame = &calls->frames[calls->top];
		struct pair *parked = pairs_get(&calls->parked, 0, frame->slot);

		parked->count = return_address_of(&calls->nodes[frame->node]);
		parked->link = frame->caller;
		pop(calls);
	}
	return calls->top != top;
}

uint32_t calls_enter(struct calls *calls, const struct call *call, uint64_t stack)
{
	/* Code calls its next instruction only to learn its own address. */
	if (call->callee == call->site + call->length)
		return ROOT_NODE;

	bool has_moved = park_below(calls, stack + 1);
	uint32_t child = push(calls, call, stack, 1);
	return has_moved ? ROOT_NODE : child;
}

void calls_unwind(struct calls *calls, uint64_t target, uint64_t stack, bool is_return)
{
	bool has_ended_calls = park_below(calls, stack);
	const struct pair *parked = pairs_find(&calls->parked, 0, stack - ADDRESS_BYTES);
	const struct call_node *node = &calls->nodes[calls->node];

	if (parked && parked->count == target)
		calls->node = parked->link;
	else if (is_return && !has_ended_calls && return_address_of(node) == target)
		calls->node = node->parent; /* the stack was copied elsewhere, as Go does */
}

/* The call outlasts the handler's return, and ends with the sigreturn after it. */
void calls_enter_handler(struct calls *calls, const struct call *call, uint64_t stack,
			 uint64_t alternate_stack)
{
	if (alternate_stack) {
		calls->stack_floor = alternate_stack;
		calls->floor_top = calls->top;
	}
	push(calls, call, stack + ADDRESS_BYTES, 1);
}

void calls_leave_handler(struct calls *calls, uint64_t stack)
{
	park_below(calls, stack);

	const struct pair *parked = pairs_find(&calls->parked, 0, stack);
	if (calls->top && calls->frames[calls->top].slot == stack)
		pop(calls);
	else if (parked)
		calls->node = parked->link;
}

struct call_snapshot *calls_snapshot(const struct calls *calls)
{
	struct call_snapshot *snapshot =
		malloc(sizeof(*snapshot) + calls->top * sizeof(*snapshot->calls));

	if (!snapshot)
		return NULL;
	snapshot->count = calls->top;
	for (size_t i = 0; i < calls->top; i++)
		snapshot->calls[i] =
			(struct open_call){ calls->nodes[calls->frames[i + 1].node].call,
					    calls->frames[i + 1].slot };
	return snapshot;
}

void calls_restore(struct calls *calls, const struct call_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		push(calls, &snapshot->calls[i].call, snapshot->calls[i].slot, 0);
}
