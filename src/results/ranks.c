/* Sums the results of many files, and tells how evenly each event is spread over them. */
#include "results.h"

#include "base/map.h"

/* Gives false once the sum is invalid. A rank with no `counts` never entered the region. */
static bool add_rank(struct event_result *sum, const struct counts *counts, size_t place,
		     const char *file)
{
	static const struct event_result zero = { .quality = TARE_EXACT };
	const struct event_result *event = counts ? counts_find(counts, sum->name) : &zero;
	const char *problem = NULL;

	if (!event)
		problem = "it was not asked for";
	else if (event->quality == TARE_INVALID)
		problem = event->reason;
	else if (__builtin_add_overflow(sum->value, event->value, &sum->value))
		problem = "the sum is too large";
	if (problem) {
		event_invalidate(sum, "in '%s': %s", file, problem);
		return false;
	}
	if (event->quality > sum->quality) {
		sum->quality = event->quality;
		memcpy(sum->reason, event->reason, sizeof(sum->reason));
	}
	if (!place || event->value < sum->min) {
		sum->min = event->value;
		sum->ranks.min_at = place;
	}
	if (!place || event->value > sum->max) {
		sum->max = event->value;
		sum->ranks.max_at = place;
	}
	return true;
}

/* `by_rank` has the counts of each rank, or NULL. Events are matched by name. */
static void sum_counts(struct result *sum, struct counts *counts,
		       const struct counts *const *by_rank)
{
	struct event_result events[TARE_MAX_EVENTS] = { 0 };
	struct counts all = { events, 0, SPREAD_OVER_RANKS };

	for (size_t i = 0; i < sum->ranks.count; i++) {
		if (!by_rank[i])
			continue;
		foreach (event, *by_rank[i])
			if (all.count < TARE_MAX_EVENTS && !counts_find(&all, event->name))
				memcpy(events[all.count++].name, event->name, EVENT_NAME_BYTES);
	}
	foreach (event, all) {
		for (size_t i = 0; i < sum->ranks.count; i++)
			if (!add_rank(event, by_rank[i], i, sum->ranks.items[i].file))
				break;
		event->ranks.mean = (double)event->value / (double)sum->ranks.count;
	}
	counts->spread = SPREAD_OVER_RANKS;
	result_keep_counts(sum, counts, events, all.count);
}

/* Found by the hash of its name, and by how many came before it with that hash. */
struct region_row {
	uint64_t hash, serial;
	struct region_result region;
	const struct counts **by_rank;
};

/* One name may be listed twice, with other events. Those are paired in their order. */
static void gather_region(struct result *sum, struct map *rows, const struct region_result *region,
			  size_t rank)
{
	uint64_t hash = map_hash(region->name, strlen(region->name)), serial = 0;
	struct region_row *row;

	do
		row = map_get(rows, hash, serial++);
	while (row->by_rank && (row->by_rank[rank] || strcmp(row->region.name, region->name) != 0));
	if (!row->by_rank)
		row->by_rank = result_allocate(sum, sum->ranks.count, sizeof(struct counts *));
	if (!row->by_rank)
		return;
	row->region.name = region->name;
	row->region.calls += region->calls;
	row->by_rank[rank] = &region->counts;
}

static void sum_regions(struct result *sum)
{
	struct map rows = { .row_bytes = sizeof(struct region_row) };

	for (size_t i = 0; i < sum->ranks.count; i++)
		foreach (region, sum->ranks.items[i].regions)
			gather_region(sum, &rows, region, i);
	sum->has_failed |= rows.has_failed;
	foreach_row (struct region_row, row, rows) {
		if (sum->has_failed)
			break;
		sum_counts(sum, &row->region.counts, row->by_rank);
		sum->has_failed |= !ARRAY_ADD(sum->regions, row->region);
	}
	map_clear(&rows);
}

static bool is_same_command(const char *const *a, const char *const *b)
{
	for (; a && b && *a && *b; a++, b++)
		if (strcmp(*a, *b) != 0)
			return false;
	return a && b && !*a && !*b;
}

static void keep_what_agrees(struct result *sum, const struct result *rank)
{
	if (!sum->backend || !rank->backend || strcmp(sum->backend, rank->backend) != 0)
		sum->backend = NULL;
	if (!is_same_command(sum->command, rank->command))
		sum->command = NULL;
	if (sum->exit_status != rank->exit_status)
		sum->exit_status = TARE_NO_VALUE;
	if (sum->signal != rank->signal)
		sum->signal = TARE_NO_VALUE;
	sum->is_cut_short |= rank->is_cut_short;
	sum->is_of_regions |= rank->is_of_regions;
}

int result_sum_ranks(struct result *sum, const struct result *ranks, size_t count)
{
	const struct counts **totals = result_allocate(sum, count, sizeof(struct counts *));

	if (!totals)
		return fail_out_of_memory();
	sum->ranks.items = ranks;
	sum->ranks.count = count;
	sum->backend = ranks->backend;
	sum->command = ranks->command;
	sum->exit_status = ranks->exit_status;
	sum->signal = ranks->signal;
	for (size_t i = 0; i < count; i++) {
		keep_what_agrees(sum, &ranks[i]);
		totals[i] = &ranks[i].totals;
	}
	sum_counts(sum, &sum->totals, totals);
	sum_regions(sum);
	return sum->has_failed ? fail_out_of_memory() : 0;
}
