/* A trace has only the branches that were taken. The rest lie in the stretches between them. */
#include "branches.h"

#include "instruction.h"

#define MAX_STRETCH_BYTES (1u << 20)

typedef ARRAY(uint64_t) address_list;

/* Gathers the conditional branches on the way. False if the code cannot have run so. */
static bool run_through(const struct symbols *symbols, uint64_t start, const struct site *last,
			address_list *passed)
{
	struct instruction instruction;

	passed->count = 0;
	for (uint64_t at = start; !last || at != last->address; at += instruction.bytes) {
		if (at - start > MAX_STRETCH_BYTES || (last && at > last->address) ||
		    !instruction_read(symbols, at, &instruction, NULL) ||
		    instruction.kind > BRANCH_CONDITIONAL)
			return false;
		if (!last && instruction.is_system_call)
			return true;
		if (instruction.kind == BRANCH_CONDITIONAL && !memory_note(ARRAY_ADD(*passed, at)))
			return false;
	}
	return true;
}

/*
 * A filter keeps a branch if it wants either end. So a function with a branch of its own inside it
 * was wanted, and none of its branches is missing; of another function that is not known.
 */
static void find_whole_functions(const struct profile *profile, struct map *whole)
{
	foreach_row (const struct edge, edge, profile->edges) {
		uint32_t home = site_at(profile, edge->from)->home;

		if (home == site_at(profile, edge->to)->home)
			map_add(whole, home, 0);
	}
}

void stretches_finish(struct profile *profile)
{
	struct map whole = { 0 };
	address_list passed = { 0 };

	if (profile->has_gaps)
		find_whole_functions(profile, &whole);
	foreach_row (struct stretch, stretch, profile->stretches) {
		const struct site first = *site_at(profile, stretch->first);
		const struct site *last = stretch->last ? site_at(profile, stretch->last) : NULL;

		if ((last && last->module != first.module) ||
		    !run_through(symbols_of(profile, &first), first.address, last, &passed) ||
		    (profile->has_gaps && passed.count && !map_find(&whole, first.home, 0))) {
			stretch->count = 0;
			continue;
		}
		foreach (address, passed) {
			struct site *site =
				site_at(profile, profile_add_site(profile, (uint32_t)first.module,
								  *address));

			site->kind = BRANCH_CONDITIONAL;
			count_add(&site->not_taken, stretch->count);
		}
	}
	free(passed.items);
	map_clear(&whole);
}

/* Runs of the code that have come in at a site and not yet left by a taken branch. */
struct inflow {
	uint32_t site;
	bool is_from_outside;
	uint64_t count;
};

struct sweep {
	struct profile *profile;
	ARRAY(struct inflow) open;
	struct map arrivals; /* by site, and whether from outside */
	address_list passed;
};

static int by_place(const void *left, const void *right, const void *context)
{
	const struct site *a = left, *b = right;

	(void)context;
	return a->module != b->module ? ORDER(a->module, b->module) : ORDER(a->address, b->address);
}

static void add_arrival(struct sweep *sweep, uint32_t site, bool is_from_outside, uint64_t count)
{
	count_add(&map_entry(&sweep->arrivals, site, is_from_outside)->count, count);
}

/* If the targets of returns were not kept, each call is taken to come back. */
static void gather_arrivals(struct sweep *sweep)
{
	struct profile *profile = sweep->profile;
	struct instruction instruction;
	bool has_returns = false;

	foreach_row (const struct edge, edge, profile->edges) {
		const struct site *from = site_at(profile, edge->from);

		has_returns |= edge->to && from->kind == BRANCH_RETURN;
		if (edge->to)
			add_arrival(sweep, (uint32_t)edge->to,
				    from->home != site_at(profile, edge->to)->home, edge->taken);
	}
	for (uint32_t i = profile->sites.count; i && !has_returns; i--) {
		const struct site call = *site_at(profile, i);

		if (branch_is_call(call.kind) &&
		    instruction_read(symbols_of(profile, &call), call.address, &instruction, NULL))
			add_arrival(sweep,
				    profile_add_site(profile, (uint32_t)call.module,
						     call.address + instruction.bytes),
				    true, call.taken);
	}
}

/* Which run leaves where is unknown, but any pairing covers each instruction equally often. */
static void leave_at(struct sweep *sweep, uint32_t number)
{
	struct profile *profile = sweep->profile;
	const struct site *site = site_at(profile, number);

	for (uint64_t left = site->taken; left && sweep->open.count;) {
		struct inflow *inflow = &sweep->open.items[sweep->open.count - 1];
		const struct site *first = site_at(profile, inflow->site);
		uint64_t count = inflow->count < left ? inflow->count : left;

		if (first->module != site->module ||
		    !run_through(symbols_of(profile, site), first->address, site, &sweep->passed)) {
			sweep->open.count = 0;
			return;
		}
		count_add(
			&stretch_get(profile, inflow->site, number, inflow->is_from_outside)->count,
			count);
		left -= count;
		inflow->count -= count;
		sweep->open.count -= !inflow->count;
	}
}

void stretches_from_edges(struct profile *profile)
{
	struct sweep sweep = { .profile = profile };

	gather_arrivals(&sweep);

	number_list sites = rows_sorted(&profile->sites, by_place, NULL);
	foreach (site, sites) {
		for (int is_from_outside = 0; is_from_outside <= 1; is_from_outside++) {
			const struct map_entry *arrived =
				map_peek(&sweep.arrivals, *site, (uint64_t)is_from_outside);
			struct inflow inflow = { *site, is_from_outside, arrived->count };

			if (inflow.count)
				memory_note(ARRAY_ADD(sweep.open, inflow));
		}
		leave_at(&sweep, *site);
	}
	free(sites.items);
	free(sweep.open.items);
	free(sweep.passed.items);
	map_clear(&sweep.arrivals);
}
