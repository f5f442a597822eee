/* The rules of recording.h, which the writer and the reader both hold each item to. */
#pragma once

#include "routes.h"

struct known_thread {
	uint32_t space;
	struct open_branch open;
	uint64_t stamp; /* of its latest steps */
};

/* What the items so far have defined. All zeros is the start of a file. */
struct recording_state {
	bool has_begun;
	bool has_ended;
	uint32_t event_count;
	uint32_t space_count;
	uint32_t thread_count;
	uint32_t path_count;
	uint32_t region_count;
	struct known_thread *threads; /* by number */
	size_t thread_capacity;
	struct routes routes;
};

/*
 * Takes in what the item defines, and fills in its number or its origin's space. Gives 0; or
 * TARE_EINVAL, with no error set, if it breaks a rule; or another code, with the error set. The ids
 * of steps are left to whoever walks them.
 */
int recording_admit(struct recording_state *state, struct recording_item *item);
void recording_state_free(struct recording_state *state);
