/*
 * Writes a recording as a stream, in constant memory. It is ordinary C that uses malloc and
 * libzstd, so translated code and markers cannot call it directly. One thread at a time may use a
 * writer.
 *
 * What gives an int gives 0 or a TARE_E* code, with the error set. The first failure sticks: later
 * calls do nothing and give it again, so it is enough to check recording_close.
 */
#pragma once

#include "recording/recording.h"

struct recording_writer;

/*
 * Starts a new file beside `path`. A pipe or a device is written to directly. The first item must
 * be ITEM_RUN.
 */
int recording_create(struct recording_writer **writer, const char *path);
/* Once the run has really begun, moves the file to its path if that is free. Writing goes on. */
int recording_publish(struct recording_writer *writer);
/* Copies what it needs, and sets the numbers that recording.h says it sets. */
int recording_write(struct recording_writer *writer, struct recording_item *item);
/* Puts all items so far into the file, where they survive a kill. */
int recording_flush(struct recording_writer *writer);
/*
 * Flushes, publishes and frees. After a failure, or without an ITEM_END, the file reads as cut
 * short; and it is dropped if it would replace an earlier one.
 */
int recording_close(struct recording_writer *writer);
/* Frees the writer, which may be NULL, and removes its file unless that was published. */
void recording_discard(struct recording_writer *writer);

/*
 * A trace is narrowed here, so a backend may simply write every branch. If the run has a `last`,
 * the writer holds each thread's last so many, and writes them, after a LOSS_OVERWRITTEN, just
 * before ITEM_THREAD_END or ITEM_END. A filter comes before that.
 */
struct recording_filter {
	void *context;
	/*
	 * Sees each item that describes the program: spaces, mappings, threads, their names and
	 * their ends. With a `last`, it also sees the branches that were held, as they are written.
	 */
	void (*observe)(void *context, const struct recording_item *item);
	/* A branch is kept if either end is wanted. Answers are remembered. */
	bool (*wants)(void *context, const struct recording_origin *origin, uint64_t address);
};

/* Either function may be NULL. */
void recording_set_filter(struct recording_writer *writer, const struct recording_filter *filter);

/* What has gone into the file so far. */
struct recording_tally {
	uint64_t file_bytes;
	uint64_t samples;
	uint64_t branches;
	uint64_t marks;
	uint64_t frames;
	uint64_t losses[LOSS_KINDS]; /* a loss of unknown size counts as 1 */
	uint32_t threads;
	bool has_unknown_callers;
};

const struct recording_tally *recording_tally(const struct recording_writer *writer);

/* Helpers that fill items in. */

/* Sets the host, CPU, directory, version, rank and start. The strings last until the next call. */
void recording_describe_host(struct recording_run *run);
/* From the kernel's name for a mapping, as in /proc/self/maps. */
enum mapping_kind recording_mapping_kind(const char *name);
/*
 * From `kind` and `path`, fills in the build id (unless it is set), size and date. For the vDSO it
 * takes this process's own image, which is the same. What cannot be read stays 0.
 */
void recording_identify_mapping(struct recording_mapping *mapping);
