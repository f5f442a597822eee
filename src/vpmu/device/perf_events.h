/*
 * perf_event, for a program that counts itself. Events read the translator's counts directly, so
 * any number fit at once and none is ever multiplexed.
 *
 * An event's descriptor is the token file, opened for writing only, with the slot as its offset and
 * a lock on that byte. The kernel then refuses read, mmap and ioctl, and only such a refusal needs
 * a second look. dup, fork and exec need no help, and the lock goes with the last close.
 */
#pragma once

#include "machine.h"

#define RDPMC_FIXED 0x40000000u
#define PERF_COUNTER_BITS 48u
/* For `counts_from`. */
#define EVERY_RECORD 0u
#define NO_RECORDS UINT32_MAX

/* perf_tokens.c */
/* Gives a new descriptor, with its slot emptied; or a negative errno. */
int64_t token_open(const struct soft_thread *thread, bool closes_on_exec,
		   struct perf_event **event);
/* NULL if the descriptor is not an event's. It needs no lock. */
struct perf_event *token_event(const struct soft_thread *thread, uint64_t fd);
/* Whether the event still has a descriptor or a mapping; if not, frees it. `fd` is another's. */
bool token_check_open(const struct soft_thread *thread, uint64_t fd, struct perf_event *event);

/* perf_state.c */
/* What is the same for every event at one moment. */
struct moment {
	const struct soft_thread *thread;
	uint64_t ns;
	uint32_t record; /* whose counts are in `task`, or SOFT_NO_RECORD */
	struct soft_task task;
};

void moment_begin(struct moment *moment, const struct soft_thread *thread);
struct perf_event *perf_leader_of(const struct soft_thread *thread, struct perf_event *event);
/* Brings the count and the time up to date, then starts or stops it as its flags now say. */
void perf_settle(struct moment *moment, struct perf_event *event);
/* The same for the whole group, with the leader's page and the others' brought up to date. */
void perf_settle_group(struct moment *moment, struct perf_event *leader);
/* As the ioctls and prctl do it: to every child's copy too. Settle it afterwards. */
void perf_set_enabled(const struct soft_thread *thread, struct perf_event *event, bool is_enabled);
/* Call it when a thread may have changed CPU. */
void perf_follow_moves(const struct soft_thread *thread);
bool perf_read_by_index(const struct soft_thread *thread, uint32_t index, uint64_t *value);
void perf_follow_exec(const struct soft_thread *thread, uint32_t former_record);

/* The system calls, which take the lock themselves. The first is false to leave it to the kernel.
 */
bool perf_open(struct soft_thread *thread, int64_t *result);
int64_t perf_read(const struct soft_thread *thread, struct perf_event *event);
int64_t perf_control(const struct soft_thread *thread, struct perf_event *event);
int64_t perf_map(const struct soft_thread *thread, struct perf_event *event);
void perf_note_unmap(const struct soft_thread *thread);
void perf_enable_all(const struct soft_thread *thread, bool is_enabled);

static inline uint32_t perf_slot_of(const struct soft_thread *thread,
				    const struct perf_event *event)
{
	return (uint32_t)(event - machine_of(thread)->events);
}

/* The next slot in use after `event`, or the first for NULL. NULL after the last. */
static inline struct perf_event *perf_next(const struct soft_thread *thread,
					   struct perf_event *event)
{
	struct machine *machine = machine_of(thread);

	for (event = event ? event + 1 : machine->events;
	     event < machine->events + machine->event_count; event++)
		if (event->id)
			return event;
	return NULL;
}
