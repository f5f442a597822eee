/* What the files of the host for regions share. The rest of tare sees only soft.h. */
#pragma once

#include "soft/hosts/linux/signal_context.h"
#include "soft/hosts/linux/syscall.h"

#define CLONE_STUB_BYTES 80u

enum attachment {
	DETACHED,
	ATTACHED,
	LEAVING,   /* on the way to a stop */
	SUSPENDED, /* a signal handler has the thread, and may never give it back */
};

struct hidden_stack {
	uint64_t seen_entries;
	bool is_to_hide; /* every signal is blocked until that is done */
	uint64_t mask;	 /* the program's, meanwhile */
	stack_t stack;	 /* its size is 0 unless it is hidden */
};

struct caught_signal {
	int number;
	uint32_t entry;
	bool is_fault; /* running the instruction again raises it again */
	bool wants_alternate;
	uint64_t handler_mask;
	struct ucontext context; /* the kernel's, for all but the registers */
	siginfo_t info;
};

struct region_signals {
	/* The kernel stacks a frame for each signal that is pending. The topmost is met first. */
	uint32_t count;
	bool awaits_lower_frame;
	bool has_engine_faulted;
	uint64_t resent; /* those that could not be blocked meanwhile, and must be sent again */
	uint64_t stop;	 /* that the thread had reached when a handler took it, or 0 */
	struct _fpx_sw_bytes vector_format;
	struct caught_signal caught[SIGNAL_COUNT];
	siginfo_t resent_infos[SIGNAL_COUNT + 1];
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

/* signals.c */
void region_signals_set_holder(soft_signal_holder *holder, bool has_rdfsbase);
/*
 * For the entries. In an engine every signal is blocked, and `mask` is the handler's. Gives a
 * handler to run now, or 0 to return.
 */
uint64_t region_signals_catch(struct signal_frame *frame, int number, uint32_t entry,
			      uint64_t *mask);
void region_signals_resume(struct ucontext *context);
/* Runs the handlers of the signals that were caught, from `cpu`. It does not return. */
_Noreturn void region_signals_deliver(struct soft_region *region);

/* stack.c: how many handlers have started on an alternate stack. After one, a thread must ask. */
extern uint64_t region_stack_entries __attribute__((visibility("hidden")));

static inline bool region_stack_must_ask(const struct hidden_stack *hidden)
{
	return hidden->seen_entries != __atomic_load_n(&region_stack_entries, __ATOMIC_RELAXED);
}

static inline void region_stack_note_entry(void)
{
	__atomic_fetch_add(&region_stack_entries, 1, __ATOMIC_RELAXED);
}

/* Before the thread goes to the engine's stack: from a marker, or by returning to `context`. */
void region_stack_ask(struct hidden_stack *hidden);
void region_stack_read(struct hidden_stack *hidden, struct ucontext *context);
/* On the engine's stack, if either of those has set `is_to_hide`. */
void region_stack_hide(struct hidden_stack *hidden);
/* Off the engine's stack. */
void region_stack_show(struct hidden_stack *hidden);
/* The program's own sigaltstack call, as from gate_syscall. */
int64_t region_stack_run_syscall(struct hidden_stack *hidden, struct engine *engine);

/* hook.c: where libc's mov was, or 0. */
extern uint64_t region_hook_site __attribute__((visibility("hidden")));

/* claims.c, for engine_mode. */
bool region_claims(const struct step *step);
