/* A thread's part of the timeline that `tare record` asks for. It is off unless `folder` is set. */
#pragma once

#include "timeline_page.h"

#include <stdbool.h>

struct thread;

struct timeline {
	const char *folder;
	const char *axis; /* an event's name, or NULL for real time */
	struct timeline_page *page;
	bool is_page_lost; /* it is in private memory */
	uint64_t file_id;
	uint32_t page_count;  /* in this process */
	uint32_t page_serial; /* never the same twice, even after a fork */

	/* An event is read through the outermost open region that counts it. */
	uint32_t anchor_depth; /* the thread's depth inside that region, or 0 */
	uint32_t anchor_event;
	int64_t base; /* the position at which it began, or the latest one ended */
};

void timeline_start(struct timeline *timeline);
void timeline_stop(struct timeline *timeline);
/* In the child of a fork: lets go of the parent's page. */
void timeline_after_fork(struct timeline *timeline);

/* These take the struct thread, from a marker: after a begin, and for a frame. */
void timeline_mark_begin(void *thread);
void timeline_mark_frame(void *thread);
/* These take a struct marker_task, with the frame that is about to be closed or given up. */
void timeline_mark_end(void *task);
void timeline_mark_abandoned(void *task);
