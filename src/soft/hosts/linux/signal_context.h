/* Signals as the kernel hands them to a handler, for both hosts: actions, contexts and frames. */
#pragma once

#include "kernel.h"
#include "soft/soft.h"

#include <asm/sigcontext.h>
#include <asm/siginfo.h>
#include <asm/signal.h>
#include <asm/ucontext.h>
#include <linux/signal.h>

#define SIGNAL_COUNT 64
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define FAULT_SIGNALS                                                                              \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |      \
	 SIGNAL_BIT(SIGTRAP))
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define PKRU_STATE (UINT64_C(1) << 9)
#define HANDLER_DEFAULT 0u
#define HANDLER_IGNORE 1u
#define USER_STACK_SEGMENT 0x2bu
#define LEGACY_VECTOR_BYTES 512u
#define MASK_BYTES 8u
#define VECTOR_GENERAL_PROTECTION 13u

struct engine;

/* As the kernel takes it. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* What RSP points to at a handler's first instruction. */
struct signal_frame {
	uint64_t return_address;
	struct ucontext context;
	siginfo_t info;
};

/* Changes this thread's mask, as SIG_BLOCK and its kin say. Gives the former one. */
static inline uint64_t signal_mask_change(int how, uint64_t signals)
{
	uint64_t former = 0;

	KERNEL(__NR_rt_sigprocmask, how, &signals, &former, MASK_BYTES);
	return former;
}

/* Either may be NULL. */
static inline int64_t signal_action_change(int number, const struct signal_action *action,
					   struct signal_action *old)
{
	return KERNEL(__NR_rt_sigaction, number, action, old, MASK_BYTES);
}

/* To this thread. `info` may be NULL. */
static inline int64_t signal_send(int number, const siginfo_t *info)
{
	return KERNEL(info ? __NR_rt_tgsigqueueinfo : __NR_tgkill, host_process_id(),
		      host_thread_id(), number, info);
}

/* The parts of the processor's state that a frame holds, or 0 if it is an FXSAVE frame. */
static inline uint64_t saved_features(const struct _fpx_sw_bytes *format)
{
	return format->magic1 == FP_XSTATE_MAGIC1 ? format->xfeatures : 0;
}

/* Whether code with this RSP is on the alternate stack, by the kernel's rule. */
static inline bool signal_stack_has(const stack_t *alternate, uint64_t rsp)
{
	return !((uint32_t)alternate->ss_flags & SS_AUTODISARM) &&
	       rsp - (uint64_t)alternate->ss_sp - 1 < alternate->ss_size;
}

void context_to_cpu(struct soft_cpu *cpu, const struct sigcontext *context);
void context_from_cpu(struct sigcontext *context, const struct soft_cpu *cpu);
/* Makes a thread that a signal has stopped dispatch again from `engine->cpu`. */
void context_redispatch(const struct engine *engine, struct sigcontext *context);
/* As interrupt_recover, into `engine->cpu`. False if the thread is only to go on elsewhere. */
bool context_recover(struct engine *engine, struct sigcontext *context, bool is_trap);
/* As interrupt_hasten, and it also keeps a system call from starting. */
void context_hasten(struct engine *engine, struct sigcontext *context);
/* If the signal names the instruction at `from`, makes it name the one at `to`. */
void signal_info_move(siginfo_t *info, uint64_t from, uint64_t to);

/* `features` is as saved_features gives it. */
void signal_load_vectors(const void *area, uint64_t features);
/* Gives the x87 and vector registers the values that they have in a new process. */
void signals_clear_vectors(uint64_t features);

/*
 * Starts a frame where the kernel would, with `cpu` and the vector registers, which it then clears.
 * The rest of it is 0. Gives NULL if the stack has no room.
 */
struct signal_frame *signal_frame_push(const struct soft_cpu *cpu, const stack_t *alternate,
				       bool wants_alternate, const struct _fpx_sw_bytes *format);
/* `original` has the details of the latest fault. It disarms `alternate`, if that asks for it. */
void signal_frame_fill(struct signal_frame *frame, const siginfo_t *info,
		       const struct sigcontext *original, uint64_t mask, stack_t *alternate);
/* Sets `cpu` up for the handler's first instruction. */
void signal_frame_enter(struct soft_cpu *cpu, const struct signal_frame *frame, int number,
			uint64_t handler);
