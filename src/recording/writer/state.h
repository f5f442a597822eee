/* The inside of a writer, which writer.c and trace.c share. */
#ifndef RECORDING_WRITER_STATE_H
#define RECORDING_WRITER_STATE_H

#include "encode.h"
#include "file.h"
#include "recording/rules.h"
#include "writer.h"

struct recording_writer {
	int error;
	char message[ERROR_BYTES];
	struct recording_file file;
	struct coder encoder;
	struct recording_state state;
	struct recording_tally tally;
	bool has_vdso_image;

	uint64_t last;
	struct recording_filter filter;
	struct trace_stages *stages; /* made for the first branch */
};

/* Keeps the first failure and its message. `error` may be 0. */
void writer_fail(struct recording_writer *writer, int error);
/* Adds one record, of an item that keeps the rules, unless the writer has failed. */
void writer_add(struct recording_writer *writer, const struct recording_item *item);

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

#endif
