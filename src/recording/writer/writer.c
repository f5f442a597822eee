#include "state.h"

#include <stdio.h>
#include <unistd.h>

/* Small enough to stay in the cache while it is compressed, and to lose little at a kill. */
#define CHUNK_TARGET_BYTES (1u << 20)
#define MAX_COMMAND_BYTES (4u << 20)
#define ZSTD_LEVEL 1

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

static int reassure(const struct recording_writer *writer, int error)
{
	if (!error || !writer->file.has_former)
		return error;
	return fail(error, "%s. The earlier file is kept", tare_last_error());
}

static int begin_file(struct recording_writer *writer, const char *path)
{
	struct file_header header = { .version = RECORDING_VERSION };

	writer->file.handle = OS_NO_HANDLE;

	int error = os_check_replaceable(path);
	if (error || (error = os_file_open(&writer->file, path, true)) ||
	    (error = chunk_load_libraries()))
		return error;
	if (isatty((int)writer->file.handle))
		return fail(TARE_EINVAL,
			    "'%s' is a terminal, and a recording is not text; name a file", path);
	writer->file.remedy_if_full = "make room, or record less";
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	writer->checksum = header.checksum = file_header_checksum(&header);
	return reassure(writer, os_file_write(&writer->file, &header, sizeof(header)));
}

int recording_create(struct recording_writer **out, const char *path)
{
	struct recording_writer *writer = calloc(1, sizeof(*writer));
	int error = writer ? begin_file(writer, path) : fail_out_of_memory();

	if (error)
		recording_discard(writer);
	else
		*out = writer;
	return error;
}

static int write_chunk(struct recording_writer *writer, const void *records, size_t bytes)
{
	struct chunk_header header = { .kind = CHUNK_RECORDS, .plain_bytes = (uint32_t)bytes };
	size_t packed = bytes;

	if (!array_reach(&writer->stored.items, &writer->stored.capacity, sizeof(header) + bytes,
			 1))
		return fail_out_of_memory();

	uint8_t *stored = writer->stored.items + sizeof(header);
	if (writer->compressor || (writer->compressor = ZSTD_createCCtx()))
		packed = ZSTD_compressCCtx(writer->compressor, stored, bytes, records, bytes,
					   ZSTD_LEVEL);
	/* zstd's errors are huge sizes. */
	header.compression = packed < bytes ? CHUNK_ZSTD : CHUNK_PLAIN;
	header.stored_bytes = (uint32_t)(packed < bytes ? packed : bytes);
	if (header.compression == CHUNK_PLAIN)
		memcpy(stored, records, bytes);
	header.stored_checksum = chunk_checksum(0, stored, header.stored_bytes);
	writer->checksum = header.checksum = chunk_header_checksum(&header, writer->checksum);
	memcpy(writer->stored.items, &header, sizeof(header));

	int error = os_file_write(&writer->file, writer->stored.items,
				  sizeof(header) + header.stored_bytes);
	writer->has_whole_chunk |= !error;
	return reassure(writer, error);
}

int recording_flush(struct recording_writer *writer)
{
	struct coder *encoder = &writer->encoder;

	if (!writer->error && encoder->length)
		writer_fail(writer, write_chunk(writer, encoder->data, encoder->length));
	encoder->length = 0;
	writer->tally.file_bytes = writer->file.bytes;
	return outcome(writer);
}

static void add_to_tally(struct recording_tally *tally, const struct recording_item *item)
{
	tally->threads += item->kind == ITEM_THREAD;
	tally->samples += item->kind == ITEM_SAMPLE;
	for (size_t i = 0; item->kind == ITEM_MARKS && i < item->marks.count; i++) {
		tally->marks++;
		tally->frames += item->marks.marks[i].kind == MARK_FRAME;
	}
	for (size_t i = 0; item->kind == ITEM_PATHS && i < item->paths.count; i++)
		tally->has_unknown_callers |= path_is_unknown(&item->paths.paths[i]);
	if (item->kind == ITEM_LOSS)
		tally->losses[item->loss.kind] += item->loss.count ? item->loss.count : 1;
}

void writer_add(struct recording_writer *writer, const struct recording_item *item)
{
	if (writer->error)
		return;
	recording_encode(&writer->encoder, item);
	if (writer->encoder.has_failed)
		writer_fail(writer, fail_out_of_memory());
	add_to_tally(&writer->tally, item);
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
	case ITEM_STEPS:
		item->steps.ids += rows;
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

void writer_add_in_pieces(struct recording_writer *writer, struct recording_item *item,
			  size_t *count)
{
	for (size_t left = *count; left; left -= *count) {
		*count = left < RECORD_MAX_ROWS ? left : RECORD_MAX_ROWS;
		writer_add(writer, item);
		skip_rows(item, *count, writer->state.event_count);
	}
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

/* It may change the item. */
static void add_item(struct recording_writer *writer, struct recording_item *item)
{
	switch (item->kind) {
	case ITEM_MAPPING:
		add_mapping(writer, item);
		break;
	case ITEM_COSTS:
	case ITEM_PATH_COSTS:
		writer_add_in_pieces(writer, item, &item->costs.count);
		break;
	case ITEM_EDGES:
		writer_add_in_pieces(writer, item, &item->edges.count);
		break;
	case ITEM_PATHS:
		writer_add_in_pieces(writer, item, &item->paths.count);
		break;
	case ITEM_MARKS:
		writer_add_in_pieces(writer, item, &item->marks.count);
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
	case ITEM_RUN:
		writer->encoder.event_count = item->run.event_count;
		writer->last = item->run.last;
		shorten_command(&item->run);
		writer_add(writer, item);
		break;
	case ITEM_END:
		for (uint32_t thread = 1; thread <= writer->state.thread_count; thread++)
			trace_end_thread(writer, thread);
		writer_add(writer, item);
		break;
	default:
		if (item->kind == ITEM_THREAD_END)
			trace_end_thread(writer, item->origin.thread);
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
	if (!writer->file.has_former)
		writer_fail(writer, os_file_publish(&writer->file));
	return outcome(writer);
}

int recording_close(struct recording_writer *writer)
{
	recording_flush(writer);
	writer_fail(writer, reassure(writer, os_file_close(&writer->file)));
	if (writer->file.has_former ? writer->state.has_ended && !writer->error
				    : writer->has_whole_chunk || !writer->error)
		writer_fail(writer, os_file_publish(&writer->file));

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
	os_file_free(&writer->file);
	if (writer->compressor)
		ZSTD_freeCCtx(writer->compressor);
	free(writer->stored.items);
	free(writer->encoder.data);
	free(writer);
}
