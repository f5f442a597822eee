#include "branches.h"

#include "instruction.h"

#define INDEX_BITS 18
#define MAX_CACHED (1u << 17)
#define WAYS 3u

/* How often a branch ended the stretch from one arrival. */
struct way {
	uint32_t arrival, count;
};

/*
 * A trace takes the same few branches again and again. So each is looked up once, and counted here
 * until it is flushed, which spares most of the cache misses that the profile's rows would cost.
 */
struct cached_branch {
	struct known_branch known;
	uint64_t view;
	uint32_t next, edge, taken;
	struct way ways[WAYS];
};

struct thread_state {
	struct follower follower;
	/* The site where the latest branch went, times 2, plus 1 if from outside; or 0 at a gap. */
	uint32_t arrival;
};

struct branch_loader {
	struct walk *walk;
	struct profile *profile;
	ARRAY(struct thread_state) threads;
	uint32_t cached_count, latest;
	uint32_t index[1u << INDEX_BITS];
	/* From 1, in the order in which they came, so that those that run together lie together. */
	struct cached_branch cache[MAX_CACHED + 1];
};

struct branch_loader *branches_start(struct walk *walk)
{
	struct branch_loader *loader = calloc(1, sizeof(*loader));

	if (loader) {
		loader->walk = walk;
		loader->profile = walk->profile;
	}
	return loader;
}

static void flush_way(struct profile *profile, const struct cached_branch *cached, struct way *way)
{
	if (way->count)
		stretch_get(profile, way->arrival / 2, cached->known.from_site, way->arrival % 2)
			->count += way->count;
	way->count = 0;
}

static void flush_branch(struct profile *profile, struct cached_branch *cached)
{
	edge_at(profile, cached->edge)->taken += cached->taken;
	if (profile->mode == RECORDING_TRACE)
		count_add(&site_at(profile, cached->known.from_site)->self[0], cached->taken);
	for (uint32_t i = 0; i < WAYS; i++)
		flush_way(profile, cached, &cached->ways[i]);
	cached->taken = 0;
}

static void empty_cache(struct branch_loader *loader)
{
	for (uint32_t i = 1; i <= loader->cached_count; i++)
		flush_branch(loader->profile, &loader->cache[i]);
	if (loader->cached_count)
		memset(loader->index, 0, sizeof(loader->index));
	loader->cached_count = 0;
}

void branches_end(struct branch_loader *loader)
{
	if (!loader)
		return;
	empty_cache(loader);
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
	struct site *from = site_at(profile, known.from_site);
	known.from_home = from->home;
	known.to_home = known.to_site ? to->home : from->home;
	known.is_to_start = site_starts_function(profile, to);
	*cached = (struct cached_branch){ .view = walk_view(loader->walk, origin) };
	if (known.kind != BRANCH_SIGNAL) {
		if ((!known.kind || branch_is_call(known.kind)) &&
		    instruction_read(symbols_of(profile, from), from->address, &instruction,
				     NULL)) {
			known.kind = known.kind ? known.kind : (uint8_t)instruction.kind;
			known.bytes = (uint8_t)instruction.bytes;
		}
		from->kind = known.kind;
		cached->edge = map_add(&profile->edges, known.from_site, known.to_site);
		profile->has_branches = true;
	}
	cached->known = known;
}

static inline bool is_cached_as(const struct cached_branch *cached, uint64_t view,
				const struct recording_branch *branch)
{
	return cached->known.from == branch->from && cached->known.to == branch->to &&
	       cached->view == view &&
	       (branch->kind ? cached->known.kind == branch->kind
			     : cached->known.kind != BRANCH_SIGNAL);
}

static uint32_t search(struct branch_loader *loader, const struct recording_origin *origin,
		       uint64_t view, const struct recording_branch *branch)
{
	size_t at = (branch->from + (branch->to << 20) + (view << 40)) * GOLDEN_RATIO >>
		    (64 - INDEX_BITS);

	/* So the index is never more than half full. */
	if (loader->cached_count == MAX_CACHED)
		empty_cache(loader);
	for (; loader->index[at]; at = (at + 1) % ARRAY_COUNT(loader->index))
		if (is_cached_as(&loader->cache[loader->index[at]], view, branch))
			return loader->index[at];
	look_up(loader, origin, branch, &loader->cache[++loader->cached_count]);
	return loader->index[at] = loader->cached_count;
}

/* Most often it is the one that followed the latest branch the last time too. */
static inline struct cached_branch *find(struct branch_loader *loader,
					 const struct recording_origin *origin, uint64_t view,
					 const struct recording_branch *branch)
{
	struct cached_branch *latest = &loader->cache[loader->latest];

	if (latest->next > loader->cached_count ||
	    !is_cached_as(&loader->cache[latest->next], view, branch))
		latest->next = search(loader, origin, view, branch);
	loader->latest = latest->next;
	return &loader->cache[loader->latest];
}

static inline void count_stretch(struct profile *profile, struct cached_branch *cached,
				 uint32_t arrival)
{
	struct way *least = cached->ways;

	for (struct way *way = cached->ways; way < cached->ways + WAYS; way++) {
		if (way->arrival == arrival) {
			way->count++;
			return;
		}
		least = way->count < least->count ? way : least;
	}
	flush_way(profile, cached, least);
	*least = (struct way){ arrival, 1 };
}

static inline void count_branch(struct profile *profile, struct cached_branch *cached,
				uint8_t flags, uint32_t *arrival)
{
	const struct known_branch *known = &cached->known;

	if (cached->taken == UINT32_MAX)
		flush_branch(profile, cached);
	cached->taken++;
	if (flags & BRANCH_MISPREDICTED) {
		edge_at(profile, cached->edge)->mispredicted++;
		profile->has_mispredictions = true;
	}
	if (*arrival)
		count_stretch(profile, cached, *arrival);
	*arrival = 2 * known->to_site + (known->from_home != known->to_home);
}

static void give_up_on_calls(struct profile *profile)
{
	profile->has_call_paths = false;
	map_clear(&profile->nodes);
	profile_note(profile,
		     "The trace has over %u call paths, so totals are left out; 'tare record -g' "
		     "gives them.",
		     MAX_TRACE_NODES);
}

static void add_trace(struct branch_loader *loader, const struct recording_branches *item)
{
	struct profile *profile = loader->profile;
	struct thread_state *thread = ITEM_AT(loader->threads, item->origin.thread);
	uint64_t view = walk_view(loader->walk, &item->origin);

	for (size_t i = 0; i < item->count; i++) {
		struct cached_branch *cached =
			find(loader, &item->origin, view, &item->branches[i]);
		bool is_instruction = cached->known.kind != BRANCH_SIGNAL;

		if (is_instruction) {
			count_branch(profile, cached, item->branches[i].flags, &thread->arrival);
			profile->events[0].charged++;
		} else {
			thread->arrival = cached->known.to_site ? 2 * cached->known.to_site + 1 : 0;
		}
		if (!profile->has_call_paths)
			continue;

		node_at(profile, follower_take(&thread->follower, profile, &cached->known))
			->self[0] += is_instruction;
		if (profile->nodes.count > MAX_TRACE_NODES)
			give_up_on_calls(profile);
	}
}

static void add_branch_stack(struct branch_loader *loader, const struct recording_sample *sample)
{
	uint64_t view = walk_view(loader->walk, &sample->origin);
	uint32_t arrival = 0;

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
		count_add(&edge_at(profile, cached.edge)->taken, edge->taken);
		if (edge->executed > edge->taken)
			count_add(&site_at(profile, cached.known.from_site)->not_taken,
				  edge->executed - edge->taken);
	}
}

/* After its last taken branch, a thread that was not killed ran on to its exit. */
static void end_thread(struct branch_loader *loader, struct thread_state *thread, bool has_exited)
{
	struct profile *profile = loader->profile;

	if (has_exited && thread->arrival && !profile->has_gaps)
		stretch_get(profile, thread->arrival / 2, 0, false)->count++;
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
		end_thread(loader, ITEM_AT(loader->threads, item->loss.thread), false);
	else if (item->kind == ITEM_THREAD_END)
		end_thread(loader, ITEM_AT(loader->threads, item->origin.thread),
			   !item->thread_end.signal);
	else if (item->kind == ITEM_END)
		foreach (thread, loader->threads)
			end_thread(loader, thread, item->end.has_status && !item->end.signal);
}
