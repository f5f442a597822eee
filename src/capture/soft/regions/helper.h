/*
 * The process that collects a recording for the library. Being apart from the program, it may use
 * malloc while the program holds its lock, and it finishes the file however the program ends.
 */
#ifndef CAPTURE_REGIONS_HELPER_H
#define CAPTURE_REGIONS_HELPER_H

#include "capture/code.h"
#include "capture/soft/collector/collector.h"
#include "count/markers/markers.h"

struct helper_job {
	const char *path;
	const struct tare *region;
	struct event_list events;
	struct collector_settings settings;
	uint64_t last;
	struct code code;	   /* with only its filters set */
	struct journal_pool *pool; /* empty, and shared with the helper */
	uint32_t capacity;
};

/* Both give a TARE_E* code, with the error set, on failure. */
/* Gives a socket to the helper, once it has made the file and set up the pool. */
int helper_start(const struct helper_job *job);
/* Has it finish the file, waits for that, and closes the socket. */
int helper_finish(int socket_fd);

#endif
