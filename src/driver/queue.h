/* Records on their way from an interrupt to a client: one writer, one reader, and no lock. */
#pragma once

#include "protocol.h"

#include <stdbool.h>

union driver_record {
	struct driver_sample sample;
	struct driver_branch branch;
};

struct queue {
	union driver_record *records;
	uint32_t places; /* one more than it can hold, so that full differs from empty */
	uint32_t head, tail;
	uint32_t lost;
	/* A full queue loses its oldest record. Its writer and reader may then not run at once. */
	bool keeps_latest;
};

void queue_put(struct queue *queue, const union driver_record *record);
bool queue_take(struct queue *queue, union driver_record *record);
