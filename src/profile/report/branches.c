#include "branches.h"

#include "follower.h"
#include "instruction.h"

#define CACHE_BITS 16

/* A trace takes the same few branches again and again, so each is looked up once. */
struct cached_branch {
	struct known_branch known;
	uint64_t view;
	uint32_t edge;
	/* The stretch that last led to it, and that one's start. */
	uint32_t stretch;
	uint64_t arrival;
};

struct thread_state {
	struct follower follower;
	/* The site where the latest branch went, times 2, plus 1 if from outside; or 0 at a gap. */
	uint64_t arrival;
};

struct branch_loader {
	struct walk *walk;
	struct profile *profile;
	ARRAY(struct thread_state) threads;
	struct cached_branch cache[1u << CACHE_BITS];
};

struct branch_loader *branches_start(struct walk *walk)
{
	struct branch_loader *loader = calloc(1, sizeof(*loader));

	if (!loader)
		return NULL;
	loader->walk = walk;
	loader->profile = walk->profile;
	return loader;
}

void branches_end(struct branch_loader *loader)
{
	if (!loader)
		return;
	foreach (thread, loader->threads)
		follower_reset(&thread->follower);
	free(loader->threads.items);
	free(loader);
}

static void look_up(struct branch_loader *loader, const struct recording_origin *origin,
		    const struct recording_branch *branch, struct cached_branch *cached)
{
	struct profile *profile = loader->profile;
	struct known_branch known = { branch->from, branch->to, .kind = branch->kind };
	struct instruction instruction;

	known.from_site = walk_site(loader->walk, origin, branch->from);
	known.to_site = branch->to ? walk_site(loader->walk, origin, branch->to) : 0;

	const struct site *to = site_at(profile, known.to_site);
	known.to_home = to->home;
	known.is_to_start = site_starts_function(profile, to);

	struct site *from = site_at(profile, known.from_site);
	known.from_home = from->home;
	*cached = (struct cached_branch){ .view = walk_view(loader->walk, origin) };
	if (known.kind != BRANCH_SIGNAL) {
		if (instruction_read(symbols_of(profile, from), from->address, &instruction,
				     NULL)) {
			known.kind = known.kind ? known.kind : (uint8_t)instruction.kind;
			known.bytes = (uint8_t)instruction.bytes;
		}
		from->kind = known.kind;
		cached->edge = rows_add(&profile->edges, known.from_site, known.to_site);
		profile->has_branches = true;
	}
	cached->known = known;
}

static struct cached_branch *find(struct branch_loader *loader,
				  const struct recording_origin *origin, uint64_t view,
				  const struct recording_branch *branch)
{
	uint64_t hash = (branch->from + (branch->to << 20)) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_branch *cached = &loader->cache[hash >> (64 - CACHE_BITS)];

	if (cached->view != view || cached->known.from != branch->from ||
	    cached->known.to != branch->to || (branch->kind && cached->known.kind != branch->kind))
		look_up(loader, origin, branch, cached);
	return cached;
}

static void count_branch(struct profile *profile, struct cached_branch *cached, uint8_t flags,
			 uint64_t *arrival)
{
	const struct known_branch *known = &cached->known;
	struct edge *edge = rows_at(&profile->edges, cached->edge);

	edge->taken++;
	if (flags & BRANCH_MISPREDICTED) {
		edge->mispredicted++;
		profile->has_mispredictions = true;
	}
	if (*arrival && cached->arrival != *arrival) {
		cached->arrival = *arrival;
		cached->stretch = stretch_add(profile, (uint32_t)(*arrival / 2), known->from_site,
					      *arrival % 2);
	}
	if (*arrival)
		((struct stretch *)rows_at(&profile->stretches, cached->stretch))->count++;
	*arrival = known->to_site
			   ? 2 * (uint64_t)known->to_site + (known->from_home != known->to_home)
			   : 0;
}

static struct thread_state *thread_state(struct branch_loader *loader, uint32_t number)
{
	if (!memory_note(ARRAY_RESERVE(loader->threads, number + 1)))
		return rows_none();
	if (loader->threads.count <= number)
		loader->threads.count = number + 1;
	return &loader->threads.items[number];
}

static void give_up_on_calls(struct profile *profile)
{
	profile->has_call_paths = false;
	rows_clear(&profile->nodes);
	profile_note(profile,
		     "The trace has over %u call paths, so totals are left out; 'tare record -g' "
		     "gives them.",
		     MAX_TRACE_NODES);
}

static void add_trace(struct branch_loader *loader, const struct recording_branches *item)
{
	struct profile *profile = loader->profile;
	struct thread_state *thread = thread_state(loader, item->origin.thread);
	uint64_t view = walk_view(loader->walk, &item->origin);

	for (size_t i = 0; i < item->count; i++) {
		struct cached_branch *cached =
			find(loader, &item->origin, view, &item->branches[i]);
		bool is_instruction = cached->known.kind != BRANCH_SIGNAL;

		if (is_instruction) {
			count_branch(profile, cached, item->branches[i].flags, &thread->arrival);
			site_at(profile, cached->known.from_site)->self[0]++;
			profile->events[0].charged++;
		} else {
			thread->arrival = 2 * (uint64_t)cached->known.to_site + 1;
		}
		if (!profile->has_call_paths)
			continue;

		struct known_branch known = cached->known;
		known.to_home = known.to_site ? known.to_home : known.from_home;
		node_at(profile, follower_take(&thread->follower, profile, &known))->self[0] +=
			is_instruction;
		if (profile->nodes.count > MAX_TRACE_NODES)
			give_up_on_calls(profile);
	}
}

static void add_branch_stack(struct branch_loader *loader, const struct recording_sample *sample)
{
	uint64_t view = walk_view(loader->walk, &sample->origin), arrival = 0;

	for (uint32_t i = sample->branch_count; i-- > 0;) {
		const struct recording_branch *branch = &sample->branches[i];

		if (branch->kind == BRANCH_SIGNAL || !branch->from)
			arrival = 0;
		else
			count_branch(loader->profile, find(loader, &sample->origin, view, branch),
				     branch->flags, &arrival);
	}
}

static void add_edges(struct branch_loader *loader, const struct recording_edges *item)
{
	struct profile *profile = loader->profile;

	for (size_t i = 0; i < item->count; i++) {
		const struct recording_edge *edge = &item->edges[i];
		struct recording_branch branch = { edge->from, edge->to,
						   .kind = (uint8_t)edge->kind };
		struct cached_branch cached;

		look_up(loader, &item->origin, &branch, &cached);
		count_add(&((struct edge *)rows_at(&profile->edges, cached.edge))->taken,
			  edge->taken);
		if (edge->executed > edge->taken)
			count_add(&site_at(profile, cached.known.from_site)->not_taken,
				  edge->executed - edge->taken);
	}
}

/* After its last taken branch, a thread that was not killed ran on to its exit. */
static void end_thread(struct branch_loader *loader, struct thread_state *thread, bool has_exited)
{
	struct profile *profile = loader->profile;

	if (has_exited && thread->arrival > 1 && !profile->has_gaps) {
		uint32_t stretch = stretch_add(profile, (uint32_t)(thread->arrival / 2), 0, false);

		((struct stretch *)rows_at(&profile->stretches, stretch))->count++;
	}
	thread->arrival = 0;
	follower_reset(&thread->follower);
}

void branches_add(struct branch_loader *loader, const struct recording_item *item)
{
	if (item->kind == ITEM_BRANCHES && loader->profile->mode == RECORDING_TRACE)
		add_trace(loader, &item->branches);
	else if (item->kind == ITEM_SAMPLE)
		add_branch_stack(loader, &item->sample);
	else if (item->kind == ITEM_EDGES)
		add_edges(loader, &item->edges);
	else if (item->kind == ITEM_LOSS && item->loss.kind != LOSS_MARKS)
		end_thread(loader, thread_state(loader, item->loss.thread), false);
	else if (item->kind == ITEM_THREAD_END)
		end_thread(loader, thread_state(loader, item->thread_end.origin.thread),
			   !item->thread_end.signal);
	else if (item->kind == ITEM_END)
		foreach (thread, loader->threads)
			end_thread(loader, thread, item->end.has_status && !item->end.signal);
}
