#include "calls.h"

#include "instruction.h"

#define RECURSION_HORIZON 64u

uint32_t calls_descend(struct profile *profile, uint32_t parent, uint32_t call_site,
		       uint32_t function)
{
	uint32_t known = map_find(&profile->nodes, parent, pair_key(function, call_site));
	uint64_t above = parent;

	if (known)
		return known;
	/* If a function calls itself from two places, telling them apart doubles each level. */
	for (uint32_t i = 0; above && call_site && i < RECURSION_HORIZON; i++) {
		const struct node *node = node_at(profile, above);

		call_site = node->function == function ? 0 : call_site;
		above = node->parent;
	}
	return map_add(&profile->nodes, parent, pair_key(function, call_site));
}

static uint32_t reach_scope(struct profile *profile, uint32_t node, uint64_t number)
{
	struct scope scope = *(const struct scope *)map_at(&profile->scopes, number);

	if (scope.outer)
		node = reach_scope(profile, node, scope.outer);
	else if (node && node_at(profile, node)->function == scope.function)
		return node;
	return calls_descend(profile, node, 0, (uint32_t)scope.function);
}

uint32_t calls_reach(struct profile *profile, uint32_t node, uint32_t site)
{
	return reach_scope(profile, node, site_at(profile, site)->scope);
}

/* Gives the first of the outermost nodes. */
static uint32_t sum_and_link_nodes(struct profile *profile)
{
	uint32_t first = 0;

	for (uint32_t number = profile->nodes.count; number; number--) {
		struct node *node = node_at(profile, number);
		struct node *parent = node_at(profile, node->parent);
		uint32_t *head = node->parent ? &parent->first_child : &first;

		counts_add(TOTALS(profile, node), node->self, profile->event_count);
		counts_add(TOTALS(profile, parent), TOTALS(profile, node), profile->event_count);
		node->next_sibling = *head;
		*head = number;
	}
	return first;
}

static struct arc *arc_into(struct profile *profile, struct map *arcs, const struct node *node,
			    uint32_t call_site)
{
	return map_get(arcs, pair_key(node_at(profile, node->parent)->function, node->function),
		       call_site);
}

/* A cost counts once for a function or an arc, however many times that is on the stack. */
static void enter_node(struct profile *profile, const struct node *node)
{
	struct function *function = function_at(profile, node->function);
	const uint64_t *totals = TOTALS(profile, node);
	bool is_outermost = !function->open_count++;

	if (is_outermost)
		counts_add(TOTALS(profile, function), totals, profile->event_count);
	if (!node->parent)
		return;

	struct arc *arc = arc_into(profile, &profile->arcs, node, 0);
	count_add(&arc->calls, node->calls);
	if (!arc->open_count++)
		counts_add(arc->total, totals, profile->event_count);
	arc = arc_into(profile, &profile->site_arcs, node, node->call_site);
	count_add(&arc->calls, node->calls);
	if (is_outermost)
		counts_add(arc->total, totals, profile->event_count);
}

static void leave_node(struct profile *profile, const struct node *node)
{
	function_at(profile, node->function)->open_count--;
	if (node->parent)
		arc_into(profile, &profile->arcs, node, 0)->open_count--;
}

/* Without recursion of its own, since the tree may be a million deep. */
static void walk_tree(struct profile *profile)
{
	for (uint64_t number = sum_and_link_nodes(profile); number;) {
		const struct node *node = node_at(profile, number);

		enter_node(profile, node);
		number = node->first_child;
		while (!number && node) {
			leave_node(profile, node);
			number = node->next_sibling;
			node = node->parent ? node_at(profile, node->parent) : NULL;
		}
	}
}

/* Edges know of calls even without call paths, and of the jumps that stand in for calls. */
static void count_calls_by_edges(struct profile *profile, struct map *counts)
{
	foreach_row (const struct edge, edge, profile->edges) {
		const struct site *from = site_at(profile, edge->from);
		const struct site *to = site_at(profile, edge->to);
		struct function *callee = function_at(profile, to->home);
		bool is_jump_in = from->home != to->home && from->kind != BRANCH_RETURN &&
				  site_starts_function(profile, to);

		if (!edge->to && branch_is_call(from->kind) && !profile->has_call_paths)
			profile->has_call_counts = false;
		if (!edge->to || !(branch_is_call(from->kind) || is_jump_in))
			continue;
		count_add(&callee->calls, edge->taken);
		if (is_jump_in && !branch_is_call(from->kind) &&
		    function_is_passage(function_at(profile, from->home)))
			continue;
		count_add(&map_entry(counts, from->function, to->home)->count, edge->taken);
		if (callee->target)
			count_add(&map_entry(counts, from->function, callee->target)->count,
				  edge->taken);
	}
}

/* Edges and the tree may each miss calls that the other has. */
static void count_calls(struct profile *profile)
{
	struct map counts = { 0 }; /* by caller and callee, and then by callee alone */

	count_calls_by_edges(profile, &counts);
	foreach_row (const struct map_entry, counted, counts) {
		struct arc *arc =
			map_get(&profile->arcs,
				pair_key((uint32_t)counted->first, (uint32_t)counted->second), 0);

		arc->calls = counted->count > arc->calls ? counted->count : arc->calls;
	}
	map_clear(&counts);
	foreach_row (const struct arc, arc, profile->arcs)
		count_add(&map_entry(&counts, 0, arc->callee)->count, arc->calls);
	foreach_row (const struct map_entry, counted, counts) {
		struct function *function = function_at(profile, counted->second);

		function->calls =
			counted->count > function->calls ? counted->count : function->calls;
	}
	map_clear(&counts);
}

void calls_finish(struct profile *profile)
{
	jumps_resolve(profile);
	if (profile->has_call_paths)
		walk_tree(profile);
	if (profile->has_call_counts)
		count_calls(profile);
	/* A backend may charge a path a whole block at once, and a block may span inlined code. */
	for (uint32_t i = 1; profile->has_call_paths && i <= profile->functions.count; i++) {
		struct function *function = function_at(profile, i);

		for (uint32_t event = 0; event < profile->event_count; event++)
			if (TOTALS(profile, function)[event] < function->self[event])
				TOTALS(profile, function)[event] = function->self[event];
	}
}

static uint32_t add_stack(struct map *stacks, uint32_t parent, uint32_t function)
{
	uint32_t depth = ((struct stack *)map_at(stacks, parent))->depth + 1;
	uint32_t number = map_add(stacks, parent, function);

	((struct stack *)map_at(stacks, number))->depth = depth;
	return number;
}

static void charge_stack(const struct profile *profile, struct map *stacks, uint32_t number,
			 const uint64_t *costs)
{
	counts_add(((struct stack *)map_at(stacks, number))->self, costs, profile->event_count);
}

static void gather_paths(struct profile *profile, struct map *stacks)
{
	uint32_t *stack_of = calloc(profile->nodes.count + 1, sizeof(*stack_of));

	for (uint32_t i = 1; memory_note(stack_of) && i <= profile->nodes.count; i++) {
		const struct node *node = node_at(profile, i);
		uint32_t parent = stack_of[node->parent];
		const struct stack *above = map_at(stacks, parent);

		if (above->depth > MAX_SHOWN_DEPTH)
			parent = (uint32_t)above->parent;
		else if (above->depth == MAX_SHOWN_DEPTH)
			parent = add_stack(stacks, parent,
					   profile_add_label(profile, "[deeper calls]"));
		stack_of[i] = add_stack(stacks, parent, node->function);
		charge_stack(profile, stacks, stack_of[i], node->self);
	}
	free(stack_of);
}

static uint32_t add_scope_stack(struct profile *profile, struct map *stacks, uint32_t root,
				uint64_t number)
{
	const struct scope *scope = map_at(&profile->scopes, number);

	return number ? add_stack(stacks, add_scope_stack(profile, stacks, root, scope->outer),
				  (uint32_t)scope->function)
		      : root;
}

static void gather_flat(struct profile *profile, struct map *stacks, bool wants_modules)
{
	foreach_row (const struct site, site, profile->sites) {
		const char *name = module_at(profile, site->module)->name;
		uint32_t root =
			wants_modules ? add_stack(stacks, 0, profile_add_label(profile, name)) : 0;

		charge_stack(profile, stacks, add_scope_stack(profile, stacks, root, site->scope),
			     site->self);
	}
}

void calls_gather_stacks(struct profile *profile, struct map *stacks, bool wants_modules)
{
	*stacks = (struct map){ .row_bytes = sizeof(struct stack) +
					     2 * sizeof(uint64_t) * profile->event_count };
	if (profile->has_call_paths)
		gather_paths(profile, stacks);
	else
		gather_flat(profile, stacks, wants_modules);
	for (uint32_t number = stacks->count; number; number--) {
		struct stack *stack = map_at(stacks, number);

		counts_add(TOTALS(profile, stack), stack->self, profile->event_count);
		counts_add(TOTALS(profile, (struct stack *)map_at(stacks, stack->parent)),
			   TOTALS(profile, stack), profile->event_count);
	}
}
