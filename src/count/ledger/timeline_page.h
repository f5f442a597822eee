/*
 * How a program hands its markers' positions to `tare record`: each thread fills pages, which are
 * files in a folder that the command names. A program may be linked with an older library than the
 * command, so this layout must stay as it is.
 */
#pragma once

#include <stdint.h>

#define TIMELINE_FOLDER_VARIABLE "TARE_TIMELINE_DIRECTORY"
#define TIMELINE_AXIS_VARIABLE "TARE_TIMELINE_EVENT" /* empty for real time */

#define TIMELINE_MAGIC 0x316c6d74u
#define TIMELINE_PAGE_BYTES (64u << 10)

enum timeline_kind {
	TIMELINE_BEGIN = 1,
	TIMELINE_END,
	TIMELINE_FRAME,
	/* It holds for the rest of the page. `position` entries follow, which are the string. */
	TIMELINE_NAME,
	TIMELINE_TAKEN_BACK, /* the region's innermost open call, which has no true length */
};

struct timeline_entry {
	uint32_t kind;
	uint32_t region; /* the position, in this page, of its TIMELINE_NAME; 0 for an end or a
			    frame */
	int64_t position;
};

/* Its file's name sorts after those of the thread's earlier pages. */
struct timeline_page {
	uint32_t magic;
	uint32_t is_finished;
	uint32_t count;
	uint32_t sequence; /* among the thread's pages, from 0 */
	uint32_t process_id;
	uint32_t thread_id;
	uint32_t flaw;	   /* the worst that any of its positions has */
	uint32_t left_out; /* calls of regions that do not count the axis's event */
	char thread_name[16];
	struct timeline_entry entries[];
};

#define TIMELINE_PAGE_ENTRIES                                                                      \
	((TIMELINE_PAGE_BYTES - sizeof(struct timeline_page)) / sizeof(struct timeline_entry))
