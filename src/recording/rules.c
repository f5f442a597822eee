#include "rules.h"

#include "base/error.h"

#define MAX_SIGNAL 127u
#define MAX_EXIT_STATUS 255u

static bool is_within(uint64_t number, uint64_t last)
{
	return number >= 1 && number <= last;
}

static bool settle_origin(const struct recording_state *state, struct recording_origin *origin)
{
	if (origin->thread > state->thread_count)
		return false;
	if (origin->thread)
		origin->space = state->threads[origin->thread].space;
	return is_within(origin->space, state->space_count);
}

static bool settle_thread(const struct recording_state *state, struct recording_origin *origin)
{
	return origin->thread && settle_origin(state, origin);
}

static bool is_valid_run(const struct recording_run *run)
{
	bool is_valid = is_within(run->mode, RECORDING_TIMELINE) &&
			run->event_count <= TARE_MAX_EVENTS && run->last <= RECORDING_MAX_LAST &&
			(run->event_count || run->mode >= RECORDING_TRACE);

	for (uint32_t i = 0; is_valid && i < run->event_count; i++)
		is_valid = run->event_qualities[i] <= TARE_INVALID;
	return is_valid;
}

static bool is_valid_end(const struct recording_state *state, const struct recording_end *end)
{
	for (uint32_t i = 0; i < state->event_count; i++) {
		const struct recording_total *total = &end->totals[i];

		if (total->quality > TARE_INVALID ||
		    (total->value == TARE_NO_VALUE && total->quality != TARE_INVALID))
			return false;
	}
	return end->signal <= MAX_SIGNAL && end->exit_status <= MAX_EXIT_STATUS;
}

static bool is_valid_mapping(const struct recording_state *state,
			     const struct recording_mapping *mapping)
{
	return is_within(mapping->space, state->space_count) &&
	       is_within(mapping->kind, MAPPING_VDSO) && mapping->start < mapping->end &&
	       mapping->build_id_bytes <= RECORDING_MAX_BUILD_ID_BYTES &&
	       mapping->image_bytes <= RECORDING_MAX_IMAGE_BYTES;
}

static bool are_valid_path_costs(const struct recording_state *state,
				 const struct recording_costs *costs)
{
	for (size_t i = 0; i < costs->count; i++)
		if (!costs->paths || costs->paths[i] > state->path_count)
			return false;
	return true;
}

static bool are_valid_edges(const struct recording_edges *edges)
{
	for (size_t i = 0; i < edges->count; i++)
		if (edges->edges[i].kind >= BRANCH_KINDS ||
		    edges->edges[i].taken > edges->edges[i].executed)
			return false;
	return true;
}

static bool are_valid_paths(const struct recording_state *state,
			    const struct recording_paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (paths->paths[i].kind >= BRANCH_KINDS ||
		    paths->paths[i].parent > state->path_count + i)
			return false;
	return true;
}

static bool are_valid_branches(const struct recording_branch *branches, size_t count,
			       bool may_end_open)
{
	for (size_t i = 0; i < count; i++)
		if (branches[i].kind >= BRANCH_KINDS ||
		    (branches[i].flags & BRANCH_TO_NEXT_ROUTE && !(may_end_open && i == count - 1)))
			return false;
	return true;
}

static bool is_valid_sample(const struct recording_state *state,
			    const struct recording_sample *sample)
{
	return sample->event < state->event_count && sample->path <= state->path_count &&
	       sample->chain_count <= RECORDING_MAX_CHAIN &&
	       sample->branch_count <= RECORDING_MAX_CHAIN &&
	       are_valid_branches(sample->branches, sample->branch_count, false);
}

static bool are_valid_marks(const struct recording_state *state,
			    const struct recording_marks *marks)
{
	for (size_t i = 0; i < marks->count; i++) {
		const struct recording_mark *mark = &marks->marks[i];

		if (!is_within(mark->kind, MARK_TAKEN_BACK) || mark->region > state->region_count ||
		    (mark->kind == MARK_BEGIN && !mark->region))
			return false;
	}
	return is_within(marks->thread, state->thread_count) && marks->quality <= TARE_INVALID;
}

static bool is_valid(const struct recording_state *state, struct recording_item *item)
{
	switch (item->kind) {
	case ITEM_RUN:
		return is_valid_run(&item->run);
	case ITEM_END:
		return is_valid_end(state, &item->end);
	case ITEM_SPACE:
		return item->space.parent <= state->space_count;
	case ITEM_THREAD:
		return is_within(item->thread.space, state->space_count);
	case ITEM_THREAD_NAME:
		return is_within(item->thread.number, state->thread_count);
	case ITEM_THREAD_END:
		return settle_thread(state, &item->origin) && item->thread_end.signal <= MAX_SIGNAL;
	case ITEM_MAPPING:
		return is_valid_mapping(state, &item->mapping);
	case ITEM_JIT_NAMES:
		return is_within(item->jit_names.space, state->space_count);
	case ITEM_COSTS:
		return settle_origin(state, &item->origin);
	case ITEM_PATH_COSTS:
		return settle_origin(state, &item->origin) &&
		       are_valid_path_costs(state, &item->costs);
	case ITEM_EDGES:
		return settle_origin(state, &item->origin) && are_valid_edges(&item->edges);
	case ITEM_PATHS:
		return settle_origin(state, &item->origin) && are_valid_paths(state, &item->paths);
	case ITEM_SAMPLE:
		return settle_thread(state, &item->origin) && is_valid_sample(state, &item->sample);
	case ITEM_BRANCHES:
		return settle_thread(state, &item->origin) &&
		       are_valid_branches(item->branches.branches, item->branches.count, false);
	case ITEM_LOSS:
		return item->loss.thread <= state->thread_count &&
		       is_within(item->loss.kind, LOSS_KINDS - 1);
	case ITEM_MARKS:
		return are_valid_marks(state, &item->marks);
	case ITEM_ROUTE:
		return are_valid_branches(item->route.branches, item->route.count, true);
	case ITEM_STEPS:
		return settle_thread(state, &item->origin);
	default:
		return is_within(item->kind, ITEM_KINDS - 1);
	}
}

static int give_numbers(uint32_t *count, size_t more, uint32_t most, const char *what,
			uint32_t *first)
{
	if (more > most - *count)
		return fail(TARE_ETOOMANY,
			    "a recording holds at most %u %s; record a smaller part of the program",
			    most, what);
	*first = *count + 1;
	*count += (uint32_t)more;
	return 0;
}

static int add_thread(struct recording_state *state, struct recording_thread *thread)
{
	if (!array_reach(&state->threads, &state->thread_capacity, state->thread_count + 1,
			 sizeof(*state->threads)))
		return fail_out_of_memory();
	state->threads[state->thread_count + 1].space = thread->space;
	return give_numbers(&state->thread_count, 1, RECORDING_MAX_THREADS, "threads",
			    &thread->number);
}

int recording_admit(struct recording_state *state, struct recording_item *item)
{
	if (state->has_ended || state->has_begun == (item->kind == ITEM_RUN) ||
	    !is_valid(state, item))
		return TARE_EINVAL;
	switch (item->kind) {
	case ITEM_RUN:
		state->has_begun = true;
		state->event_count = item->run.event_count;
		return 0;
	case ITEM_END:
		state->has_ended = true;
		return 0;
	case ITEM_SPACE:
		return give_numbers(&state->space_count, 1, RECORDING_MAX_THREADS, "processes",
				    &item->space.number);
	case ITEM_THREAD:
		return add_thread(state, &item->thread);
	case ITEM_PATHS:
		return give_numbers(&state->path_count, item->paths.count, RECORDING_MAX_PATHS,
				    "call paths", &item->paths.first);
	case ITEM_REGION:
		return give_numbers(&state->region_count, 1, RECORDING_MAX_REGIONS, "regions",
				    &item->region.number);
	case ITEM_ROUTE:
		return routes_define(&state->routes, &item->route);
	case ITEM_TABLE_END:
		routes_forget(&state->routes, item->route.table);
		return 0;
	default:
		return 0;
	}
}

void recording_state_free(struct recording_state *state)
{
	routes_free(&state->routes);
	free(state->threads);
}
