/*
 * The library's watcher of regions (thread.h): it gives the tracers of the recorded ones a journal,
 * and sets alarms for those that call back. Each thread takes up a change at its next marker.
 */
#ifndef CAPTURE_REGIONS_WATCH_H
#define CAPTURE_REGIONS_WATCH_H

#include "count/markers/markers.h"
#include "soft/observers/journal/journal.h"

/* These two need markers_lock. The first records `target`, or all of it if it is a set. */
void watch_start_recording(struct journal_pool *pool, const struct tare *target);
/* The pool's header must stay readable and writable, but no journal is taken from it again. */
void watch_stop_recording(void);
/* Whether the command is recording this process. */
bool watch_serves_command(void);

#endif
