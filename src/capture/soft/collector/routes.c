/* Writes a trace of branches. Each pass is one of the recording's routes. */
#include "stream.h"

void routes_describe(struct stream *stream, uint32_t index)
{
	struct pass *pass = &stream->passes[index];
	const struct code_step *steps = &stream->steps[pass->first_step];
	struct recording_branch branches[JOURNAL_MAX_STEPS];
	struct recording_item item = {
		.kind = ITEM_ROUTE, .route = { stream->table, index, pass->entry, 0, branches }
	};

	for (uint32_t i = 0; i < pass->steps; i++) {
		bool is_open = i + 1 == pass->steps && kind_is_indirect(pass->last_kind);

		if (step_was_taken(pass, steps, i))
			branches[item.route.count++] = (struct recording_branch){
				.from = steps[i].pc,
				.to = steps[i].target,
				.kind = (uint8_t)branch_kind_of(steps[i].what.kind),
				.flags = is_open ? BRANCH_TO_NEXT_ROUTE : 0,
			};
	}
	stream_write(stream, &item);
	pass->has_route = true;
}

void routes_flush(struct stream *stream, bool keeps_last)
{
	if (stream->route_count <= keeps_last)
		return;

	size_t count = stream->route_count - keeps_last;
	struct recording_item item = { .kind = ITEM_STEPS,
				       .steps = { stream->origin, stream->table, count,
						  stream->routes } };

	stream_write(stream, &item);
	stream->was_left_open =
		kind_is_indirect(stream->passes[stream->routes[count - 1]].last_kind);
	stream->routes[0] = stream->routes[stream->route_count - 1];
	stream->route_count = keeps_last;
}

void routes_land(struct stream *stream)
{
	const struct pass landing = { .entry = stream->latest_target };
	bool is_open =
		stream->route_count
			? kind_is_indirect(
				  stream->passes[stream->routes[stream->route_count - 1]].last_kind)
			: stream->was_left_open;

	if (is_open)
		decode_pass(stream, passes_cut_short(stream, &landing, 0), 0, 0);
}

void routes_add_signal(struct stream *stream, uint64_t from, uint64_t to)
{
	const struct recording_branch branch = { .from = from, .to = to, .kind = BRANCH_SIGNAL };
	struct recording_item item = { .kind = ITEM_BRANCHES,
				       .branches = { stream->origin, 1, &branch } };

	if (!stream->routes)
		return;
	routes_land(stream);
	routes_flush(stream, false);
	stream_write(stream, &item);
}
