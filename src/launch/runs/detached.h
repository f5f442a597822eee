/*
 * Linux takes its counters away from a process that executes a setuid, setgid or unreadable
 * program, and no count shows it. But it reports that exec, and then none of the program's
 * mappings; so there are more execs than mappings of the vDSO, in whatever order they are read.
 */
#pragma once

#include "results/results.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Each adds about a microsecond to the start of every thread, which the counts then include. */
#define MAX_WATCHED_CPUS 16

struct exec_tally {
	uint64_t execs, loads;
	bool has_gap; /* records were lost, or not gathered */
};

/* Takes any record of an event that has `comm_exec` and `mmap2` set. */
void exec_tally_take(struct exec_tally *tally, const struct perf_event_header *record);
/* Lowers the quality of a kernel's count as far as the tally calls for, and gives the reason. */
void exec_tally_judge(const struct exec_tally *tally, struct event_result *result);

/* Gathers those records where nothing else does. All zeros watches nothing. */
struct exec_watch {
	struct perf_event_mmap_page *rings[MAX_WATCHED_CPUS];
	uint32_t ring_count;
	struct exec_tally tally;
};

/* Before the child's exec. This process then gets a SIGCHLD whenever a ring should be drained. */
void exec_watch_start(struct exec_watch *watch, pid_t child);
void exec_watch_drain(struct exec_watch *watch);
/*
 * As exec_tally_judge, once the program has been waited for. If the tally has a gap, a large loss
 * still shows in its user time, beside the time for which the counter was enabled.
 */
void exec_watch_judge(const struct exec_watch *watch, uint64_t user_ns, uint64_t enabled_ns,
		      struct event_result *result);
void exec_watch_end(struct exec_watch *watch);
