/* Finds a sample's callers from its registers and a copy of the top of its stack. */
#pragma once

#include "code.h"
#include "symbols/unwind/unwind.h"

struct unwinder;

/* `code` must observe the recording, and outlive the unwinder. NULL if there is no memory. */
struct unwinder *unwinder_create(struct code *code);
/*
 * Sets the sample's chain, which lasts until the next call. A chain that the sample has already,
 * from frame pointers, takes over where the copy ends, if the two agree there.
 */
void unwind_sample(struct unwinder *unwinder, const struct user_stack *stack,
		   struct recording_sample *sample);
/* These two leave NULL alone. The first adds a note if many chains stopped short. */
void unwinder_note(const struct unwinder *unwinder, struct notes *notes);
void unwinder_destroy(struct unwinder *unwinder);
