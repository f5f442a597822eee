/* Writes the nodes of a stream's tree of calls, each when it is first needed. */
#include "stream.h"

void paths_flush(struct stream *stream)
{
	struct batches *batches = &stream->collector->batches;
	struct recording_item item = { .kind = ITEM_PATHS,
				       .paths = { .origin = stream->origin,
						  .count = batches->node_count,
						  .paths = batches->nodes } };

	if (batches->node_count)
		stream_write(stream, &item);
	batches->node_count = 0;
}

static void add_node(struct stream *stream, struct call_node *node)
{
	struct collector *collector = stream->collector;
	struct batches *batches = &collector->batches;
	const struct call call = node->is_lost ? (struct call){ .kind = CALL_UNKNOWN } : node->call;
	uint32_t parent = stream->calls.nodes[node->parent].number;

	if (call.kind == CALL_START) {
		node->number = parent;
		return;
	}
	collector->has_unknown_paths |= call.kind == CALL_UNKNOWN;
	/* A sample's path is written before most of its calls are made. */
	batches->nodes[batches->node_count++] = (struct recording_path){
		.parent = parent,
		.kind = call.kind,
		.call_site = call.site,
		.callee = call.callee,
		.calls = collector->settings.mode == RECORDING_EXACT ? node->calls : 0,
	};
	node->calls = 0;
	/* The writer numbers them in order, and nobody else gives it any. */
	node->number = ++collector->path_count;
	if (batches->node_count == BATCH_ROWS)
		paths_flush(stream);
}

uint32_t paths_number(struct stream *stream, uint32_t node)
{
	struct collector *collector = stream->collector;
	struct call_node *nodes = stream->calls.nodes;
	size_t count = 0;

	if (!ARRAY_RESERVE(collector->ancestors, nodes[node].depth))
		return stream_run_out_of_memory(stream);
	for (uint32_t each = node; each && !nodes[each].number; each = nodes[each].parent)
		collector->ancestors.items[count++] = each;
	while (count)
		add_node(stream, &nodes[collector->ancestors.items[--count]]);
	return nodes[node].number;
}
