/* The inside of a writer, which writer.c, trace.c and encode.c share. */
#pragma once

#include "os/file.h"
#include "recording/chunk.h"
#include "recording/rules.h"
#include "writer.h"

/* The records of the next chunk. Running out of memory only sets `has_failed`. */
struct coder {
	uint8_t *data;
	size_t length;
	size_t capacity;
	bool has_failed;
	uint32_t event_count; /* the run's */
};

struct recording_writer {
	int error;
	char message[ERROR_BYTES];
	struct os_file file;
	bool has_whole_chunk;
	uint32_t checksum; /* of the latest header */
	ZSTD_CCtx *compressor;
	ARRAY(uint8_t) stored;

	struct coder encoder;
	struct recording_state state;
	struct recording_tally tally;
	bool has_vdso_image;

	uint64_t last;
	struct recording_filter filter;
	struct trace_stages *stages; /* made for the first branch */
};

/* Adds one record, unchecked. The item is within a record's limits, and is no ITEM_BRANCHES. */
void recording_encode(struct coder *encoder, const struct recording_item *item);

/* Keeps the first failure and its message. `error` may be 0. */
void writer_fail(struct recording_writer *writer, int error);
/* Adds one record, of an item that keeps the rules, unless the writer has failed. */
void writer_add(struct recording_writer *writer, const struct recording_item *item);
/* The same in as many records as its rows need. `count` is the item's own. */
void writer_add_in_pieces(struct recording_writer *writer, struct recording_item *item,
			  size_t *count);
void writer_show(const struct recording_writer *writer, const struct recording_item *item);

/* Each of these takes an item that has been admitted. */
void trace_add_route(struct recording_writer *writer, const struct recording_item *item);
void trace_add_steps(struct recording_writer *writer, const struct recording_steps *steps);
void trace_add_branches(struct recording_writer *writer, const struct recording_branches *branches);
void trace_add_loss(struct recording_writer *writer, const struct recording_loss *loss);
void trace_notice_mapping(struct recording_writer *writer);
/* Writes whatever is held back for the thread. */
void trace_end_thread(struct recording_writer *writer, uint32_t thread);
void trace_free(struct recording_writer *writer);
