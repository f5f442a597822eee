/*
 * Finds out whether a program that runs natively leaves processes behind. The translator's board
 * tells that by itself.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define MAX_EARLIER_CHILDREN 64u

/* All zeros watches nothing. */
struct survivors {
	void *page; /* of an event that every descendant inherits, or NULL */
	int fd;
	bool adopts_orphans;
	/* If so, the children that tare had already: its own helpers, and those that it inherited.
	 */
	pid_t earlier[MAX_EARLIER_CHILDREN];
	int earlier_count;
};

/* Before the child can start another process. */
void survivors_watch(struct survivors *survivors, pid_t child);
/* At each SIGCHLD. It leaves `child` to the caller. */
void survivors_reap(const struct survivors *survivors, pid_t child);
/* Once the child has been waited for. Ends the watch, and tells whether any is still running. */
bool survivors_finish(struct survivors *survivors);
