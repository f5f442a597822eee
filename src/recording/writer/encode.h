/* From items to the bytes of their records. It checks nothing, and keeps no state between them. */
#ifndef RECORDING_WRITER_ENCODE_H
#define RECORDING_WRITER_ENCODE_H

#include "recording/recording.h"

/* All zeros is empty. Running out of memory only sets `has_failed`. */
struct coder {
	uint8_t *data;
	size_t length;
	size_t capacity;
	bool has_failed;
	uint32_t event_count; /* the run's */
};

/* Adds one record. The item is within the limits of one record, and is not an ITEM_BRANCHES. */
void recording_encode(struct coder *encoder, const struct recording_item *item);

#endif
