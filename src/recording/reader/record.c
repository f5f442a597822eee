#include "record.h"

#include <string.h>

_Static_assert(RECORDING_MAX_CHAIN <= RECORD_MAX_ROWS, "a sample fits the arrays");

struct decoder {
	struct cursor cursor;
	const struct recording_state *state;
	struct record_arrays *arrays;
};

static uint64_t give_up(struct cursor *cursor)
{
	cursor->has_failed = true;
	cursor->next = cursor->end;
	return 0;
}

uint64_t cursor_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (uint32_t shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
		uint8_t byte = *cursor->next++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return shift == 63 && byte > 1 ? give_up(cursor) : number;
	}
	return give_up(cursor);
}

static uint64_t get(struct decoder *in)
{
	return cursor_number(&in->cursor);
}

static uint32_t get_up_to(struct decoder *in, uint32_t most)
{
	uint64_t number = get(in);

	return (uint32_t)(number <= most ? number : give_up(&in->cursor));
}

static uint32_t get32(struct decoder *in)
{
	return get_up_to(in, UINT32_MAX);
}

static int64_t get_signed(struct decoder *in)
{
	uint64_t number = get(in);

	return (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0));
}

static uint64_t get_change(struct decoder *in, uint64_t *previous)
{
	return *previous += (uint64_t)get_signed(in);
}

static const uint8_t *get_bytes(struct decoder *in, uint32_t most, uint32_t *bytes)
{
	*bytes = get_up_to(in, most);
	if (*bytes > in->cursor.end - in->cursor.next)
		*bytes = (uint32_t)give_up(&in->cursor);
	in->cursor.next += *bytes;
	return in->cursor.next - *bytes;
}

static const char *get_string(struct decoder *in)
{
	const char *string = (const char *)in->cursor.next;
	size_t left = (size_t)(in->cursor.end - in->cursor.next);
	size_t length = strnlen(string, left);

	if (length == left || length > RECORDING_MAX_STRING_BYTES) {
		give_up(&in->cursor);
		return "";
	}
	in->cursor.next += length + 1;
	return string;
}

static void get_origin(struct decoder *in, struct recording_origin *origin)
{
	origin->thread = get32(in);
	origin->space = origin->thread ? 0 : get32(in);
	origin->stamp = get(in);
}

static void get_run(struct decoder *in, struct recording_item *item)
{
	struct recording_run *run = &item->run;

	*run = (struct recording_run){ .command = in->arrays->words };
	run->mode = get32(in);
	run->flags = get32(in);
	run->backend = get_string(in);
	run->host = get_string(in);
	run->cpu = get_string(in);
	run->directory = get_string(in);
	run->tare_version = get_string(in);
	run->rank = get_signed(in);
	run->start_unix_ns = get_signed(in);
	run->period = get(in);
	run->last = get(in);
	run->word_count = get_up_to(in, RECORD_MAX_WORDS);
	for (uint32_t i = 0; i < run->word_count; i++)
		in->arrays->words[i] = get_string(in);
	run->event_count = get_up_to(in, TARE_MAX_EVENTS);
	for (uint32_t i = 0; i < run->event_count; i++) {
		run->event_names[i] = get_string(in);
		run->event_qualities[i] = get32(in);
	}
}

static void get_end(struct decoder *in, struct recording_item *item)
{
	item->end = (struct recording_end){ .has_status = get_up_to(in, 1) };
	item->end.exit_status = get32(in);
	item->end.signal = get32(in);
	for (uint32_t i = 0; i < in->state->event_count; i++) {
		struct recording_total *total = &item->end.totals[i];

		total->quality = get32(in);
		total->value = total->quality == TARE_INVALID ? TARE_NO_VALUE : get_signed(in);
		total->reason = get_string(in);
	}
}

static void get_note(struct decoder *in, struct recording_item *item)
{
	item->note = get_string(in);
}

static void get_space(struct decoder *in, struct recording_item *item)
{
	item->space.process_id = (int32_t)get_signed(in);
	item->space.parent = get32(in);
	item->space.fork_stamp = get(in);
	item->space.executable = get_string(in);
}

static void get_thread(struct decoder *in, struct recording_item *item)
{
	item->thread.space = get32(in);
	item->thread.thread_id = (int32_t)get_signed(in);
	item->thread.name = get_string(in);
}

static void get_thread_name(struct decoder *in, struct recording_item *item)
{
	item->thread = (struct recording_thread){ .number = get32(in) };
	item->thread.name = get_string(in);
}

static void get_thread_end(struct decoder *in, struct recording_item *item)
{
	get_origin(in, &item->thread_end.origin);
	item->thread_end.signal = get32(in);
	item->thread_end.address = get(in);
}

static void get_mapping(struct decoder *in, struct recording_item *item)
{
	struct recording_mapping *mapping = &item->mapping;

	*mapping = (struct recording_mapping){ .space = get32(in) };
	mapping->kind = get32(in);
	mapping->stamp = get(in);
	mapping->start = get(in);
	mapping->end = mapping->start + get(in);
	mapping->file_offset = get(in);
	mapping->path = get_string(in);

	const uint8_t *build_id =
		get_bytes(in, RECORDING_MAX_BUILD_ID_BYTES, &mapping->build_id_bytes);
	memcpy(mapping->build_id, build_id, mapping->build_id_bytes);
	mapping->file_bytes = get(in);
	mapping->file_changed_ns = get_signed(in);
	mapping->image = get_bytes(in, RECORDING_MAX_IMAGE_BYTES, &mapping->image_bytes);
	if (!mapping->image_bytes)
		mapping->image = NULL;
}

static void get_jit_names(struct decoder *in, struct recording_item *item)
{
	item->jit_names.space = get32(in);
	item->jit_names.lines = get_string(in);
}

static void get_costs(struct decoder *in, struct recording_item *item)
{
	struct recording_costs *costs = &item->costs;
	struct record_arrays *arrays = in->arrays;
	uint32_t event_count = in->state->event_count;
	uint64_t address = 0, path = 0;

	get_origin(in, &costs->origin);
	costs->count = get_up_to(in, RECORD_MAX_ROWS);
	costs->addresses = arrays->addresses;
	costs->paths = item->kind == ITEM_PATH_COSTS ? arrays->numbers : NULL;
	costs->values = arrays->values;
	for (size_t i = 0; i < costs->count; i++)
		arrays->addresses[i] = get_change(in, &address);
	for (size_t i = 0; i < costs->count && costs->paths; i++) {
		if (get_change(in, &path) > UINT32_MAX)
			give_up(&in->cursor);
		arrays->numbers[i] = (uint32_t)path;
	}
	for (uint32_t event = 0; event < event_count; event++)
		for (size_t i = 0; i < costs->count; i++)
			arrays->values[i * event_count + event] = get(in);
}

static void get_edges(struct decoder *in, struct recording_item *item)
{
	uint64_t from = 0;

	get_origin(in, &item->edges.origin);
	item->edges.count = get_up_to(in, RECORD_MAX_ROWS);
	item->edges.edges = in->arrays->edges;
	for (size_t i = 0; i < item->edges.count; i++) {
		struct recording_edge *edge = &in->arrays->edges[i];

		edge->kind = get32(in);
		edge->from = get_change(in, &from);
		edge->to = from + (uint64_t)get_signed(in);
		edge->taken = get(in);
		edge->executed = edge->taken + get(in);
	}
}

static void get_paths(struct decoder *in, struct recording_item *item)
{
	uint64_t address = 0;

	get_origin(in, &item->paths.origin);
	item->paths.count = get_up_to(in, RECORD_MAX_ROWS);
	item->paths.paths = in->arrays->paths;
	for (uint32_t i = 0; i < item->paths.count; i++) {
		struct recording_path *path = &in->arrays->paths[i];
		uint32_t number = in->state->path_count + 1 + i;

		path->parent = number - get_up_to(in, number);
		path->kind = get32(in);
		path->call_site = get_change(in, &address);
		path->callee = get_change(in, &address);
		path->calls = get(in);
	}
}

static const struct recording_branch *get_branches(struct decoder *in, uint64_t address,
						   uint32_t *count)
{
	*count = get_up_to(in, RECORD_MAX_ROWS);
	for (uint32_t i = 0; i < *count; i++) {
		struct recording_branch *branch = &in->arrays->branches[i];

		branch->kind = (uint8_t)get_up_to(in, UINT8_MAX);
		branch->flags = (uint8_t)get_up_to(in, UINT8_MAX);
		branch->cycles = (uint16_t)get_up_to(in, UINT16_MAX);
		branch->from = get_change(in, &address);
		branch->to = branch->flags & BRANCH_TO_NEXT_ROUTE ? 0 : get_change(in, &address);
	}
	return in->arrays->branches;
}

static void get_sample(struct decoder *in, struct recording_item *item)
{
	struct recording_sample *sample = &item->sample;
	uint64_t address = 0;

	get_origin(in, &sample->origin);
	sample->event = get32(in);
	sample->flags = get32(in);
	sample->period = get(in);
	sample->address = get(in);
	sample->path = get32(in);
	sample->chain_count = get_up_to(in, RECORDING_MAX_CHAIN);
	sample->chain = in->arrays->addresses;
	for (uint32_t i = sample->chain_count; i-- > 0;)
		in->arrays->addresses[i] = get_change(in, &address);
	sample->branches = get_branches(in, sample->address, &sample->branch_count);
}

static void get_loss(struct decoder *in, struct recording_item *item)
{
	item->loss.thread = get32(in);
	item->loss.kind = get32(in);
	item->loss.count = get(in);
}

static void get_region(struct decoder *in, struct recording_item *item)
{
	item->region.name = get_string(in);
}

static void get_marks(struct decoder *in, struct recording_item *item)
{
	uint64_t position = 0;

	item->marks.thread = get32(in);
	item->marks.axis = get_string(in);
	item->marks.quality = get32(in);
	item->marks.count = get_up_to(in, RECORD_MAX_ROWS);
	item->marks.marks = in->arrays->marks;
	for (size_t i = 0; i < item->marks.count; i++) {
		struct recording_mark *mark = &in->arrays->marks[i];

		mark->kind = get32(in);
		mark->region = get32(in);
		mark->position = (int64_t)get_change(in, &position);
	}
}

static void get_route(struct decoder *in, struct recording_item *item)
{
	item->route.table = get32(in);
	item->route.id = get32(in);
	item->route.entry = get(in);
	item->route.branches = get_branches(in, item->route.entry, &item->route.count);
}

/* As get32, with no branch on the length, which in a trace cannot be predicted. */
static uint32_t get_id(struct decoder *in)
{
	uint32_t bytes;

	if (in->cursor.end - in->cursor.next < (ptrdiff_t)sizeof(bytes))
		return get32(in);
	memcpy(&bytes, in->cursor.next, sizeof(bytes));

	uint32_t stops = ~bytes & 0x80808080;
	if (!stops)
		return get32(in);
	in->cursor.next += __builtin_ctz(stops) / 8 + 1;
	bytes &= stops ^ (stops - 1);
	return (bytes & 0x7f) | (bytes >> 1 & 0x3f80) | (bytes >> 2 & 0x1fc000) |
	       (bytes >> 3 & 0xfe00000);
}

static void get_steps(struct decoder *in, struct recording_item *item)
{
	get_origin(in, &item->steps.origin);
	item->steps.table = get32(in);
	item->steps.count = get_up_to(in, RECORD_MAX_ROWS);
	item->steps.ids = in->arrays->numbers;
	for (size_t i = 0; i < item->steps.count; i++)
		in->arrays->numbers[i] = get_id(in);
}

static void get_table_end(struct decoder *in, struct recording_item *item)
{
	item->route.table = get32(in);
}

static void (*const getters[ITEM_KINDS])(struct decoder *, struct recording_item *) = {
	[ITEM_RUN] = get_run,
	[ITEM_END] = get_end,
	[ITEM_NOTE] = get_note,
	[ITEM_SPACE] = get_space,
	[ITEM_THREAD] = get_thread,
	[ITEM_THREAD_NAME] = get_thread_name,
	[ITEM_THREAD_END] = get_thread_end,
	[ITEM_MAPPING] = get_mapping,
	[ITEM_COSTS] = get_costs,
	[ITEM_PATH_COSTS] = get_costs,
	[ITEM_EDGES] = get_edges,
	[ITEM_PATHS] = get_paths,
	[ITEM_SAMPLE] = get_sample,
	[ITEM_LOSS] = get_loss,
	[ITEM_REGION] = get_region,
	[ITEM_MARKS] = get_marks,
	[ITEM_JIT_NAMES] = get_jit_names,
	[ITEM_ROUTE] = get_route,
	[ITEM_STEPS] = get_steps,
	[ITEM_TABLE_END] = get_table_end,
};

bool record_is_known(uint64_t kind)
{
	return kind < ITEM_KINDS && getters[kind];
}

/* Bytes that are left over are fields that a later version added. */
bool record_decode(struct cursor body, const struct recording_state *state,
		   struct record_arrays *arrays, struct recording_item *item)
{
	struct decoder decoder = { body, state, arrays };

	getters[item->kind](&decoder, item);
	return !decoder.cursor.has_failed;
}
