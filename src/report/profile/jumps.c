/*
 * Jumps from one function to another: tail calls, cold parts and the PLT. A recording's call paths
 * are the machine's stack, on which these leave nothing; but its edges have them.
 */
#include "calls.h"

#define STUB_SUFFIX "@plt"
#define MAX_CHAIN 6u
#define MAX_SEARCH_STEPS 2000u

/* The functions after one, up to and with another. */
struct chain {
	uint64_t from, to;
	uint32_t length;
	uint32_t functions[MAX_CHAIN];
};

struct resolver {
	struct profile *profile;
	struct map jumps; /* by their two functions; each links to the next from the same one */
	struct map chains;
	uint32_t *first_jump; /* by function */
};

struct search {
	struct chain trial, found;
	uint32_t found_count, steps;
};

static size_t stub_name_length(const char *name)
{
	size_t length = strlen(name), suffix = strlen(STUB_SUFFIX);

	return length > suffix && !strcmp(name + length - suffix, STUB_SUFFIX) ? length - suffix
									       : 0;
}

bool function_is_passage(const struct function *function)
{
	static const char binder[] = "_dl_runtime_resolve";

	return function->symbol &&
	       (stub_name_length(function->name) || !strncmp(function->name, ".plt", 4) ||
		!strncmp(function->name, binder, strlen(binder)));
}

static void add_jump(struct resolver *resolver, uint32_t from, uint32_t to)
{
	uint32_t known = resolver->jumps.count;
	uint32_t number = map_add(&resolver->jumps, from, to);

	if (number <= known)
		return;
	((struct map_entry *)map_at(&resolver->jumps, number))->link = resolver->first_jump[from];
	resolver->first_jump[from] = number;
}

static void gather_jumps(struct resolver *resolver)
{
	struct profile *profile = resolver->profile;
	struct map bound = { 0 }; /* functions, by name */

	foreach_row (const struct edge, edge, profile->edges) {
		const struct site *from = site_at(profile, edge->from),
				  *to = site_at(profile, edge->to);

		/* An indirect jump into the middle of a function is longjmp, or an exception. */
		if (!edge->to || from->home == to->home || from->kind > BRANCH_INDIRECT_JUMP ||
		    (from->kind == BRANCH_INDIRECT_JUMP && !site_starts_function(profile, to)))
			continue;

		struct function *source = function_at(profile, from->home);
		const struct function *target = function_at(profile, to->home);
		if (!function_is_passage(source))
			add_jump(resolver, from->home, to->home);
		else if (stub_name_length(source->name) && !function_is_passage(target))
			source->target = to->home;
		else
			map_entry(&bound, map_hash(target->name, strlen(target->name)), 0)->link =
				to->home;
	}
	for (uint32_t i = 1; i <= profile->functions.count; i++) {
		struct function *stub = function_at(profile, i);
		size_t length = stub_name_length(stub->name);

		/* A stub that ran once never jumped to its function: the dynamic linker did. */
		if (length && !stub->target)
			stub->target = map_entry(&bound, map_hash(stub->name, length), 0)->link;
		if (stub->target)
			add_jump(resolver, i, stub->target);
	}
	map_clear(&bound);
}

static bool is_on_chain(const struct chain *chain, uint64_t function)
{
	for (uint32_t i = 0; i < chain->length; i++)
		if (chain->functions[i] == function)
			return true;
	return function == chain->from;
}

static void search_from(const struct resolver *resolver, struct search *search, uint64_t function)
{
	struct chain *trial = &search->trial;

	for (uint32_t number = resolver->first_jump[function];
	     number && search->found_count < 2 && ++search->steps < MAX_SEARCH_STEPS;) {
		const struct map_entry *jump = map_at(&resolver->jumps, number);

		number = jump->link;
		if (is_on_chain(trial, jump->second))
			continue;
		trial->functions[trial->length++] = (uint32_t)jump->second;
		if (jump->second == trial->to) {
			search->found = *trial;
			search->found_count++;
		} else if (trial->length < MAX_CHAIN) {
			search_from(resolver, search, jump->second);
		}
		trial->length--;
	}
}

static struct chain find_chain(struct resolver *resolver, uint32_t from, uint32_t to)
{
	struct chain *known = map_get(&resolver->chains, from, to);
	struct search search = { .trial = { .from = from, .to = to } };

	if (known->length)
		return *known;
	search_from(resolver, &search, from);
	if (search.found_count != 1 || search.steps >= MAX_SEARCH_STEPS)
		search.found = (struct chain){ from, to, 1, { to } };
	return *known = search.found;
}

/* Gives the new node for a function that `above`, a new node, jumped to. */
static uint32_t place_jump(struct profile *profile, uint32_t above, uint32_t call_site,
			   uint32_t function)
{
	struct node passage = *node_at(profile, above);

	if (!above || !function_is_passage(function_at(profile, passage.function)))
		return calls_descend(profile, above, call_site, function);

	uint32_t number =
		calls_descend(profile, (uint32_t)passage.parent, passage.call_site, function);
	node_at(profile, number)->passage = passage.passage ? passage.passage : above;
	return number;
}

static uint32_t place_node(struct resolver *resolver, const struct node *old, uint32_t parent)
{
	struct profile *profile = resolver->profile;

	if (old->is_called || !parent || function_at(profile, old->function)->is_inlined)
		return calls_descend(profile, parent, old->call_site, old->function);

	struct chain chain =
		find_chain(resolver, node_at(profile, parent)->function, old->function);
	for (uint32_t i = 0; i < chain.length; i++)
		parent = place_jump(profile, parent, i ? 0 : old->call_site, chain.functions[i]);
	return parent;
}

/* What a stub leads to was called as often as the stub. */
static void pass_calls_on(struct profile *profile)
{
	foreach_row (struct node, node, profile->nodes) {
		const struct node *passage = node_at(profile, node->passage);
		uint32_t target = function_at(profile, passage->function)->target;

		if (node->passage && !function_is_passage(function_at(profile, node->function)) &&
		    (!target || target == node->function))
			node->calls = passage->calls;
	}
}

static void rebuild_tree(struct resolver *resolver)
{
	struct profile *profile = resolver->profile;
	struct map old = profile->nodes;
	uint32_t *placed = calloc(old.count + 1, sizeof(*placed));

	if (!memory_note(placed))
		return;
	profile->nodes = (struct map){ .row_bytes = old.row_bytes };
	for (uint32_t i = 1; i <= old.count; i++) {
		const struct node *node = map_at(&old, i);

		placed[i] = place_node(resolver, node, placed[node->parent]);
		count_add(&node_at(profile, placed[i])->calls, node->calls);
		counts_add(node_at(profile, placed[i])->self, node->self, profile->event_count);
	}
	free(placed);
	map_clear(&old);
	pass_calls_on(profile);
}

void jumps_resolve(struct profile *profile)
{
	struct resolver resolver = { profile, .chains.row_bytes = sizeof(struct chain),
				     .first_jump = calloc(profile->functions.count + 1,
							  sizeof(uint32_t)) };

	if (!memory_note(resolver.first_jump))
		return;
	gather_jumps(&resolver);
	if (profile->has_call_paths)
		rebuild_tree(&resolver);
	map_clear(&resolver.jumps);
	map_clear(&resolver.chains);
	free(resolver.first_jump);
}
