/*
 * Signals that find a thread in a region's engine.
 *
 * The entry that the kernel called notes the signal, and returns with the others blocked. At the
 * next exit from the cache, or at once for a fault, the engine builds the frame that the kernel
 * would have, and the handler runs natively. When that returns, the engine goes on from its
 * context.
 */
#ifndef SOFT_REGION_SIGNALS_H
#define SOFT_REGION_SIGNALS_H

#include "soft/hosts/linux/signal_context.h"

struct soft_region;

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

#endif
