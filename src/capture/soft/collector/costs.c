/* Turns the runs of passes into totals, and into the rows of an exact profile. */
#include "stream.h"

struct step_runs {
	uint64_t runs;
	uint64_t taken;
};

static void flush_costs(struct stream *stream, enum item_kind kind)
{
	struct batches *batches = &stream->collector->batches;
	struct recording_item item = {
		.kind = kind,
		.costs = { stream->origin, batches->cost_count, batches->addresses,
			   kind == ITEM_PATH_COSTS ? batches->paths : NULL, batches->values },
	};

	paths_flush(stream);
	if (batches->cost_count)
		stream_write(stream, &item);
	batches->cost_count = 0;
}

static void add_cost(struct stream *stream, enum item_kind kind, uint32_t node, uint64_t address,
		     const uint64_t values[SOFT_EVENTS])
{
	const struct collector_settings *settings = &stream->collector->settings;
	struct batches *batches = &stream->collector->batches;
	uint64_t *row = &batches->values[batches->cost_count * settings->event_count];
	uint64_t any = 0;

	for (uint32_t i = 0; i < settings->event_count; i++)
		any |= row[i] = settings->events[i] < SOFT_EVENTS ? values[settings->events[i]] : 0;
	if (!any)
		return;
	batches->paths[batches->cost_count] =
		kind == ITEM_PATH_COSTS ? paths_number(stream, node) : 0;
	batches->addresses[batches->cost_count++] = address;
	if (batches->cost_count == BATCH_ROWS)
		flush_costs(stream, kind);
}

static void flush_edges(const struct stream *stream)
{
	struct batches *batches = &stream->collector->batches;
	struct recording_item item = {
		.kind = ITEM_EDGES, .edges = { stream->origin, batches->edge_count, batches->edges }
	};

	if (batches->edge_count)
		stream_write(stream, &item);
	batches->edge_count = 0;
}

static void add_edge(const struct stream *stream, const struct code_step *step, uint64_t target,
		     struct step_runs ran)
{
	struct batches *batches = &stream->collector->batches;

	batches->edges[batches->edge_count++] =
		(struct recording_edge){ step->pc, target, ran.runs, ran.taken,
					 branch_kind_of(step->what.kind) };
	if (batches->edge_count == BATCH_ROWS)
		flush_edges(stream);
}

static void write_extras(struct stream *stream, enum item_kind kind)
{
	foreach_row (const struct map_entry, extra, stream->extras) {
		uint64_t values[SOFT_EVENTS] = { 0 };

		values[extra->second % 16] = extra->count;
		add_cost(stream, kind, (uint32_t)extra->first,
			 (uint64_t)((int64_t)extra->second >> 4), values);
	}
	flush_costs(stream, kind);
}

static void spread_runs(struct stream *stream, struct step_runs *by_step)
{
	foreach_row (const struct map_entry, visit, stream->visits.earlier)
		stream->passes[visit->second].runs += visit->count;
	for (size_t index = 0; index < stream->pass_count; index++) {
		struct pass *pass = &stream->passes[index];
		uint64_t runs = pass->runs;

		for (uint32_t i = 0; runs && i < pass->steps; i++) {
			by_step[pass->first_step + i].runs += runs;
			if (step_was_taken(pass, &stream->steps[pass->first_step], i))
				by_step[pass->first_step + i].taken += runs;
		}
		if (runs && pass->is_pair)
			add_edge(stream, &stream->steps[pass->first_step + pass->steps - 1],
				 pass->target, (struct step_runs){ runs, runs });
		pass->runs = 0;
	}
}

static void write_steps(struct stream *stream, const struct step_runs *by_step)
{
	for (size_t i = 0; i < stream->step_count; i++) {
		const struct code_step *step = &stream->steps[i];
		uint64_t values[SOFT_EVENTS] = { 0 };

		if (!by_step[i].runs)
			continue;
		step_add_counts(&step->what, by_step[i].runs, by_step[i].taken, values);
		add_cost(stream, ITEM_COSTS, ROOT_NODE, step->pc, values);
		if (step->what.kind >= JOURNAL_CONDITIONAL && !kind_is_indirect(step->what.kind))
			add_edge(stream, step, step->target, by_step[i]);
	}
	write_extras(stream, ITEM_COSTS);
	foreach_row (const struct map_entry, pair, stream->targets) {
		const struct pass *pass = &stream->passes[pair->first];

		if (kind_is_indirect(pass->last_kind))
			add_edge(stream, &stream->steps[pass->first_step + pass->steps - 1],
				 pair->second, (struct step_runs){ pair->count, pair->count });
	}
	flush_edges(stream);
}

/* Only a taken branch leads into another function, so a row serves for all up to the next one. */
static void write_blocks(struct stream *stream, uint32_t node, const struct pass *pass,
			 uint64_t runs)
{
	const struct code_step *steps = &stream->steps[pass->first_step];
	uint64_t values[SOFT_EVENTS] = { 0 };
	uint64_t start = pass->entry;

	for (uint32_t i = 0; i < pass->steps; i++) {
		bool was_taken = step_was_taken(pass, steps, i);

		step_add_counts(&steps[i].what, runs, was_taken ? runs : 0, values);
		/* An unrolled loop comes back to where the row begins. */
		if (i + 1 < pass->steps && (!was_taken || steps[i].target == start))
			continue;
		add_cost(stream, ITEM_PATH_COSTS, node, start, values);
		memset(values, 0, sizeof(values));
		start = steps[i].target;
	}
}

/* A node's calls are written with it, so each time there is a new tree of those that were used. */
static void write_paths(struct stream *stream)
{
	for (uint32_t node = 1; node < stream->calls.node_count; node++)
		if (stream->calls.nodes[node].calls)
			paths_number(stream, node);
	foreach_row (const struct map_entry, visit, stream->visits.earlier)
		write_blocks(stream, (uint32_t)visit->first, &stream->passes[visit->second],
			     visit->count);
	write_extras(stream, ITEM_PATH_COSTS);
	calls_forget_numbers(&stream->calls);
}

void visits_replace(struct visits *visits, struct visit *visit, uint64_t key)
{
	if (visit->count)
		map_entry(&visits->earlier, (uint32_t)(visit->key >> 32) - 1, (uint32_t)visit->key)
			->count += visit->count;
	*visit = (struct visit){ .key = key };
}

/* Leaves all in `earlier`. */
static void visits_gather(struct visits *visits)
{
	for (uint32_t i = 0; visits->recent && i < RECENT_VISITS; i++)
		if (visits->recent[i].key)
			visits_replace(visits, &visits->recent[i], 0);
}

void costs_settle(struct stream *stream)
{
	struct collector *collector = stream->collector;
	struct step_runs *by_step = calloc(stream->step_count + 1, sizeof(*by_step));

	visits_gather(&stream->visits);
	if (by_step) {
		spread_runs(stream, by_step);
		for (size_t i = 0; i < stream->step_count; i++)
			if (by_step[i].runs)
				step_add_counts(&stream->steps[i].what, by_step[i].runs,
						by_step[i].taken, collector->result.totals);
		if (collector->settings.mode == RECORDING_EXACT)
			write_steps(stream, by_step);
		if (collector->settings.mode == RECORDING_EXACT &&
		    collector->settings.wants_call_paths)
			write_paths(stream);
	} else {
		stream_run_out_of_memory(stream);
	}
	free(by_step);
	map_clear(&stream->targets);
	map_clear(&stream->visits.earlier);
	map_clear(&stream->extras);
}
