/*
 * One pass over a recording or a raw BTS file. It keeps track of spaces, mappings and threads, so
 * that an address can be turned into a site of the profile, and makes notes of what was lost.
 */
#pragma once

#include "profile.h"

struct walk_mapping {
	uint64_t start, end, stamp;
	uint32_t module; /* 0 for anonymous code */
	bool is_by_offset;
	uint64_t shift; /* to take off an address, for the offset in the file or its own address */
};

struct walk_space {
	struct recording_space space;
	ARRAY(struct walk_mapping) mappings;
	uint64_t latest_stamp;
	bool is_out_of_order;
	uint32_t jit_module;
	/* The latest answer of walk_view. */
	uint64_t view, view_stamp, view_mapping_count;
};

struct walk_thread {
	uint32_t space;
	int32_t thread_id;
	const char *name;
	uint64_t cost; /* for the visitor to keep */
};

/* Addresses that were last found to have one mapping, or none. */
struct walk_window {
	uint64_t view, start, end;
	struct walk_mapping mapping;
	bool is_mapped;
};

struct walk {
	struct profile *profile;
	const struct input *input;
	const struct recording_run *run;
	struct recording_reader *reader;
	struct bts_reader *bts;
	ARRAY(struct walk_space) spaces;
	ARRAY(struct walk_thread) threads;
	ARRAY(struct text) jit_names; /* by space */
	uint64_t mapping_count, view_count;
	struct walk_window windows[16];
	uint64_t losses[LOSS_KINDS];
	bool has_read_jit_names, is_whole;
};

/* Sees the items that are of the thread asked for, or of none. Gives 0, or an error to stop. */
typedef int walk_visitor(void *context, const struct recording_item *item);

/* These give 0 or a TARE_E* code, with the error set. Close the walk either way. */
int walk_open(struct walk *walk, struct profile *profile, const struct input *input);
int walk_visit(struct walk *walk, walk_visitor *visit, void *context);
void walk_close(struct walk *walk);

static inline struct walk_space *walk_space(const struct walk *walk, uint32_t number)
{
	return &walk->spaces.items[number];
}

static inline struct walk_thread *walk_thread(const struct walk *walk, uint32_t number)
{
	return &walk->threads.items[number];
}

/* The thread whose costs, branches or marks the item has; or 0. */
uint32_t item_thread(const struct recording_item *item);

/* A number, never 0. While it stays the same, so does the site of each address. */
uint64_t walk_view(struct walk *walk, const struct recording_origin *origin);
uint32_t walk_site(struct walk *walk, const struct recording_origin *origin, uint64_t address);

/* For walk.c. */
void walk_add_mapping(struct walk *walk, const struct recording_mapping *mapping);
int walk_add_binary(struct walk *walk, const struct profile_binary *binary);

/* Notes what the recording leaves out, on purpose or not. */
void walk_note_limits(const struct walk *walk);
/* An error that says what to record, unless the file is a trace. */
int walk_require_trace(const struct walk *walk, const char *purpose);
