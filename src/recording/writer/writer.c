#include "state.h"

#include <stdio.h>
#include <stdlib.h>

/* Small enough to stay in the cache while it is compressed, and to lose little at a kill. */
#define CHUNK_TARGET_BYTES (1u << 20)
#define MAX_COMMAND_BYTES (4u << 20)

void writer_fail(struct recording_writer *writer, int error)
{
	if (!error || writer->error)
		return;
	writer->error = error;
	snprintf(writer->message, sizeof(writer->message), "%s", tare_last_error());
}

static int outcome(const struct recording_writer *writer)
{
	return writer->error ? fail(writer->error, "%s", writer->message) : 0;
}

int recording_create(struct recording_writer **out, const char *path)
{
	struct recording_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return fail_out_of_memory();

	int error = recording_file_create(&writer->file, path);
	if (error)
		recording_discard(writer);
	else
		*out = writer;
	return error;
}

int recording_flush(struct recording_writer *writer)
{
	struct coder *encoder = &writer->encoder;

	if (!writer->error && encoder->length)
		writer_fail(writer, recording_file_add_chunk(&writer->file, encoder->data,
							     encoder->length));
	encoder->length = 0;
	writer->tally.file_bytes = writer->file.out.bytes;
	return outcome(writer);
}

void writer_add(struct recording_writer *writer, const struct recording_item *item)
{
	if (writer->error)
		return;
	recording_encode(&writer->encoder, item);
	if (writer->encoder.has_failed)
		writer_fail(writer, fail_out_of_memory());
	if (item->kind == ITEM_LOSS)
		writer->tally.losses[item->loss.kind] += item->loss.count ? item->loss.count : 1;
	if (writer->encoder.length >= CHUNK_TARGET_BYTES)
		recording_flush(writer);
}

void writer_show(const struct recording_writer *writer, const struct recording_item *item)
{
	if (writer->filter.observe)
		writer->filter.observe(writer->filter.context, item);
}

static void skip_rows(struct recording_item *item, size_t rows, uint32_t event_count)
{
	switch (item->kind) {
	case ITEM_EDGES:
		item->edges.edges += rows;
		break;
	case ITEM_PATHS:
		item->paths.paths += rows;
		item->paths.first += (uint32_t)rows;
		break;
	case ITEM_MARKS:
		item->marks.marks += rows;
		break;
	default:
		if (item->kind == ITEM_PATH_COSTS)
			item->costs.paths += rows;
		item->costs.addresses += rows;
		item->costs.values += rows * event_count;
	}
}

/* `count` is the item's own. */
static void add_in_pieces(struct recording_writer *writer, struct recording_item *item,
			  size_t *count)
{
	for (size_t left = *count; left; left -= *count) {
		*count = left < RECORD_MAX_ROWS ? left : RECORD_MAX_ROWS;
		writer_add(writer, item);
		skip_rows(item, *count, writer->state.event_count);
	}
}

static void add_marks(struct recording_writer *writer, struct recording_item *item)
{
	writer->tally.marks += item->marks.count;
	for (size_t i = 0; i < item->marks.count; i++)
		writer->tally.frames += item->marks.marks[i].kind == MARK_FRAME;
	add_in_pieces(writer, item, &item->marks.count);
}

static void add_paths(struct recording_writer *writer, struct recording_item *item)
{
	for (size_t i = 0; i < item->paths.count; i++)
		writer->tally.has_unknown_callers |= path_is_unknown(&item->paths.paths[i]);
	add_in_pieces(writer, item, &item->paths.count);
}

/* One kernel gives every process of a run the same vDSO. */
static void add_mapping(struct recording_writer *writer, struct recording_item *item)
{
	trace_notice_mapping(writer);
	writer_show(writer, item);
	if (item->mapping.kind == MAPPING_VDSO && item->mapping.image_bytes) {
		if (writer->has_vdso_image && item->mapping.build_id_bytes)
			item->mapping.image_bytes = 0;
		writer->has_vdso_image = true;
	}
	writer_add(writer, item);
}

/* Of a command too long for a record, the first words are kept. */
static void shorten_command(struct recording_run *run)
{
	uint32_t count = 0;

	for (size_t bytes = 0;
	     count < run->word_count && count < RECORD_MAX_WORDS && bytes < MAX_COMMAND_BYTES;)
		bytes += strlen(run->command[count++]);
	run->word_count = count;
}

/* For the items that become one record each. */
static void prepare_for(struct recording_writer *writer, struct recording_item *item)
{
	switch (item->kind) {
	case ITEM_RUN:
		writer->encoder.event_count = item->run.event_count;
		writer->last = item->run.last;
		shorten_command(&item->run);
		break;
	case ITEM_THREAD:
		writer->tally.threads++;
		break;
	case ITEM_SAMPLE:
		writer->tally.samples++;
		break;
	case ITEM_THREAD_END:
		trace_end_thread(writer, item->thread_end.origin.thread);
		break;
	case ITEM_END:
		for (uint32_t thread = 1; thread <= writer->state.thread_count; thread++)
			trace_end_thread(writer, thread);
		break;
	default:
		break;
	}
}

/* It may change the item. */
static void add_item(struct recording_writer *writer, struct recording_item *item)
{
	switch (item->kind) {
	case ITEM_MAPPING:
		add_mapping(writer, item);
		break;
	case ITEM_COSTS:
	case ITEM_PATH_COSTS:
		add_in_pieces(writer, item, &item->costs.count);
		break;
	case ITEM_EDGES:
		add_in_pieces(writer, item, &item->edges.count);
		break;
	case ITEM_PATHS:
		add_paths(writer, item);
		break;
	case ITEM_MARKS:
		add_marks(writer, item);
		break;
	case ITEM_ROUTE:
	case ITEM_TABLE_END:
		trace_add_route(writer, item);
		break;
	case ITEM_STEPS:
		trace_add_steps(writer, &item->steps);
		break;
	case ITEM_BRANCHES:
		trace_add_branches(writer, &item->branches);
		break;
	case ITEM_LOSS:
		trace_add_loss(writer, &item->loss);
		break;
	default:
		prepare_for(writer, item);
		if (item->kind >= ITEM_SPACE && item->kind <= ITEM_THREAD_END)
			writer_show(writer, item);
		writer_add(writer, item);
	}
}

int recording_write(struct recording_writer *writer, struct recording_item *item)
{
	if (writer->error)
		return outcome(writer);

	bool takes_own_table = item->kind == ITEM_ROUTE && item->route.table == SINGLE_BRANCH_TABLE;
	int error = takes_own_table ? TARE_EINVAL : recording_admit(&writer->state, item);
	if (error == TARE_EINVAL)
		error_set(
			"an item of kind %u breaks the rules of a recording; this is a bug in tare",
			item->kind);
	writer_fail(writer, error);
	if (!error) {
		struct recording_item copy = *item;

		add_item(writer, &copy);
	}
	return outcome(writer);
}

void recording_set_filter(struct recording_writer *writer, const struct recording_filter *filter)
{
	writer->filter = *filter;
}

const struct recording_tally *recording_tally(const struct recording_writer *writer)
{
	return &writer->tally;
}

int recording_publish(struct recording_writer *writer)
{
	if (!writer->file.out.has_former)
		writer_fail(writer, os_file_publish(&writer->file.out));
	return outcome(writer);
}

int recording_close(struct recording_writer *writer)
{
	recording_flush(writer);
	writer_fail(writer, recording_file_close(&writer->file));
	if (writer->file.out.has_former ? writer->state.has_ended && !writer->error
					: writer->file.chunk_count || !writer->error)
		writer_fail(writer, os_file_publish(&writer->file.out));

	int error = outcome(writer);
	recording_discard(writer);
	return error;
}

void recording_discard(struct recording_writer *writer)
{
	if (!writer)
		return;
	trace_free(writer);
	recording_state_free(&writer->state);
	recording_file_free(&writer->file);
	free(writer->encoder.data);
	free(writer);
}
