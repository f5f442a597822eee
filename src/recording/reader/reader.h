/*
 * Reads a recording as a stream. The file need not be trusted: whatever comes out obeys
 * recording.h. Sums of values may still overflow, and marks may be unbalanced or out of order.
 * Memory grows with the number of threads and routes, never with the length of the run.
 */
#pragma once

#include "recording/recording.h"

#define RECORDING_MAGIC_BYTES 8u

struct recording_reader;

/* Whether a file that begins with these bytes claims to be a recording. */
bool recording_has_magic(const void *start, size_t bytes);

/* Gives 0 or a TARE_E* code. The file may be a pipe. Errors call it `name`, which must last. */
int recording_open(struct recording_reader **reader, const char *path, const char *name);
/* The ITEM_RUN, which recording_open has read. It lasts as long as the reader. */
const struct recording_run *recording_run_of(const struct recording_reader *reader);
/*
 * Gives 1 and the next item, starting after ITEM_RUN; 0 at the end; or a TARE_E* code, with the
 * error set, if the file is damaged. What the item points to lasts until the next call.
 */
int recording_next(struct recording_reader *reader, struct recording_item *item);
/*
 * Once recording_next has given 0: NULL if the file was whole. Otherwise it was cut short, all its
 * whole chunks have been read, there was no ITEM_END, and this is a sentence to show the user.
 */
const char *recording_shortfall(const struct recording_reader *reader);
/* NULL is left alone. */
void recording_release(struct recording_reader *reader);
