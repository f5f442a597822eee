/* Pairs up a recording's marks, thread by thread, into the calls of regions and into frames. */
#pragma once

#include "walk.h"

/* From one position to another that is not before it. Positions are at least 0. */
struct interval {
	int64_t start, end;
};

struct region_call {
	uint32_t thread;
	uint32_t region; /* regions of one name have one number */
	struct interval interval;
	bool is_unfinished;
	bool is_recursive; /* inside another call of the same region */
	uint32_t outer;	   /* the region that it is directly inside, or 0 */
};

struct frame {
	uint32_t thread; /* that marked its end */
	uint32_t clock;
	uint64_t number; /* from 1, on its clock */
	struct interval interval;
};

/* Set the first three, of which a function may be NULL, and leave the rest zero. */
struct pairing {
	void *context;
	void (*take_call)(void *context, const struct region_call *call);
	void (*take_frame)(void *context, const struct frame *frame);

	struct walk walk;
	char axis[EVENT_NAME_BYTES]; /* "" until there has been a mark */
	uint32_t quality;
	bool is_time;
	struct map regions; /* with their names */
	number_list region_of;
	struct map threads, clocks;
};

/* Gives 0 or a TARE_E* code, with the error set. Free the pairing either way. */
int pairing_run(struct pairing *pairing, struct profile *profile, const struct input *input);
void pairing_free(struct pairing *pairing);
int pairing_fail_no_marks(const struct input *input);

/* Positions on one clock can be compared: a process's in time, but only a thread's in events. */
static inline uint32_t pairing_clock(const struct pairing *pairing, uint32_t thread)
{
	return pairing->is_time ? walk_thread(&pairing->walk, thread)->space : thread;
}

static inline const char *pairing_region_name(const struct pairing *pairing, uint64_t region)
{
	return ((const struct map_entry *)map_at(&pairing->regions, region))->pointer;
}
