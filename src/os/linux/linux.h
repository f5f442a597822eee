/* What the files in this folder share. */
#ifndef OS_LINUX_H
#define OS_LINUX_H

#include "count/backends/backends.h"

#include "soft/soft.h"

extern const struct backend perf_backend;
extern const struct backend soft_backend;
extern const struct backend msr_backend;

/* Looks up the vDSO's clock for os_time_ns. */
void linux_find_clock(void);

/* Renaming over /dev/stdout, or over the file behind it, would not reach whoever has it open. */
bool linux_is_stream(const char *path);
/* Gives a new descriptor for writing to such a path, or -1 with errno set. */
int linux_open_stream(const char *path);
/*
 * The descriptor that a name such as /dev/stdout stands for, or -1. Opening that name would fail
 * for a socket or another user's pipe, and would not move on in a file that others write too.
 */
int linux_descriptor_named(const char *path);

/* Before the first tracer: has signal handlers see through it. */
void linux_follow_signals(void);
/* These two come with the tracer: from with_soft.c, or on i386 from linux32/with_step.c. */
void linux_tracer_after_fork(void);
void linux_call_preserving(void (*function)(void *), void *argument);

/* These two touch no vector register. `events` has a bit for each event_id. */
void soft_config_from(struct soft_config *config, uint32_t events, const struct options *options);
uint32_t flaw_of_obstacle(enum soft_obstacle obstacle);

/* A system call with no libc on the way, and so no errno and no vector registers. */
static inline long linux_call(long number, long first, void *second, long third)
{
	long result;

#ifdef __i386__
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(number), "b"(first), "c"(second), "d"(third)
			 : "memory");
#else
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
#endif
	return result;
}

#endif
