#include "encode.h"

#include "base/array.h"
#include "recording/chunk.h"

#include <string.h>

#define MAX_NUMBER_BYTES 10u
#define MAX_COMMAND_BYTES (4u << 20)

/* Where the next bytes go, or NULL. */
static uint8_t *reserve(struct encoder *out, size_t bytes)
{
	if (out->length + bytes >= out->capacity &&
	    !array_reach(&out->data, &out->capacity, out->length + bytes, 1))
		out->has_failed = true;
	return out->has_failed ? NULL : out->data + out->length;
}

static uint8_t *store_number(uint8_t *next, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*next++ = (uint8_t)(number | 0x80);
	*next++ = (uint8_t)number;
	return next;
}

static void put(struct encoder *out, uint64_t number)
{
	uint8_t *next = reserve(out, MAX_NUMBER_BYTES);

	if (next)
		out->length = (size_t)(store_number(next, number) - out->data);
}

/* 0, -1, 1, -2... are stored as 0, 1, 2, 3... */
static void put_signed(struct encoder *out, int64_t number)
{
	put(out, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

static void put_change(struct encoder *out, uint64_t *previous, uint64_t number)
{
	put_signed(out, (int64_t)(number - *previous));
	*previous = number;
}

static void put_raw(struct encoder *out, const void *data, size_t bytes)
{
	uint8_t *next = reserve(out, bytes);

	if (!next || !bytes)
		return;
	memcpy(next, data, bytes);
	out->length += bytes;
}

static void put_bytes(struct encoder *out, const void *data, size_t bytes)
{
	put(out, bytes);
	put_raw(out, data, bytes);
}

static void put_string(struct encoder *out, const char *string)
{
	put_raw(out, string, string ? strnlen(string, RECORDING_MAX_STRING_BYTES) : 0);
	put(out, 0);
}

static void put_origin(struct encoder *out, const struct recording_origin *origin)
{
	put(out, origin->thread);
	if (!origin->thread)
		put(out, origin->space);
	put(out, origin->stamp);
}

/* Of a command too long for a record, the first words are kept. */
static void put_command(struct encoder *out, const struct recording_run *run)
{
	uint32_t count = 0;

	for (size_t bytes = 0;
	     count < run->word_count && count < RECORD_MAX_WORDS && bytes < MAX_COMMAND_BYTES;)
		bytes += strlen(run->command[count++]);
	put(out, count);
	for (uint32_t i = 0; i < count; i++)
		put_string(out, run->command[i]);
}

static void put_run(struct encoder *out, const struct recording_item *item)
{
	const struct recording_run *run = &item->run;

	put(out, run->mode);
	put(out, run->flags);
	put_string(out, run->backend);
	put_string(out, run->host);
	put_string(out, run->cpu);
	put_string(out, run->directory);
	put_string(out, run->tare_version);
	put_signed(out, run->rank);
	put_signed(out, run->start_unix_ns);
	put(out, run->period);
	put(out, run->last);
	put_command(out, run);
	put(out, run->event_count);
	for (uint32_t i = 0; i < run->event_count; i++) {
		put_string(out, run->event_names[i]);
		put(out, run->event_qualities[i]);
	}
}

static void put_end(struct encoder *out, const struct recording_item *item)
{
	put(out, item->end.has_status);
	put(out, item->end.exit_status);
	put(out, item->end.signal);
	for (uint32_t i = 0; i < out->event_count; i++) {
		const struct recording_total *total = &item->end.totals[i];

		put(out, total->quality);
		if (total->quality != TARE_INVALID)
			put_signed(out, total->value);
		put_string(out, total->reason);
	}
}

static void put_note(struct encoder *out, const struct recording_item *item)
{
	put_string(out, item->note);
}

static void put_space(struct encoder *out, const struct recording_item *item)
{
	put_signed(out, item->space.process_id);
	put(out, item->space.parent);
	put(out, item->space.fork_stamp);
	put_string(out, item->space.executable);
}

static void put_thread(struct encoder *out, const struct recording_item *item)
{
	put(out, item->thread.space);
	put_signed(out, item->thread.thread_id);
	put_string(out, item->thread.name);
}

static void put_thread_name(struct encoder *out, const struct recording_item *item)
{
	put(out, item->thread.number);
	put_string(out, item->thread.name);
}

static void put_thread_end(struct encoder *out, const struct recording_item *item)
{
	put_origin(out, &item->thread_end.origin);
	put(out, item->thread_end.signal);
	put(out, item->thread_end.address);
}

static void put_mapping(struct encoder *out, const struct recording_item *item)
{
	const struct recording_mapping *mapping = &item->mapping;

	put(out, mapping->space);
	put(out, mapping->kind);
	put(out, mapping->stamp);
	put(out, mapping->start);
	put(out, mapping->end - mapping->start);
	put(out, mapping->file_offset);
	put_string(out, mapping->path);
	put_bytes(out, mapping->build_id, mapping->build_id_bytes);
	put(out, mapping->file_bytes);
	put_signed(out, mapping->file_changed_ns);
	put_bytes(out, mapping->image, mapping->image_bytes);
}

static void put_jit_names(struct encoder *out, const struct recording_item *item)
{
	put(out, item->jit_names.space);
	put_string(out, item->jit_names.lines);
}

/* By columns, in which neighbours are alike and so compress well. */
static void put_costs(struct encoder *out, const struct recording_item *item)
{
	const struct recording_costs *costs = &item->costs;
	uint64_t address = 0, path = 0;

	put_origin(out, &costs->origin);
	put(out, costs->count);
	for (size_t i = 0; i < costs->count; i++)
		put_change(out, &address, costs->addresses[i]);
	for (size_t i = 0; i < costs->count && item->kind == ITEM_PATH_COSTS; i++)
		put_change(out, &path, costs->paths[i]);
	for (uint32_t event = 0; event < out->event_count; event++)
		for (size_t i = 0; i < costs->count; i++)
			put(out, costs->values[i * out->event_count + event]);
}

static void put_edges(struct encoder *out, const struct recording_item *item)
{
	uint64_t from = 0;

	put_origin(out, &item->edges.origin);
	put(out, item->edges.count);
	for (size_t i = 0; i < item->edges.count; i++) {
		const struct recording_edge *edge = &item->edges.edges[i];

		put(out, edge->kind);
		put_change(out, &from, edge->from);
		put_signed(out, (int64_t)(edge->to - from));
		put(out, edge->taken);
		put(out, edge->executed - edge->taken);
	}
}

static void put_paths(struct encoder *out, const struct recording_item *item)
{
	uint64_t address = 0;

	put_origin(out, &item->paths.origin);
	put(out, item->paths.count);
	for (size_t i = 0; i < item->paths.count; i++) {
		const struct recording_path *path = &item->paths.paths[i];

		put(out, item->paths.first + i - path->parent);
		put(out, path->kind);
		put_change(out, &address, path->call_site);
		put_change(out, &address, path->callee);
		put(out, path->calls);
	}
}

static void put_branches(struct encoder *out, uint64_t address,
			 const struct recording_branch *branches, uint32_t count)
{
	put(out, count);
	for (uint32_t i = 0; i < count; i++) {
		put(out, branches[i].kind);
		put(out, branches[i].flags);
		put(out, branches[i].cycles);
		put_change(out, &address, branches[i].from);
		if (!(branches[i].flags & BRANCH_TO_NEXT_ROUTE))
			put_change(out, &address, branches[i].to);
	}
}

static void put_sample(struct encoder *out, const struct recording_item *item)
{
	const struct recording_sample *sample = &item->sample;
	uint64_t address = 0;

	put_origin(out, &sample->origin);
	put(out, sample->event);
	put(out, sample->flags);
	put(out, sample->period);
	put(out, sample->address);
	put(out, sample->path);
	put(out, sample->chain_count);
	for (uint32_t i = sample->chain_count; i-- > 0;)
		put_change(out, &address, sample->chain[i]);
	put_branches(out, sample->address, sample->branches, sample->branch_count);
}

static void put_loss(struct encoder *out, const struct recording_item *item)
{
	put(out, item->loss.thread);
	put(out, item->loss.kind);
	put(out, item->loss.count);
}

static void put_region(struct encoder *out, const struct recording_item *item)
{
	put_string(out, item->region.name);
}

static void put_marks(struct encoder *out, const struct recording_item *item)
{
	uint64_t position = 0;

	put(out, item->marks.thread);
	put_string(out, item->marks.axis);
	put(out, item->marks.quality);
	put(out, item->marks.count);
	for (size_t i = 0; i < item->marks.count; i++) {
		put(out, item->marks.marks[i].kind);
		put(out, item->marks.marks[i].region);
		put_change(out, &position, (uint64_t)item->marks.marks[i].position);
	}
}

static void put_route(struct encoder *out, const struct recording_item *item)
{
	put(out, item->route.table);
	put(out, item->route.id);
	put(out, item->route.entry);
	put_branches(out, item->route.entry, item->route.branches, item->route.count);
}

/* As store_number. Most ids have one byte or two, in an order that cannot be predicted. */
static uint8_t *store_id(uint8_t *next, uint32_t id)
{
	_Static_assert(RECORDING_MAX_ROUTES <= 1u << 28, "an id has at most four bytes");
	if (id >= 1u << 14)
		return store_number(next, id);

	uint32_t has_two = (id + 0x3f80) >> 14;
	uint16_t bytes = (uint16_t)(id + (id & 0x3f80) + (has_two << 7));

	memcpy(next, &bytes, sizeof(bytes));
	return next + 1 + has_two;
}

static void put_steps(struct encoder *out, const struct recording_item *item)
{
	const uint32_t *ids = item->steps.ids;
	size_t count = item->steps.count;

	put_origin(out, &item->steps.origin);
	put(out, item->steps.table);
	put(out, count);

	uint8_t *next = reserve(out, count * sizeof(*ids));
	if (!next)
		return;
	for (size_t i = 0; i < count; i++)
		next = store_id(next, ids[i]);
	out->length = (size_t)(next - out->data);
}

static void put_table_end(struct encoder *out, const struct recording_item *item)
{
	put(out, item->route.table);
}

static void (*const putters[ITEM_KINDS])(struct encoder *, const struct recording_item *) = {
	[ITEM_RUN] = put_run,
	[ITEM_END] = put_end,
	[ITEM_NOTE] = put_note,
	[ITEM_SPACE] = put_space,
	[ITEM_THREAD] = put_thread,
	[ITEM_THREAD_NAME] = put_thread_name,
	[ITEM_THREAD_END] = put_thread_end,
	[ITEM_MAPPING] = put_mapping,
	[ITEM_COSTS] = put_costs,
	[ITEM_PATH_COSTS] = put_costs,
	[ITEM_EDGES] = put_edges,
	[ITEM_PATHS] = put_paths,
	[ITEM_SAMPLE] = put_sample,
	[ITEM_LOSS] = put_loss,
	[ITEM_REGION] = put_region,
	[ITEM_MARKS] = put_marks,
	[ITEM_JIT_NAMES] = put_jit_names,
	[ITEM_ROUTE] = put_route,
	[ITEM_STEPS] = put_steps,
	[ITEM_TABLE_END] = put_table_end,
};

void recording_encode(struct encoder *out, const struct recording_item *item)
{
	uint8_t length[MAX_NUMBER_BYTES];

	put(out, item->kind);

	size_t start = out->length;
	putters[item->kind](out, item);

	size_t body_bytes = out->length - start;
	size_t length_bytes = (size_t)(store_number(length, body_bytes) - length);
	if (!reserve(out, length_bytes))
		return;
	memmove(out->data + start + length_bytes, out->data + start, body_bytes);
	memcpy(out->data + start, length, length_bytes);
	out->length += length_bytes;
}
