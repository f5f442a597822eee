/* tare: finding where the cost is, from inside a program. Errors are as in tare.h. */
#ifndef TARE_PROFILE_H
#define TARE_PROFILE_H

#include "tare.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Marks where one frame of a game ends and the next begins, for 'tare record --timeline'. Like the
 * other markers it cannot fail, and its cost is taken off any region that is open.
 */
TARE_API void TARE_CALL tare_frame(void);

/*
 * The rest needs Linux on x86-64. A region that is recorded or calls back runs on the soft backend,
 * and if its set has another, its own results are invalid meanwhile.
 */

/*
 * Each records the calls of `t` that begin from now on, in all threads, into a file for 'tare
 * report'. A set stands for all its regions. A process makes one recording at a time, and forks a
 * helper to write it. In `path`, %p, %h and %r are the process id, the host and the MPI rank. An
 * earlier file there is replaced only once the new one is whole.
 *
 * tare_record charges each of the set's events to its instruction. Its options are "call-paths",
 * and for samples of the first event "period=N", "jitter=N" and "seed=N". NULL means none.
 *
 * tare_trace keeps every taken branch. Its options are "last=N", "module=NAME" and "function=NAME".
 */
TARE_API int32_t tare_record(tare *t, const char *path, const char *options);
TARE_API int32_t tare_trace(tare *t, const char *path, const char *options);
/* Ends the recording, and waits until its file is whole. An exit or a crash ends it too. */
TARE_API int32_t tare_finish_recording(void);

#define TARE_MAX_CALLBACKS 16u

/* `address` is the instruction's, and `count` is this thread's events in the region so far. */
typedef void tare_callback(void *context, uint64_t address, uint64_t count);

/*
 * Calls back just after the instruction at which a thread has had another `period` of the event in
 * `t`, counting on from one call of `t` to the next. The callback runs in that thread, uncounted.
 * It interrupts the region as a signal handler would, and must return. A null one ends the calls.
 */
TARE_API int32_t tare_every(tare *t, uint32_t event, uint64_t period, tare_callback *callback,
			    void *context);

#ifdef __cplusplus
}
#endif

#endif
