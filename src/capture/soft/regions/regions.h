/* What recorder.c, which has tare_record and tare_trace, leaves to the other two files. */
#pragma once

#include "capture/code.h"
#include "capture/soft/collector/collector.h"
#include "count/markers/markers.h"

/*
 * helper.c is the process that collects a recording. Being apart from the program, it may use
 * malloc while the program holds its lock, and it finishes the file however the program ends.
 */
struct helper_job {
	const char *path;
	const struct tare *region;
	struct event_list events;
	struct collector_settings settings;
	uint64_t last;
	struct code code;	   /* only the helper sets more than its filters */
	struct journal_pool *pool; /* empty, and shared with the helper */
	uint32_t capacity;
};

/* Both give a TARE_E* code, with the error set, on failure. */
/* Gives a socket to the helper, once it has made the file and set up the pool. */
int helper_start(struct helper_job *job);
/* Has it finish the file, waits for that, and closes the socket. */
int helper_finish(int socket_fd);

/*
 * watch.c is the watcher of regions (count/markers/thread.h): it gives the tracers of the recorded
 * ones a journal, and sets alarms for those that call back. Each thread takes up a change at its
 * next marker. These two need markers_lock. The first records `target`, or all of it if it is a
 * set.
 */
void watch_start_recording(struct journal_pool *pool, const struct tare *target);
/* The pool's header must stay readable and writable, but no journal is taken from it again. */
void watch_stop_recording(void);
/* Whether the command is recording this process. */
bool watch_serves_command(void);
