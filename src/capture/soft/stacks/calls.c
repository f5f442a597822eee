#include "calls.h"

/* Recursion is kept in full up to either of these, and folded from there on. */
#define MAX_RECURSION_DEPTH 1024u
#define MAX_RECURSIVE_NODES 4096u
#define MAX_NODES (1u << 22)

static const struct call unknown_call = { .kind = CALL_UNKNOWN };

void calls_free(struct calls *calls)
{
	free(calls->frames);
	free(calls->nodes);
	free(calls->look.words.items);
	free((void *)calls->unplaced.items);
	map_clear(&calls->children);
	link_release(calls->base.link);
	link_release(calls->home.link);
	*calls = (struct calls){ 0 };
}

bool calls_start(struct calls *calls, uint32_t thread, struct parked *parked)
{
	calls_free(calls);
	if (!array_reserve(&calls->frames, &calls->frame_capacity, 2, sizeof(*calls->frames)) ||
	    !array_reserve(&calls->nodes, &calls->node_capacity, 1, sizeof(*calls->nodes)))
		return false;
	calls->frames[0].slot = UINT64_MAX;
	calls->node_count = 1;
	calls->thread = thread;
	calls->parked = parked;
	return true;
}

void calls_close_all(struct calls *calls)
{
	calls_move_to(calls, (struct position){ 0 });
	link_release(calls->home.link);
	calls->home.link = NULL;
	calls->is_in_region = true;
}

static bool is_same_call(const struct call *a, const struct call *b)
{
	return a->site == b->site && a->callee == b->callee && a->kind == b->kind;
}

/* The same call further out, or ROOT_NODE. What lies outside a coroutine may yet be cut off. */
static uint32_t find_earlier(const struct calls *calls, uint32_t node, const struct call *call)
{
	while (node && !is_same_call(&calls->nodes[node].call, call))
		node = calls->nodes[node].call.kind == CALL_START ? ROOT_NODE
								  : calls->nodes[node].parent;
	return node;
}

static uint32_t add_node(struct calls *calls, uint32_t parent, const struct call *call,
			 bool is_recursive)
{
	if (!array_reserve(&calls->nodes, &calls->node_capacity, calls->node_count + 1,
			   sizeof(*calls->nodes))) {
		calls->has_failed = true;
		return parent;
	}
	calls->recursive_nodes += is_recursive;
	calls->nodes[calls->node_count] = (struct call_node){
		.call = *call,
		.parent = parent,
		.depth = calls->nodes[parent].depth + 1,
		.distinct_calls = (calls->nodes[parent].distinct_calls + !is_recursive) & INT32_MAX
	};
	return calls->node_count++;
}

static uint32_t find_child(struct calls *calls, uint32_t parent, const struct call *call);

/*
 * A recursive call is folded onto the same call further out, but only where no other call drops out
 * of the path that way. So every function's total stays exact.
 */
static uint32_t make_child(struct calls *calls, uint32_t parent, const struct call *call)
{
	const struct call_node *above = &calls->nodes[parent];
	bool is_full = calls->node_count >= MAX_NODES;

	if (is_full && parent && above->call.kind == CALL_UNKNOWN) {
		calls->has_overflowed = true;
		return parent;
	}

	uint32_t earlier = find_earlier(calls, parent, call);
	if (earlier && calls->nodes[earlier].distinct_calls == above->distinct_calls &&
	    (is_full || above->depth >= MAX_RECURSION_DEPTH ||
	     calls->recursive_nodes >= MAX_RECURSIVE_NODES)) {
		calls->has_folded = true;
		return earlier;
	}
	if (!is_full || call->kind == CALL_UNKNOWN)
		return add_node(calls, parent, call, earlier != ROOT_NODE);
	calls->has_overflowed = true;
	return find_child(calls, parent, &unknown_call);
}

static uint32_t find_child(struct calls *calls, uint32_t parent, const struct call *call)
{
	uint64_t key = call->site * UINT64_C(0xff51afd7ed558ccd) + call->callee;

	for (uint32_t row; (row = map_find(&calls->children, parent, key)); key++) {
		const struct map_entry *known = map_at(&calls->children, row);

		if (is_same_call(&calls->nodes[known->link].call, call))
			return known->link;
	}

	uint32_t child = make_child(calls, parent, call);
	if (is_same_call(&calls->nodes[child].call, call))
		map_entry(&calls->children, parent, key)->link = child;
	return child;
}

void calls_forget_numbers(struct calls *calls)
{
	for (uint32_t i = 0; i < calls->node_count; i++)
		calls->nodes[i].number = 0;
}

uint32_t calls_unknown_node(struct calls *calls)
{
	return find_child(calls, ROOT_NODE, &unknown_call);
}

uint32_t calls_push(struct calls *calls, const struct call *call, uint64_t slot)
{
	if (!array_reserve(&calls->frames, &calls->frame_capacity, calls->top + 2,
			   sizeof(*calls->frames))) {
		calls->has_failed = true;
		return ROOT_NODE;
	}

	uint32_t child = find_child(calls, calls->node, call);
	calls->frames[++calls->top] = (struct call_frame){ slot, calls->node, child };
	calls->node = child;
	if (!is_same_call(&calls->nodes[child].call, call))
		return ROOT_NODE;
	calls->nodes[child].calls++;
	return child;
}

uint32_t calls_node_of(struct calls *calls, struct link *link)
{
	for (; link && link->thread != calls->thread; link = link->outer.link)
		calls->has_failed |= !ARRAY_ADD(calls->unplaced, link);

	uint32_t node = link ? link->node : ROOT_NODE;
	while (calls->unplaced.count) {
		link = calls->unplaced.items[--calls->unplaced.count];
		node = link->kind == LINK_SWITCH ? node : find_child(calls, node, &link->call);
		link->thread = calls->thread;
		link->node = node;
	}
	return node;
}

void calls_move_to(struct calls *calls, struct position position)
{
	const struct link *link = link_hold(position.link);
	bool awaits_code =
		link_is(link, LINK_SWITCH) || (link_is(link, LINK_START) && !link->has_called);

	link_release(calls->base.link);
	calls->base = position;
	calls->top = 0;
	calls->frames[0].slot = awaits_code ? 0 : position_slot(position);
	calls->node = calls_node_of(calls, position.link);
}

void calls_freeze(struct calls *calls)
{
	struct position *base = &calls->base;

	for (size_t i = 1; i <= calls->top; i++) {
		const struct call_frame *frame = &calls->frames[i];
		struct link *link = link_create(*base, LINK_CALL, &calls->nodes[frame->node].call,
						frame->slot - base->shift);

		if (!link) {
			calls->has_failed = true;
			break;
		}
		link->thread = calls->thread;
		link->node = frame->node;
		link_release(base->link);
		base->link = link;
	}
	calls_move_to(calls, *base);
}

void calls_snapshot(struct calls *calls, struct call_snapshot *snapshot)
{
	calls_freeze(calls);
	*snapshot = (struct call_snapshot){ calls->base, calls->home, calls->home_stack,
					    .is_home_reused = calls->is_home_reused };
	link_hold(snapshot->base.link);
	link_hold(snapshot->home.link);
	parked_copy(&snapshot->parked, calls->parked);
}

void calls_restore(struct calls *calls, const struct call_snapshot *snapshot)
{
	calls_move_to(calls, snapshot->base);
	calls->home = snapshot->home;
	calls->home_stack = snapshot->home_stack;
	calls->is_home_reused = snapshot->is_home_reused;
	link_hold(calls->home.link);
	/* The child of a vfork shares its parent's. */
	if (!calls->parked->serial)
		parked_copy(calls->parked, &snapshot->parked);
	calls->has_failed |= snapshot->parked.has_failed;
}

void calls_free_snapshot(struct call_snapshot *snapshot)
{
	link_release(snapshot->base.link);
	link_release(snapshot->home.link);
	parked_free(&snapshot->parked);
}
