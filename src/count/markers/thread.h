/* What each thread keeps: its open regions, and its own results. Only that thread touches it. */
#pragma once

#include "base/error.h"
#include "count/ledger/timeline.h"
#include "meter.h"
#include "os/thread.h"
#include "platform.h"
#include "tracer.h"

#define NAME_CACHE_ENTRIES 256u

/* A value for each event of a set. */
struct reading {
	int64_t values[TARE_MAX_EVENTS];
	uint8_t flaws[TARE_MAX_EVENTS];
	uint64_t flaw_address;
};

/* The same without the values, which a binding keeps only for the events that its set has. */
struct event_flaws {
	uint8_t flaws[TARE_MAX_EVENTS];
	uint64_t flaw_address;
};

/* Of a region that may have been closed since. */
struct region_id {
	uint64_t serial;
	uint32_t slot;
};

/* One thread's use of one region. It dangles once the set is closed; the serial tells. */
struct binding {
	uint64_t serial;
	struct tare *region;
	struct meter *meter;
	struct tally *tally;
	bool is_ready; /* it has its meter and its tally */
	bool has_last;
	bool is_doubted; /* see frame_doubt */
	/* The set's, to spare the markers a chain of loads. */
	uint64_t set_serial;
	uint32_t event_count;
	uint32_t untraced_positions;
	uint8_t event_ids[TARE_MAX_EVENTS];
	uint32_t timeline_page; /* the serial of the latest page that has its name, and where */
	uint32_t timeline_name;
	uint64_t calls;
	struct open_calls *open; /* the tally's, or else `unkept` */
	struct open_calls unkept;
	struct binding *next_doubted; /* in the thread's list */
	/* The latest call that was taken for abandoned, and the region that then ended. */
	uint64_t passed_stamp;
	struct region_id passer;
	struct event_flaws last;
	struct event_flaws total;
	struct bound_event {
		int64_t last;
		int64_t total;
		/* The latest value that was counted, which is often the next one too. */
		int64_t value;	       /* TARE_NO_VALUE if there is none */
		uint64_t *calls;       /* where it is counted: in a bucket, or in a list's entry */
		struct octave *octave; /* the latest that was used, or NULL */
	} events[];		       /* for each of the set's events */
};

/* A guard whose begin was skipped holds whatever was on the stack, which must not name a region. */
#define GUARD_FIRST_SLOT 0x9e370000u

/* A TARE_REGION's variable, which is the header's struct tare_guard_. */
struct __attribute__((packed, may_alias)) guard {
	uint64_t stamp; /* no two calls have the same; 0 if the call has no frame */
	uint32_t slot;	/* its region's, from GUARD_FIRST_SLOT */
};

/* Where a marker was called from. */
struct caller {
	const uintptr_t *stack; /* the thunk's stack pointer on entry */
	uintptr_t return_address;
	struct guard *guard; /* NULL unless it is a TARE_REGION's */
	uint32_t kind;
};

/* An open region. */
struct frame {
	struct binding *binding;   /* NULL if there is nothing to count, only a tare_end to match */
	struct open_calls *open;   /* where it is counted among them, if it has a binding */
	const struct meter *meter; /* if it is metered */
	struct caller caller;
	uint64_t stamp;	       /* that of its guard, or 0 */
	uint64_t calls_before; /* the binding's, when it began */
	struct reading start;
	bool is_traced;
	bool is_metered;
	bool started_meter;
	bool is_on_timeline;
	bool is_recorded; /* already, as abandoned */
	bool has_doubts;  /* a tare_end that closed an inner region may have been meant for this */
	uint32_t excess; /* calls of tare_begin within it that have no frame, and have yet to end */
	/* Set if this began in a signal handler, or after a jump from one, while that was busy. */
	struct tracer *interrupted_tracer;
	uint32_t interrupted_base;
	uint32_t interrupted_frames;
};

/* Something that records chosen regions, or calls back from them. It works through the tracer. */
struct watcher {
	/* Takes a struct marker_task, and sets `events` to those to trace in `region`, or 0. */
	void (*choose)(void *task);
	/* These take the thread. The first is called after each marker, until it lets go. */
	void (*follow)(void *thread);
	void (*leave_parent)(void *thread); /* in the child of a fork */
};

/* NULL while there is nothing to watch for. */
extern const struct watcher *volatile region_watcher;

struct thread {
	union {
		uintptr_t is_in_marker;	       /* or in other work that markers must not disturb */
		const uintptr_t *marker_stack; /* what a marker itself sets that to */
	};
	/* Set by a signal that is to wait until the marker has finished, and called then. */
	void (*volatile let_signals_in)(struct thread *thread);
	uint64_t held_signals;
	bool may_never_finish; /* a handler that could not wait has interrupted the marker */
	bool is_stand_in;      /* for the real one, during a calibration */
	uint32_t process_mark;
	uint32_t depth;
	uint64_t latest_stamp;
	uint64_t stamp_ended_early; /* of a TARE_REGION that a tare_end closed */
	struct region_id crossed;   /* the latest that a tare_end closed from another stack */
	uintptr_t crossed_position; /* of its begin, or 0 */
	struct os_stack stack;
	uint32_t doubting_frames;
	struct binding *doubted;

	struct timeline timeline;

	uint32_t running_count;
	struct meter *running[TARE_MAX_DEPTH]; /* outermost first */

	const struct watcher *watcher; /* set once it has chosen one of this thread's regions */
	struct watch *watch;	       /* the watcher's, and freed with the thread */
	struct tracer *tracer;
	uint32_t traced_frames; /* how many open regions it counts for */
	uint32_t traced_base;	/* none of them is below this depth */
	uint32_t traced_events;
	uint32_t seen_closings;
	uint64_t prepared_serial; /* of the set that it is ready for with no more work, or 0 */
	uint32_t read_events;	  /* those whose traced_counts are up to date */
	int64_t traced_counts[EVENT_MODEL + 1]; /* by event_id; 0 for those that cannot be traced */

	struct binding **bindings; /* by slot */
	size_t binding_count;
	struct tare *regions_by_name[NAME_CACHE_ENTRIES]; /* by the name's address */
	struct frame frames[TARE_MAX_DEPTH];
};

extern OS_THREAD_LOCAL struct thread *this_thread;

/* Before a marker allocates or waits for a lock: its holder may be waiting for a signal's handler.
 */
static inline void thread_stop_holding_signals(struct thread *thread)
{
	thread->is_in_marker = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread->let_signals_in)
		thread->let_signals_in(thread);
}

static inline struct binding *thread_binding(const struct thread *thread, const struct tare *region)
{
	struct binding *binding =
		region->slot < thread->binding_count ? thread->bindings[region->slot] : NULL;

	return binding && binding->serial == region->serial ? binding : NULL;
}

/* Where the stack's bounds are not known, any address passes. */
static inline bool thread_has_on_stack(const struct thread *thread, uintptr_t address)
{
	return address - thread->stack.low < thread->stack.bytes || !thread->stack.bytes;
}

/* This thread's state, made on first use. NULL means out of memory. */
struct thread *thread_get(void);
/* Whether that is being made or freed. Markers that come meanwhile are ignored. */
bool thread_is_in_transition(void);
/* A state that belongs to no thread. */
struct thread *thread_create(void);
void thread_destroy(struct thread *thread);
/* Closes what is still open, and frees this thread's state. */
void thread_exit(void *state);
/*
 * For a function that reads results, with its frame's address: records the calls that this thread
 * has jumped out of since its latest marker.
 */
void thread_notice_jumps(const void *frame_address);
/* Finds or makes the binding, with no meter or tally yet. NULL means out of memory. */
struct binding *thread_bind(struct thread *thread, struct tare *region);
/* If this is a fork's child: forgets the parent's results, and spoils the open regions, once. */
void thread_notice_fork(struct thread *thread);
