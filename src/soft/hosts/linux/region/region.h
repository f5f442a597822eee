/* What the files of the host for regions share. The rest of tare sees only soft.h. */
#ifndef SOFT_LINUX_REGION_H
#define SOFT_LINUX_REGION_H

#include "signals.h"
#include "soft/hosts/linux/syscall.h"
#include "stack.h"

#define CLONE_STUB_BYTES 80u

enum attachment {
	DETACHED,
	ATTACHED,
	LEAVING,   /* on the way to a stop */
	SUSPENDED, /* a signal handler has the thread, and may never give it back */
};

struct soft_region {
	struct engine engine;
	enum attachment attachment;
	uint64_t stop_rsp;
	const struct soft_stop *latest_stop; /* or at first, any */
	uint64_t obstacle_address;
	struct hidden_stack hidden_stack;
	volatile bool is_ringing; /* the program's callback is running, on the engine's stack */
	bool has_cloned;	  /* set by a clone stub, in the parent */
	const struct shape *clone_shape;
	/* A child may run its stub at any later time, so this page is never changed or freed. */
	uint8_t *clone_stubs;
	uint32_t clone_stub_count;
	uint64_t clone_sites[PAGE_BYTES / CLONE_STUB_BYTES];
	uint64_t journal_serial; /* of the source that it last asked for a journal */
	int64_t journal_process_id;
	bool is_wanted; /* by the journal's reader */
	soft_alarm_handler *ring;
	struct soft_region *next_idle;
	struct registration *registration;
	struct code_map code_map;
	struct region_signals signals;
};

/* Lets the thread go on natively from `cpu.rip`, which it gives. */
uint64_t region_give_up(struct soft_region *region, enum soft_obstacle obstacle);

/* calls.c. Each runs the instruction at `cpu.rip`. */
/* Gives where to go on, or 0 for the translation of `cpu.rip`. */
uint64_t region_run_syscall(struct soft_region *region, const struct shape *shape);
void region_finish_clone(struct soft_region *region);
/*
 * For a thread that a signal stopped in a clone stub. False means that it is the child, which now
 * has the program's own state in `context`.
 */
bool region_interrupt_clone(struct soft_region *region, struct sigcontext *context);

/* claims.c, for engine_mode. */
bool region_claims(const struct step *step);

#endif
