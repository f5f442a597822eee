/*
 * Runs a program as a shell would. It gets the descriptors, signal dispositions and mask that tare
 * got, and the signals that are sent to tare.
 */
#ifndef LAUNCH_LINUX_CHILD_H
#define LAUNCH_LINUX_CHILD_H

#include "launch/launch.h"
#include "survivors.h"

#define CHILD_NO_DEADLINE INT64_MAX

struct child {
	/* Set by the caller. */
	char **command;
	char **environment;
	int32_t pin_cpu;
	const struct run_operations *operations;
	struct run *run;
	bool minds_survivors; /* for counts of a program that runs natively */

	pid_t process_id;
	struct child_failure *failure;
	int64_t start_ns;
	int wait_status;
	struct rusage usage;
	struct survivors survivors;
	bool was_outlived;     /* known after child_release */
	bool was_told_to_stop; /* tare got a signal such as SIGINT */
};

/* Once, before the first child. From here on, those signals no longer end tare. */
void child_take_signals(void);
/* This and child_release give 0 or the status that tare should exit with, with the error set. */
int child_start(struct child *child);
/* Tells whether the child has ended, or os_time_ns has reached the deadline first. */
bool child_wait(struct child *child, int64_t deadline_ns);
/* Once it has ended. Fails if it never became the program. */
int child_release(struct child *child);
/* The backend's totals for these events, marked if something has outlived the program. */
void child_read(const struct child *child, const struct event_list *list,
		struct event_result events[TARE_MAX_EVENTS]);
/* Gives the status to exit with, or dies by the signal that the child died by. */
int child_imitate_end(int wait_status);

#endif
