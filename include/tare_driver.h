/*
 * Windows only: samples and branch traces through tare.sys. Counting needs only tare.h.
 *
 *	tare_watch *watch;
 *	tare_watch_samples(&watch, "cycles", 100000, 4096);
 *	work();
 *	tare_watch_stop(watch);
 *	tare_watch_take_samples(watch, samples, 4096, &count);
 *	tare_watch_close(watch);
 *
 * A watch pins the thread that makes it to a free CPU, until the stop. It sees all that runs on
 * that CPU, other processes too. One thread at a time may use it. Errors are as in tare.h.
 */
#ifndef TARE_DRIVER_H
#define TARE_DRIVER_H

#include "tare.h"

/* Stands for every address in the kernel. */
#define TARE_KERNEL_ADDRESS UINT64_MAX

/* Which branches a trace keeps once it has `capacity` that were not taken from it. */
#define TARE_KEEP_FIRST 0u
#define TARE_KEEP_LATEST 1u

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tare_watch tare_watch;

/* These two are the elements of arrays, so they will never grow. */
typedef struct tare_watch_sample {
	uint64_t address;
	uint64_t weight;  /* how many of the event happened since the sample before */
	uint32_t event;	  /* its position in the list */
	uint32_t process; /* the id of the one that was running */
} tare_watch_sample;

typedef struct tare_watch_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags; /* bit 4: predicted, on the CPUs that tell */
} tare_watch_branch;

/* Set `size` to sizeof(tare_watch_status) first. */
typedef struct tare_watch_status {
	uint32_t size;
	uint32_t cpu;
	uint32_t lost;	   /* records for which there was no room */
	uint32_t overruns; /* times that the CPU's own buffer lost some, which it does not count */
} tare_watch_status;

/* A sample every `period` (1000 or more) of each event. The driver holds up to 2^20. */
TARE_API int32_t TARE_CALL tare_watch_samples(tare_watch **out, const char *events, uint64_t period,
					      uint32_t capacity);
/* Every branch taken in user mode. The driver holds up to 2^20, or 2^16 with TARE_KEEP_LATEST. */
TARE_API int32_t TARE_CALL tare_watch_branches(tare_watch **out, uint32_t keep, uint32_t capacity);
/* Frees the CPU. The records can still be taken. */
TARE_API int32_t TARE_CALL tare_watch_stop(tare_watch *watch);
/* These move up to `room` records out, oldest first, before or after the stop. */
TARE_API int32_t TARE_CALL tare_watch_take_samples(tare_watch *watch, tare_watch_sample *samples,
						   uint32_t room, uint32_t *count);
TARE_API int32_t TARE_CALL tare_watch_take_branches(tare_watch *watch, tare_watch_branch *branches,
						    uint32_t room, uint32_t *count);
TARE_API int32_t TARE_CALL tare_watch_describe(tare_watch *watch, tare_watch_status *status);
/* Stops it if need be, and frees it. NULL is left alone. */
TARE_API void TARE_CALL tare_watch_close(tare_watch *watch);

#ifdef __cplusplus
}
#endif

#endif
