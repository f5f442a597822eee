/* What markers need from the system beyond os/. Each platform's folder defines all of it. */
#pragma once

#include <stdint.h>

/* Before anything else here. Arranges for set_after_fork and thread_exit to be called. */
int markers_start(void);
/* thread_exit(state) will run when this thread ends. */
void markers_watch_thread(void *state);
/* Makes sure that no first call of a marker function runs the dynamic linker inside a region. */
void markers_bind(void);

/* The one lock, for everything that threads share. It is not recursive. */
void markers_lock(void);
void markers_unlock(void);

/* A word that reads 0 in the child of a fork, however the fork was made. */
extern volatile uint32_t *markers_process_mark;

/* From a marker: calls ordinary C, keeping the vector registers and the system's error number. */
void marker_call_preserving(void (*function)(void *), void *argument);
/* The library's work is what marker_call_preserving calls, and whatever is done under the lock. */
enum marker_work {
	NO_WORK,
	WORK_IS_CALLER,	    /* it has called this code, as it may call the program's malloc */
	WORK_IS_INTERRUPTED /* by a signal's handler, which may have jumped away since */
};
/* How the calling code stands to this thread's work. Touches no vector register. */
enum marker_work marker_find_work(void);
