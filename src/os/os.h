/* What the portable code needs from the system. Each of src/count's platforms defines it all. */
#ifndef OS_H
#define OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reached with no call, since markers may not call out. */
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Before anything else here. Arranges for set_after_fork and thread_exit to be called. */
int os_start(void);
/* thread_exit(state) will run when this thread ends. */
void os_watch_thread(void *state);
/* The stack that the system gave this thread, as opposed to a fibre's. */
struct os_stack {
	uintptr_t low;
	uintptr_t bytes; /* 0 if it is not known */
};
struct os_stack os_thread_stack(void);
/* The one lock, for everything that threads share. It is not recursive. */
void os_lock(void);
void os_unlock(void);

/* A word that reads 0 in the child of a fork, however the fork was made. */
extern volatile uint32_t *os_process_mark;
uint32_t os_process_id(void);

/* NULL if it is unset, or if the program runs with raised privileges. */
const char *os_environment(const char *name);

/* From a marker: calls ordinary C, keeping the vector registers and the system's error number. */
void os_call_preserving(void (*function)(void *), void *argument);
/* The library's work is what os_call_preserving calls, and whatever is done under the lock. */
enum os_work {
	OS_NO_WORK,
	OS_WORK_IS_CALLER,     /* it has called this code, as it may call the program's malloc */
	OS_WORK_IS_INTERRUPTED /* by a signal's handler, which may have jumped away since */
};
/* How the calling code stands to this thread's work. Touches no vector register. */
enum os_work os_find_work(void);
/* Makes sure that no first call of a marker function runs the dynamic linker inside a region. */
void os_bind_markers(void);

/* Nanoseconds from a steady clock. Touches no vector register. */
int64_t os_time_ns(void);

struct os_pin;
/* Keeps this thread on `cpu`, or on its present one if that is negative, until os_unpin. */
int os_pin(struct os_pin **pin, int32_t cpu);
/* Moves a pinned thread to the next of the CPUs that it had before, if it had several. */
void os_pin_next(struct os_pin *pin);
void os_unpin(struct os_pin *pin);

/* Zeroed memory, or NULL. */
void *os_map(size_t bytes);
/*
 * The same in a new file, which outlives the process. If only the file could be made, `is_made` is
 * true, and it is left empty: that tells its reader of the loss.
 */
void *os_map_file(size_t bytes, const char *directory, const char *name, bool *is_made);
void os_unmap(void *memory, size_t bytes);

/* Replaces the file atomically. A pipe or a device is written to directly. */
int os_replace_file(const char *path, const void *data, size_t bytes);
/* Whether os_replace_file would replace a file there. */
bool os_has_file(const char *path);
/* Removes such a file, or else empties it. */
void os_discard_file(const char *path);
/* Tells ahead of time whether os_replace_file is likely to work. */
int os_check_replaceable(const char *path);

#endif
