#include "reader.h"

#include "base/text.h"
#include "record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define NEWER_REMEDY "read it with the version of tare that wrote it, or a later one"

struct recording_reader {
	const char *name;
	FILE *file;
	uint64_t offset;       /* of the next byte to be read */
	uint64_t chunk_offset; /* of the chunk in hand */
	uint32_t checksum;     /* of the latest header */
	int error;
	bool is_over;
	char message[ERROR_BYTES]; /* the error, or the shortfall */

	ZSTD_DCtx *expander;
	uint8_t *stored;
	uint8_t *plain;
	uint8_t *first_plain; /* the chunk that has the run's strings */
	struct cursor records;

	struct recording_state state;
	struct recording_run run;
	struct recording_steps steps; /* those that are not walked yet */
	struct record_arrays arrays;
	struct recording_branch walked[RECORD_MAX_ROWS + ROUTE_WALK_ROOM];
};

bool recording_has_magic(const void *start, size_t bytes)
{
	return bytes >= RECORDING_MAGIC_BYTES && !memcmp(start, FILE_MAGIC, RECORDING_MAGIC_BYTES);
}

static int fail_to_read(const char *name)
{
	return fail(TARE_EIO, "cannot read '%s': %s; check the path and its permissions", name,
		    strerror(errno));
}

static int fail_as_damaged(const struct recording_reader *reader, const char *how)
{
	return fail(TARE_EINVAL,
		    "'%s' is damaged at byte %" PRIu64 ": %s; copy or record it again, or keep "
		    "what is before that with 'head -c %" PRIu64 "'",
		    reader->name, reader->chunk_offset, how, reader->chunk_offset);
}

/* Gives 1, or 0 if the file ends first, or an error. */
static int read_exactly(struct recording_reader *reader, void *buffer, size_t bytes)
{
	size_t got = fread(buffer, 1, bytes, reader->file);

	reader->offset += got;
	return ferror(reader->file) ? fail_to_read(reader->name) : got == bytes;
}

static int fail_as_foreign(const struct recording_reader *reader, const char *start)
{
	static const struct {
		const char *start, *cause_and_remedy;
	} kinds[] = {
		{ "\x89TARE", "was changed as if it were text; copy it again, as binary" },
		{ "PERFILE", "is perf's and not a tare recording; read it with 'perf report'" },
		{ "\x1f\x8b", "is packed with gzip and not a tare recording; unpack it first" },
		{ "\x28\xb5\x2f\xfd",
		  "is packed with zstd and not a tare recording; unpack it first" },
		{ "", "is not a tare recording; make one with 'tare record' or 'tare trace'" },
	};
	size_t kind = 0;

	while (strncmp(start, kinds[kind].start, strlen(kinds[kind].start)) != 0)
		kind++;
	return fail(TARE_EINVAL, "'%s' %s", reader->name, kinds[kind].cause_and_remedy);
}

static int fail_as_empty(const struct recording_reader *reader)
{
	return fail(TARE_EINVAL, "'%s' is %s; record it again, with room on the disk", reader->name,
		    reader->offset ? "cut short before its first whole chunk" : "empty");
}

static int read_header(struct recording_reader *reader)
{
	struct file_header header = { 0 };
	int result = read_exactly(reader, &header, sizeof(header));

	if (result < 0)
		return result;
	if (memcmp(header.magic, FILE_MAGIC,
		   reader->offset < sizeof(header.magic) ? reader->offset : sizeof(header.magic)) !=
	    0)
		return fail_as_foreign(reader, header.magic);
	if (!result)
		return fail_as_empty(reader);
	if (chunk_load_libraries())
		return TARE_ENOTSUP;
	reader->checksum = file_header_checksum(&header);
	if (header.checksum != reader->checksum || !header.version)
		return fail(TARE_EINVAL, "'%s' is damaged in its header; copy or record it again",
			    reader->name);
	if (header.version > RECORDING_VERSION)
		return fail(TARE_ENOTSUP,
			    "'%s' has format version %u, which is newer than this tare's %u; %s",
			    reader->name, header.version, RECORDING_VERSION, NEWER_REMEDY);
	return 0;
}

/* To the very size, so that a sanitizer sees a read past the end. */
static bool resize(uint8_t **buffer, size_t bytes)
{
	free(*buffer);
	*buffer = malloc(bytes ? bytes : 1);
	return *buffer;
}

static int unpack(struct recording_reader *reader, const struct chunk_header *header)
{
	size_t bytes = header->stored_bytes;

	reader->expander = reader->expander ? reader->expander : ZSTD_createDCtx();
	if (!resize(&reader->plain, header->plain_bytes) || !reader->expander)
		return fail_out_of_memory();
	/* zstd's errors are huge sizes. */
	if (header->compression == CHUNK_ZSTD)
		bytes = ZSTD_decompressDCtx(reader->expander, reader->plain, header->plain_bytes,
					    reader->stored, bytes);
	if (bytes != header->plain_bytes)
		return fail_as_damaged(reader, "a chunk does not expand to its size");
	if (header->compression == CHUNK_PLAIN)
		memcpy(reader->plain, reader->stored, bytes);
	reader->records = (struct cursor){ reader->plain, reader->plain + bytes, false };
	return 1;
}

/* Gives 1, or 0 if there is no whole chunk left, or an error. */
static int read_chunk(struct recording_reader *reader)
{
	struct chunk_header header;

	reader->chunk_offset = reader->offset;

	int result = read_exactly(reader, &header, sizeof(header));
	if (result <= 0)
		return result;
	reader->checksum = chunk_header_checksum(&header, reader->checksum);
	if (header.checksum != reader->checksum)
		return fail_as_damaged(reader, "the checksum of a chunk's header is wrong");
	if (header.stored_bytes > CHUNK_MAX_BYTES || header.plain_bytes > CHUNK_MAX_BYTES)
		return fail_as_damaged(reader, "a chunk is larger than 16 MiB");
	if (!resize(&reader->stored, header.stored_bytes))
		return fail_out_of_memory();
	result = read_exactly(reader, reader->stored, header.stored_bytes);
	if (result <= 0)
		return result;
	if (header.stored_checksum != chunk_checksum(0, reader->stored, header.stored_bytes))
		return fail_as_damaged(reader, "the checksum of a chunk is wrong");
	if (header.kind != CHUNK_RECORDS && !(header.kind & CHUNK_IS_ESSENTIAL))
		return 1;
	if (header.kind != CHUNK_RECORDS || header.compression > CHUNK_ZSTD)
		return fail(TARE_ENOTSUP,
			    "'%s' has a kind of chunk that is newer than this tare; %s",
			    reader->name, NEWER_REMEDY);
	return unpack(reader, &header);
}

static int admit(struct recording_reader *reader, struct recording_item *item)
{
	int error = recording_admit(&reader->state, item);

	if (error == TARE_EINVAL)
		return fail_as_damaged(reader, "a record contradicts those before it");
	if (error == TARE_ETOOMANY)
		return fail_as_damaged(reader, "it passes the limits of a recording");
	return error ? error : 1;
}

/* Gives 1, or 0 if there is no record left, or an error. */
static int read_record(struct recording_reader *reader, struct recording_item *item)
{
	struct cursor *records = &reader->records;

	for (;;) {
		while (records->next == records->end) {
			int result = read_chunk(reader);

			if (result <= 0)
				return result;
		}

		uint64_t kind = cursor_number(records);
		uint64_t bytes = cursor_number(records);
		if (records->has_failed || bytes > (uint64_t)(records->end - records->next))
			return fail_as_damaged(reader, "a record runs past its chunk");

		struct cursor body = { records->next, records->next + bytes, false };
		records->next = body.end;
		if (!record_is_known(kind))
			continue;
		item->kind = (enum item_kind)kind;
		if (!record_decode(body, &reader->state, &reader->arrays, item))
			return fail_as_damaged(reader, "a record is malformed");
		return admit(reader, item);
	}
}

/* Gives 1, or 0 if the steps had no branch, or an error. */
static int walk_steps(struct recording_reader *reader, struct recording_item *item)
{
	struct recording_steps *steps = &reader->steps;
	struct route_table table = routes_table(&reader->state.routes, steps->table);
	struct open_branch open = reader->state.threads[steps->origin.thread].open;
	struct recording_branch *end = reader->walked;
	size_t done = 0;

	while (done < steps->count && end < reader->walked + RECORD_MAX_ROWS) {
		const struct route *route = route_at(table, steps->ids[done++]);

		if (!route)
			return fail_as_damaged(reader, "a trace takes a route that is not defined");
		end = route_walk(route, &open, end);
	}
	reader->state.threads[steps->origin.thread].open = open;
	steps->ids += done;
	steps->count -= done;
	item->kind = ITEM_BRANCHES;
	item->branches = (struct recording_branches){ steps->origin, (size_t)(end - reader->walked),
						      reader->walked };
	return end != reader->walked;
}

static int check_nothing_follows(struct recording_reader *reader)
{
	if (reader->records.next != reader->records.end)
		return fail_as_damaged(reader, "records follow the last one");
	if (getc(reader->file) == EOF)
		return 1;
	reader->chunk_offset = reader->offset;
	return fail_as_damaged(reader, "something follows the end of the recording");
}

static int next_item(struct recording_reader *reader, struct recording_item *item)
{
	for (;;) {
		bool is_walking = reader->steps.count;
		int result = is_walking ? walk_steps(reader, item) : read_record(reader, item);

		if (is_walking && !result)
			continue;
		if (result <= 0)
			return result;
		if (item->kind == ITEM_END)
			return check_nothing_follows(reader);
		if (item->kind == ITEM_STEPS)
			reader->steps = item->steps;
		else if (item->kind != ITEM_ROUTE && item->kind != ITEM_TABLE_END)
			return 1;
	}
}

int recording_next(struct recording_reader *reader, struct recording_item *item)
{
	if (reader->error)
		return fail(reader->error, "%s", reader->message);
	if (reader->is_over || reader->state.has_ended)
		return 0;

	int result = next_item(reader, item);
	if (result < 0) {
		reader->error = result;
		snprintf(reader->message, sizeof(reader->message), "%s", tare_last_error());
	} else if (!result) {
		reader->is_over = true;
		snprintf(reader->message, sizeof(reader->message),
			 "'%s' is cut short, as by a kill or a full disk. It was read up to its "
			 "last whole chunk, which ends at byte %" PRIu64
			 ", so this is only part of the run.",
			 reader->name, reader->chunk_offset);
	}
	return result;
}

static int begin_reading(struct recording_reader *reader, const char *path, const char *name)
{
	struct recording_item item;

	reader->name = name;
	reader->file = fopen(path, "rbe");
	if (!reader->file)
		return fail_to_read(name);

	int result = read_header(reader);
	if (result)
		return result;
	result = read_record(reader, &item);
	if (result <= 0)
		return result ? result : fail_as_empty(reader);
	reader->run = item.run;
	reader->first_plain = reader->plain;
	reader->plain = NULL;
	return 0;
}

int recording_open(struct recording_reader **out, const char *path, const char *name)
{
	struct recording_reader *reader = calloc(1, sizeof(*reader));
	int error = reader ? begin_reading(reader, path, name) : fail_out_of_memory();

	if (error)
		recording_release(reader);
	else
		*out = reader;
	return error;
}

const struct recording_run *recording_run_of(const struct recording_reader *reader)
{
	return &reader->run;
}

const char *recording_shortfall(const struct recording_reader *reader)
{
	return reader->is_over ? reader->message : NULL;
}

void recording_release(struct recording_reader *reader)
{
	if (!reader)
		return;
	if (reader->file)
		fclose(reader->file);
	recording_state_free(&reader->state);
	if (reader->expander)
		ZSTD_freeDCtx(reader->expander);
	free(reader->stored);
	free(reader->plain);
	free(reader->first_plain);
	free(reader);
}
