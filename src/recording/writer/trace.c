/*
 * The way of branches through a writer. Routes and steps go straight to the file, unless the trace
 * is narrowed. Then they are walked, and their branches take the same way as those written singly:
 * through the filter, into the thread's tail if there is a `last`, and out as routes of one branch.
 */
#include "state.h"

#include "base/map.h"

#define SINGLES 65536u
#define ANSWER_BITS 15u
/* In a tail, the kind of an entry that stands for a LOSS_BRANCHES of `from` branches. */
#define GAP BRANCH_KINDS

struct held_branch {
	struct recording_branch branch;
	uint64_t stamp;
};

/* A ring, which grows until it has `last` entries. */
struct tail {
	struct held_branch *entries;
	size_t capacity;
	size_t count;
	size_t next;
	uint64_t overwritten;
};

struct answer {
	uint64_t address;
	uint32_t generation;
	bool is_wanted;
};

struct single {
	uint64_t key[2];
	struct recording_branch branch;
};

struct trace_stages {
	struct tail *tails; /* by thread */
	size_t tail_capacity;

	/* The filter's answers of this generation are for this space and stamp. */
	uint32_t generation;
	struct recording_origin asked;
	struct answer answers[1u << ANSWER_BITS];

	struct map singles; /* a route's id is its row's number less 1 */

	/* Steps through SINGLE_BRANCH_TABLE that are not written yet. */
	struct recording_origin origin;
	size_t id_count;
	uint32_t ids[RECORD_MAX_ROWS];

	struct recording_branch walked[RECORD_MAX_ROWS + ROUTE_WALK_ROOM];
};

static bool is_narrowed(const struct recording_writer *writer)
{
	return writer->last || writer->filter.wants;
}

static bool make_stages(struct recording_writer *writer, uint32_t thread)
{
	if (!writer->stages && (writer->stages = calloc(1, sizeof(*writer->stages)))) {
		writer->stages->generation = 1;
		writer->stages->singles.row_bytes = sizeof(struct single);
	}

	struct trace_stages *stages = writer->stages;
	if (!stages ||
	    !array_reach(&stages->tails, &stages->tail_capacity, thread, sizeof(struct tail)))
		writer_fail(writer, fail_out_of_memory());
	return !writer->error;
}

static void write_steps(struct recording_writer *writer, struct recording_steps steps)
{
	struct recording_item item = { ITEM_STEPS, .steps = steps };

	writer_add_in_pieces(writer, &item, &item.steps.count);
}

static void write_singles(struct recording_writer *writer)
{
	struct trace_stages *stages = writer->stages;

	write_steps(writer, (struct recording_steps){ stages->origin, SINGLE_BRANCH_TABLE,
						      stages->id_count, stages->ids });
	writer->tally.branches += stages->id_count;
	stages->id_count = 0;
}

static bool is_same_branch(const struct recording_branch *a, const struct recording_branch *b)
{
	return a->from == b->from && a->to == b->to && a->kind == b->kind && a->flags == b->flags &&
	       a->cycles == b->cycles;
}

static uint32_t single_id(struct recording_writer *writer, const struct recording_branch *branch)
{
	struct map *singles = &writer->stages->singles;
	uint64_t key = branch->to + ((uint64_t)branch->cycles << 48);

	if (singles->count == SINGLES) {
		write_singles(writer);
		map_clear(singles);
	}
	for (uint32_t row; (row = map_find(singles, branch->from, key)); key++)
		if (is_same_branch(&((const struct single *)map_at(singles, row))->branch, branch))
			return row - 1;

	uint32_t id = singles->count;
	((struct single *)map_get(singles, branch->from, key))->branch = *branch;
	if (singles->has_failed)
		writer_fail(writer, fail_out_of_memory());
	writer_add(writer, &(struct recording_item){ ITEM_ROUTE, .route = { SINGLE_BRANCH_TABLE, id,
									    0, 1, branch } });
	return id;
}

/* The caller has set `stages->origin`, and ends with write_singles. */
static void add_single(struct recording_writer *writer, const struct recording_branch *branch)
{
	struct trace_stages *stages = writer->stages;
	uint32_t id = single_id(writer, branch);

	stages->ids[stages->id_count++] = id;
	if (stages->id_count == RECORD_MAX_ROWS)
		write_singles(writer);
}

static void hold(struct recording_writer *writer, const struct recording_origin *origin,
		 const struct recording_branch *branch)
{
	struct tail *tail = &writer->stages->tails[origin->thread];

	if (tail->count == writer->last) {
		const struct recording_branch *oldest = &tail->entries[tail->next].branch;

		tail->overwritten += oldest->kind == GAP ? oldest->from : 1;
	} else if (array_reach(&tail->entries, &tail->capacity, tail->count,
			       sizeof(*tail->entries))) {
		tail->count++;
	} else {
		writer_fail(writer, fail_out_of_memory());
		return;
	}
	tail->entries[tail->next++] = (struct held_branch){ *branch, origin->stamp };
	if (tail->next == writer->last)
		tail->next = 0;
}

static bool is_wanted(struct recording_writer *writer, uint64_t address)
{
	struct trace_stages *stages = writer->stages;
	struct answer *answer = &stages->answers[address * GOLDEN_RATIO >> (64 - ANSWER_BITS)];

	if (answer->address != address || answer->generation != stages->generation)
		*answer = (struct answer){ address, stages->generation,
					   writer->filter.wants(writer->filter.context,
								&stages->asked, address) };
	return answer->is_wanted;
}

static void set_origin(struct trace_stages *stages, const struct recording_origin *origin)
{
	stages->generation +=
		origin->space != stages->asked.space || origin->stamp != stages->asked.stamp;
	stages->origin = stages->asked = *origin;
}

static void pass_on(struct recording_writer *writer, const struct recording_origin *origin,
		    const struct recording_branch *branch, const struct recording_branch *end)
{
	set_origin(writer->stages, origin);
	for (; branch < end; branch++) {
		if (writer->filter.wants && !is_wanted(writer, branch->from) &&
		    !is_wanted(writer, branch->to))
			continue;
		if (writer->last)
			hold(writer, origin, branch);
		else
			add_single(writer, branch);
	}
	write_singles(writer);
}

/* Something else has come before the step that would have given the target. */
static void close_open_branch(struct recording_writer *writer, uint32_t thread)
{
	struct known_thread *known = &writer->state.threads[thread];
	const struct recording_origin origin = { known->space, thread, known->stamp };
	const uint32_t nowhere = SINGLES;

	if (!known->open.is_open)
		return;
	known->open.is_open = false;
	if (is_narrowed(writer)) {
		known->open.branch.to = 0;
		pass_on(writer, &origin, &known->open.branch, &known->open.branch + 1);
		return;
	}
	writer_add(writer,
		   &(struct recording_item){
			   ITEM_ROUTE, .route = { .table = SINGLE_BRANCH_TABLE, .id = nowhere } });
	write_steps(writer, (struct recording_steps){ origin, SINGLE_BRANCH_TABLE, 1, &nowhere });
}

void trace_add_route(struct recording_writer *writer, const struct recording_item *item)
{
	if (!is_narrowed(writer) && item->route.table != SINGLE_BRANCH_TABLE)
		writer_add(writer, item);
}

void trace_add_branches(struct recording_writer *writer, const struct recording_branches *branches)
{
	if (!branches->count || !make_stages(writer, branches->origin.thread))
		return;
	close_open_branch(writer, branches->origin.thread);
	pass_on(writer, &branches->origin, branches->branches,
		branches->branches + branches->count);
}

/* Gives the first step that has to be walked: those before it would only be overwritten. */
static size_t skip_to_tail(struct recording_writer *writer, const struct recording_steps *steps,
			   uint64_t branch_count)
{
	struct route_table table = routes_table(&writer->state.routes, steps->table);
	struct open_branch *open = &writer->state.threads[steps->origin.thread].open;
	size_t first = steps->count;
	uint64_t kept = 0;

	while (first && kept <= writer->last)
		kept += route_at(table, steps->ids[--first])->count;
	if (first) {
		writer->stages->tails[steps->origin.thread].overwritten +=
			branch_count - kept + open->is_open;
		open->is_open = false;
	}
	return first;
}

static bool is_unwanted(struct recording_writer *writer, struct route *route)
{
	if (route->generation == writer->stages->generation)
		return route->is_unwanted;
	route->generation = writer->stages->generation;
	route->is_unwanted = writer->filter.wants && !is_wanted(writer, route->entry);
	for (uint32_t i = 0; i < route->count && route->is_unwanted; i++)
		route->is_unwanted = !is_wanted(writer, route->branches[i].from) &&
				     !is_wanted(writer, route->branches[i].to);
	return route->is_unwanted;
}

/* Of unwanted routes in a row only the first and the last matter, for the branches in and out. */
static void walk_steps(struct recording_writer *writer, const struct recording_steps *steps,
		       size_t first)
{
	struct route_table table = routes_table(&writer->state.routes, steps->table);
	struct open_branch *open = &writer->state.threads[steps->origin.thread].open;
	struct recording_branch *start = writer->stages->walked, *end = start;
	bool was_unwanted = false;

	set_origin(writer->stages, &steps->origin);
	for (size_t i = first; i < steps->count; i++) {
		while (was_unwanted && i + 1 < steps->count &&
		       is_unwanted(writer, route_at(table, steps->ids[i])) &&
		       is_unwanted(writer, route_at(table, steps->ids[i + 1])))
			i++;

		struct route *route = route_at(table, steps->ids[i]);
		was_unwanted = is_unwanted(writer, route);
		end = route_walk(route, open, end);
		if (end - start < RECORD_MAX_ROWS)
			continue;
		pass_on(writer, &steps->origin, start, end);
		end = start;
	}
	pass_on(writer, &steps->origin, start, end);
}

void trace_add_steps(struct recording_writer *writer, const struct recording_steps *steps)
{
	struct route_table table = routes_table(&writer->state.routes, steps->table);
	struct known_thread *known = &writer->state.threads[steps->origin.thread];
	const struct route *route = NULL;
	uint64_t branch_count = 0;

	for (size_t i = 0; i < steps->count; i++) {
		route = route_at(table, steps->ids[i]);
		if (!route) {
			writer_fail(
				writer,
				fail(TARE_EINVAL,
				     "route %u of table %u is not defined; this is a bug in tare",
				     steps->ids[i], steps->table));
			return;
		}
		branch_count += route->count;
	}
	if (!route)
		return;
	known->stamp = steps->origin.stamp;
	if (!is_narrowed(writer)) {
		known->open.is_open = route->is_open;
		writer->tally.branches += branch_count;
		write_steps(writer, *steps);
	} else if (make_stages(writer, steps->origin.thread)) {
		walk_steps(writer, steps,
			   writer->filter.wants ? 0 : skip_to_tail(writer, steps, branch_count));
	}
}

static void write_loss(struct recording_writer *writer, struct recording_loss loss)
{
	writer_add(writer, &(struct recording_item){ ITEM_LOSS, .loss = loss });
}

void trace_add_loss(struct recording_writer *writer, const struct recording_loss *loss)
{
	bool is_in_trace =
		loss->thread && (loss->kind == LOSS_BRANCHES || loss->kind == LOSS_OVERWRITTEN);

	if (is_in_trace)
		close_open_branch(writer, loss->thread);
	if (!is_in_trace || !writer->last) {
		write_loss(writer, *loss);
		return;
	}
	if (!make_stages(writer, loss->thread))
		return;

	struct tail *tail = &writer->stages->tails[loss->thread];
	if (loss->kind == LOSS_BRANCHES) {
		hold(writer, &(struct recording_origin){ .thread = loss->thread },
		     &(struct recording_branch){ .from = loss->count, .kind = GAP });
		return;
	}
	/* What is held is older than what the backend let go, so it is not of the last either. */
	tail->overwritten += tail->count + loss->count;
	tail->count = tail->next = 0;
}

void trace_notice_mapping(struct recording_writer *writer)
{
	if (writer->stages)
		writer->stages->generation++;
}

static void write_held(struct recording_writer *writer, const struct held_branch *held)
{
	struct recording_origin *origin = &writer->stages->origin;

	if (held->branch.kind == GAP || held->stamp != origin->stamp)
		write_singles(writer);
	origin->stamp = held->stamp;
	if (held->branch.kind == GAP) {
		write_loss(writer, (struct recording_loss){ origin->thread, LOSS_BRANCHES,
							    held->branch.from });
		return;
	}
	add_single(writer, &held->branch);
	writer_show(writer, &(struct recording_item){ ITEM_BRANCHES,
						      .branches = { *origin, 1, &held->branch } });
}

static void write_tail(struct recording_writer *writer, uint32_t thread, struct tail *tail)
{
	if (tail->overwritten)
		write_loss(writer,
			   (struct recording_loss){ thread, LOSS_OVERWRITTEN, tail->overwritten });
	writer->stages->origin =
		(struct recording_origin){ writer->state.threads[thread].space, thread, 0 };
	for (size_t i = 0; i < tail->count; i++)
		write_held(writer, &tail->entries[(tail->next + i) % tail->count]);
	write_singles(writer);
	free(tail->entries);
	*tail = (struct tail){ 0 };
}

void trace_end_thread(struct recording_writer *writer, uint32_t thread)
{
	close_open_branch(writer, thread);
	if (writer->stages && thread < writer->stages->tail_capacity)
		write_tail(writer, thread, &writer->stages->tails[thread]);
}

void trace_free(struct recording_writer *writer)
{
	struct trace_stages *stages = writer->stages;

	if (!stages)
		return;
	for (size_t thread = 0; thread < stages->tail_capacity; thread++)
		free(stages->tails[thread].entries);
	free(stages->tails);
	map_clear(&stages->singles);
	free(stages);
}
