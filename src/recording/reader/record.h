/* From the bytes of a record to an item. It checks sizes; recording/rules.h checks the meaning. */
#pragma once

#include "recording/chunk.h"
#include "recording/rules.h"

/* Once it has failed, it gives only zeros and empty strings. */
struct cursor {
	const uint8_t *next;
	const uint8_t *end;
	bool has_failed;
};

/* Room for the arrays of the latest item. Its strings stay in the record. */
struct record_arrays {
	const char *words[RECORD_MAX_WORDS];
	uint64_t addresses[RECORD_MAX_ROWS];
	uint32_t numbers[RECORD_MAX_ROWS];
	uint64_t values[RECORD_MAX_ROWS * TARE_MAX_EVENTS];
	struct recording_edge edges[RECORD_MAX_ROWS];
	struct recording_path paths[RECORD_MAX_ROWS];
	struct recording_branch branches[RECORD_MAX_ROWS];
	struct recording_mark marks[RECORD_MAX_ROWS];
};

uint64_t cursor_number(struct cursor *cursor);
/* Whether this version knows the kind of record. */
bool record_is_known(uint64_t kind);
/* `item->kind` is set, and known. False if the body is malformed. */
bool record_decode(struct cursor body, const struct recording_state *state,
		   struct record_arrays *arrays, struct recording_item *item);
