/*
 * The fields of each record, in the order of docs/recording-format.md. This is compiled twice: the
 * writer includes it to store the fields and the reader to load them, so the two cannot disagree.
 *
 * Each first defines `struct coder`, with the run's `event_count`; code_ids; and these:
 *
 *	NUMBER(field)			a number that fits the field
 *	UP_TO(field, most)		a number that is at most that
 *	SIGNED(field)
 *	CHANGE(field, previous)		its signed distance from `previous`, which it then becomes
 *	ABOVE(field, base)		field - base
 *	BELOW(field, base)		base - field
 *	STRING(field)
 *	BYTES(pointer, count, most)	the pointer is NULL if there are none
 *	ARRAY_BYTES(array, count)
 *	IMPLIED(field, value)		not stored: the reader sets it to the value
 *	ROWS(list, room)		gives the list's rows, which the reader keeps in `room`
 */
#pragma once

#include "chunk.h"
#include "recording.h"

static void code_origin(struct coder *coder, struct recording_origin *origin)
{
	IMPLIED(origin->space, 0);
	NUMBER(origin->thread);
	if (!origin->thread)
		NUMBER(origin->space);
	NUMBER(origin->stamp);
}

static void code_run(struct coder *coder, struct recording_item *item)
{
	struct recording_run *run = &item->run;

	IMPLIED(*run, (struct recording_run){ 0 });
	NUMBER(run->mode);
	NUMBER(run->flags);
	STRING(run->backend);
	STRING(run->host);
	STRING(run->cpu);
	STRING(run->directory);
	STRING(run->tare_version);
	SIGNED(run->rank);
	SIGNED(run->start_unix_ns);
	NUMBER(run->period);
	NUMBER(run->last);

	const char **words = ROWS(run->command, words);
	UP_TO(run->word_count, RECORD_MAX_WORDS);
	for (uint32_t i = 0; i < run->word_count; i++)
		STRING(words[i]);
	UP_TO(run->event_count, TARE_MAX_EVENTS);
	for (uint32_t i = 0; i < run->event_count; i++) {
		STRING(run->event_names[i]);
		NUMBER(run->event_qualities[i]);
	}
}

static void code_end(struct coder *coder, struct recording_item *item)
{
	IMPLIED(item->end, (struct recording_end){ 0 });
	UP_TO(item->end.has_status, 1);
	NUMBER(item->end.exit_status);
	NUMBER(item->end.signal);
	for (uint32_t i = 0; i < coder->event_count; i++) {
		struct recording_total *total = &item->end.totals[i];

		IMPLIED(total->value, TARE_NO_VALUE);
		NUMBER(total->quality);
		if (total->quality != TARE_INVALID)
			SIGNED(total->value);
		STRING(total->reason);
	}
}

static void code_note(struct coder *coder, struct recording_item *item)
{
	STRING(item->note);
}

static void code_space(struct coder *coder, struct recording_item *item)
{
	SIGNED(item->space.process_id);
	NUMBER(item->space.parent);
	NUMBER(item->space.fork_stamp);
	STRING(item->space.executable);
}

static void code_thread(struct coder *coder, struct recording_item *item)
{
	NUMBER(item->thread.space);
	SIGNED(item->thread.thread_id);
	STRING(item->thread.name);
}

static void code_thread_name(struct coder *coder, struct recording_item *item)
{
	IMPLIED(item->thread, (struct recording_thread){ 0 });
	NUMBER(item->thread.number);
	STRING(item->thread.name);
}

static void code_thread_end(struct coder *coder, struct recording_item *item)
{
	code_origin(coder, &item->thread_end.origin);
	NUMBER(item->thread_end.signal);
	NUMBER(item->thread_end.address);
}

static void code_mapping(struct coder *coder, struct recording_item *item)
{
	struct recording_mapping *mapping = &item->mapping;

	IMPLIED(*mapping, (struct recording_mapping){ 0 });
	NUMBER(mapping->space);
	NUMBER(mapping->kind);
	NUMBER(mapping->stamp);
	NUMBER(mapping->start);
	ABOVE(mapping->end, mapping->start);
	NUMBER(mapping->file_offset);
	STRING(mapping->path);
	ARRAY_BYTES(mapping->build_id, mapping->build_id_bytes);
	NUMBER(mapping->file_bytes);
	SIGNED(mapping->file_changed_ns);
	BYTES(mapping->image, mapping->image_bytes, RECORDING_MAX_IMAGE_BYTES);
}

static void code_jit_names(struct coder *coder, struct recording_item *item)
{
	NUMBER(item->jit_names.space);
	STRING(item->jit_names.lines);
}

/* By columns, in which neighbours are alike and so compress well. */
static void code_costs(struct coder *coder, struct recording_item *item)
{
	struct recording_costs *costs = &item->costs;
	uint64_t *addresses = ROWS(costs->addresses, addresses);
	uint32_t *paths = ROWS(costs->paths, numbers);
	uint64_t *values = ROWS(costs->values, values);
	uint32_t event_count = coder->event_count;
	uint64_t address = 0, path = 0;

	IMPLIED(costs->paths, item->kind == ITEM_PATH_COSTS ? paths : NULL);
	code_origin(coder, &costs->origin);
	UP_TO(costs->count, RECORD_MAX_ROWS);
	for (size_t i = 0; i < costs->count; i++)
		CHANGE(addresses[i], address);
	for (size_t i = 0; i < costs->count && item->kind == ITEM_PATH_COSTS; i++)
		CHANGE(paths[i], path);
	for (uint32_t event = 0; event < event_count; event++)
		for (size_t i = 0; i < costs->count; i++)
			NUMBER(values[i * event_count + event]);
}

static void code_edges(struct coder *coder, struct recording_item *item)
{
	struct recording_edge *edges = ROWS(item->edges.edges, edges);
	uint64_t from = 0;

	code_origin(coder, &item->edges.origin);
	UP_TO(item->edges.count, RECORD_MAX_ROWS);
	for (size_t i = 0; i < item->edges.count; i++) {
		NUMBER(edges[i].kind);
		CHANGE(edges[i].from, from);

		uint64_t near = from;
		CHANGE(edges[i].to, near);
		NUMBER(edges[i].taken);
		ABOVE(edges[i].executed, edges[i].taken);
	}
}

static void code_paths(struct coder *coder, struct recording_item *item)
{
	struct recording_path *paths = ROWS(item->paths.paths, paths);
	uint64_t address = 0;

	IMPLIED(item->paths.first, coder->path_count + 1);
	code_origin(coder, &item->paths.origin);
	UP_TO(item->paths.count, RECORD_MAX_ROWS);
	for (uint32_t i = 0; i < item->paths.count; i++) {
		BELOW(paths[i].parent, item->paths.first + i);
		NUMBER(paths[i].kind);
		CHANGE(paths[i].call_site, address);
		CHANGE(paths[i].callee, address);
		NUMBER(paths[i].calls);
	}
}

static void code_branches(struct coder *coder, uint64_t address, struct recording_branch *branches,
			  uint32_t *count)
{
	UP_TO(*count, RECORD_MAX_ROWS);
	for (uint32_t i = 0; i < *count; i++) {
		IMPLIED(branches[i].to, 0);
		NUMBER(branches[i].kind);
		NUMBER(branches[i].flags);
		NUMBER(branches[i].cycles);
		CHANGE(branches[i].from, address);
		if (!(branches[i].flags & BRANCH_TO_NEXT_ROUTE))
			CHANGE(branches[i].to, address);
	}
}

static void code_sample(struct coder *coder, struct recording_item *item)
{
	struct recording_sample *sample = &item->sample;
	uint64_t *chain = ROWS(sample->chain, addresses);
	uint64_t address = 0;

	code_origin(coder, &sample->origin);
	NUMBER(sample->event);
	NUMBER(sample->flags);
	NUMBER(sample->period);
	NUMBER(sample->address);
	NUMBER(sample->path);
	UP_TO(sample->chain_count, RECORDING_MAX_CHAIN);
	for (uint32_t i = sample->chain_count; i-- > 0;)
		CHANGE(chain[i], address);
	code_branches(coder, sample->address, ROWS(sample->branches, branches),
		      &sample->branch_count);
}

static void code_loss(struct coder *coder, struct recording_item *item)
{
	NUMBER(item->loss.thread);
	NUMBER(item->loss.kind);
	NUMBER(item->loss.count);
}

static void code_region(struct coder *coder, struct recording_item *item)
{
	STRING(item->region.name);
}

static void code_marks(struct coder *coder, struct recording_item *item)
{
	struct recording_mark *marks = ROWS(item->marks.marks, marks);
	uint64_t position = 0;

	NUMBER(item->marks.thread);
	STRING(item->marks.axis);
	NUMBER(item->marks.quality);
	UP_TO(item->marks.count, RECORD_MAX_ROWS);
	for (size_t i = 0; i < item->marks.count; i++) {
		NUMBER(marks[i].kind);
		NUMBER(marks[i].region);
		CHANGE(marks[i].position, position);
	}
}

static void code_route(struct coder *coder, struct recording_item *item)
{
	struct recording_route *route = &item->route;

	NUMBER(route->table);
	NUMBER(route->id);
	NUMBER(route->entry);
	code_branches(coder, route->entry, ROWS(route->branches, branches), &route->count);
}

static void code_steps(struct coder *coder, struct recording_item *item)
{
	code_origin(coder, &item->steps.origin);
	NUMBER(item->steps.table);
	UP_TO(item->steps.count, RECORD_MAX_ROWS);
	code_ids(coder, ROWS(item->steps.ids, numbers), item->steps.count);
}

static void code_table_end(struct coder *coder, struct recording_item *item)
{
	NUMBER(item->route.table);
}

static void (*const layouts[ITEM_KINDS])(struct coder *, struct recording_item *) = {
	[ITEM_RUN] = code_run,
	[ITEM_END] = code_end,
	[ITEM_NOTE] = code_note,
	[ITEM_SPACE] = code_space,
	[ITEM_THREAD] = code_thread,
	[ITEM_THREAD_NAME] = code_thread_name,
	[ITEM_THREAD_END] = code_thread_end,
	[ITEM_MAPPING] = code_mapping,
	[ITEM_COSTS] = code_costs,
	[ITEM_PATH_COSTS] = code_costs,
	[ITEM_EDGES] = code_edges,
	[ITEM_PATHS] = code_paths,
	[ITEM_SAMPLE] = code_sample,
	[ITEM_LOSS] = code_loss,
	[ITEM_REGION] = code_region,
	[ITEM_MARKS] = code_marks,
	[ITEM_JIT_NAMES] = code_jit_names,
	[ITEM_ROUTE] = code_route,
	[ITEM_STEPS] = code_steps,
	[ITEM_TABLE_END] = code_table_end,
};
