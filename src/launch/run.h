/* How a backend counts a whole program from outside. Each has NAME_run, in runs/. */
#pragma once

#include "launch.h"

#include <stdio.h>

/*
 * Those that give an int give 0 or a TARE_E* code, with the error set. A run needs `watch`,
 * `finish`, `read` and `destroy`; the others may be NULL.
 */
struct run_operations {
	/* Sets the launch's `run`, which may keep that pointer. The clocks need none. */
	int (*create)(struct launch *launch);
	/* In the parent, while the child waits. */
	int (*watch)(struct run *run, int32_t child);
	/* In the child, just before the clocks start. */
	int (*prepare)(struct run *run);
	/* In place of execve. It returns only on failure, with the errno and the error set. */
	int (*execute)(struct run *run, const char *path, char *const argv[], char *const envp[]);
	/* While it runs, at each SIGCHLD. */
	void (*attend)(struct run *run);
	/* Once the child has been waited for. Adds what the user should know about the numbers. */
	void (*finish)(struct run *run, struct notes *notes);
	/* As launch_read. Each event comes as a clock's total, or as a measured 0. */
	void (*read)(struct run *run, struct event_result events[TARE_MAX_EVENTS]);
	/* These two are as in launch.h. */
	bool (*cpu)(struct run *run, uint32_t index, uint32_t *cpu,
		    struct event_result events[TARE_MAX_EVENTS]);
	bool (*task)(struct run *run, uint32_t *next, struct task_result *task);
	void (*destroy)(struct run *run);
};

void run_destroy(struct launch *launch);
/* Has the processes that this one starts inherit the mailbox's lifeline, if it has a variable. */
void lifeline_throw(struct launch *launch);

/* A measured 0, under the event's name. */
static inline void run_result_begin(struct event_result *result, const struct event *event)
{
	*result = (struct event_result){ .quality = TARE_MEASURED };
	memcpy(result->name, event->name, sizeof(result->name));
}

/* Lowers the quality as far as the flaw, if any, calls for, and gives the reason. */
static inline void run_result_judge(struct event_result *result, enum flaw flaw)
{
	if (!flaw)
		return;
	result->quality = flaw_quality(flaw, result->quality);
	flaw_describe(flaw, 0, result->reason);
	if (result->quality == TARE_INVALID)
		result->value = TARE_NO_VALUE;
}
