/* dump FILE: prints a recording for recordings.py, a line for each row. */
#include "recording/reader/reader.h"

#include <inttypes.h>
#include <stdio.h>

static void print_row(const char *kind, const struct recording_origin *origin, size_t count,
		      const uint64_t *numbers)
{
	printf("%s %u %u %" PRIu64, kind, origin->space, origin->thread, origin->stamp);
	for (size_t i = 0; i < count; i++)
		printf(" %" PRIu64, numbers[i]);
	putchar('\n');
}

#define ROW(kind, origin, ...)                                                                     \
	print_row(kind, origin, sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t),            \
		  (uint64_t[]){ __VA_ARGS__ })

static void print_costs(const struct recording_costs *costs, uint32_t event_count)
{
	for (size_t i = 0; i < costs->count; i++) {
		uint64_t numbers[TARE_MAX_EVENTS + 2] = { costs->addresses[i],
							  costs->paths ? costs->paths[i] : 0 };

		for (uint32_t event = 0; event < event_count; event++)
			numbers[2 + event] = costs->values[i * event_count + event];
		print_row(costs->paths ? "path-cost" : "cost", &costs->origin, event_count + 2,
			  numbers);
	}
}

static void print_rows(const struct recording_item *item)
{
	for (size_t i = 0; item->kind == ITEM_EDGES && i < item->edges.count; i++) {
		const struct recording_edge *edge = &item->edges.edges[i];

		ROW("edge", &item->edges.origin, edge->from, edge->to, edge->executed, edge->taken,
		    edge->kind);
	}
	for (size_t i = 0; item->kind == ITEM_PATHS && i < item->paths.count; i++) {
		const struct recording_path *path = &item->paths.paths[i];

		ROW("path", &item->paths.origin, path->parent, path->call_site, path->callee,
		    path->calls);
	}
	for (size_t i = 0; item->kind == ITEM_BRANCHES && i < item->branches.count; i++) {
		const struct recording_branch *branch = &item->branches.branches[i];

		ROW("branch", &item->branches.origin, branch->from, branch->to, branch->kind);
	}
}

static void print_item(const struct recording_item *item, const struct recording_run *run)
{
	if (item->kind == ITEM_COSTS || item->kind == ITEM_PATH_COSTS)
		print_costs(&item->costs, run->event_count);
	else if (item->kind == ITEM_SAMPLE)
		ROW("sample", &item->sample.origin, item->sample.address, item->sample.path,
		    item->sample.period);
	else if (item->kind == ITEM_THREAD_END)
		ROW("thread-end", &item->thread_end.origin, item->thread_end.signal,
		    item->thread_end.address);
	else if (item->kind == ITEM_MAPPING)
		printf("mapping %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", item->mapping.space,
		       item->mapping.stamp, item->mapping.start, item->mapping.end,
		       item->mapping.path);
	else if (item->kind == ITEM_NOTE)
		printf("note %s\n", item->note);
	else
		print_rows(item);
	for (uint32_t i = 0; item->kind == ITEM_END && i < run->event_count; i++)
		printf("total %s %" PRId64 " %s\n", run->event_names[i], item->end.totals[i].value,
		       item->end.totals[i].reason);
}

int main(int argc, char **argv)
{
	struct recording_reader *reader = NULL;
	struct recording_item item;
	int result = argc == 2 ? recording_open(&reader, argv[1], argv[1]) : TARE_EINVAL;

	while (result >= 0 && (result = recording_next(reader, &item)) > 0)
		print_item(&item, recording_run_of(reader));
	if (result)
		fprintf(stderr, "%s\n", tare_last_error());
	recording_release(reader);
	return result != 0;
}
