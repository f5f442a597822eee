/* Keeps the ends of a flight recorder's tails as they are written, to show them after a crash. */
#pragma once

#include "recorder.h"

#define CRASH_KEPT_BRANCHES 4096u
#define CRASH_KEPT_TAILS 8u

struct crash_step {
	struct recording_branch branch;
	uint64_t stamp;
};

struct crash_thread {
	struct recording_thread_end end;
	int32_t thread_id;
	char name[TASK_NAME_BYTES];
};

struct crash_tail {
	uint32_t thread; /* 0 if the place is free */
	uint64_t order;
	uint64_t count;
	struct crash_step steps[CRASH_KEPT_BRANCHES]; /* a ring */
};

/* All zeros is empty. */
struct crashes {
	ARRAY(struct crash_thread) threads; /* by number, less 1 */
	struct crash_tail *tails;
	struct crash_tail *latest;
	uint64_t tail_count;
	bool lacks_memory;
};

/* Takes what a recording_filter observes, into the struct crashes. */
void crashes_observe(void *context, const struct recording_item *item);
/* Adds the way to each crash, if any. `signal` is the one that ended the program, or 0. */
void crashes_describe(const struct crashes *crashes, struct code *code, uint32_t signal,
		      struct text *text);
void crashes_free(struct crashes *crashes);
