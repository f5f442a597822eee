/*
 * Signals in a translated program.
 *
 * The engine catches every signal that the program has a handler for, on a stack of its own, and
 * notes it. At the next exit from the cache it builds the frame that the kernel would have, and the
 * program's handler runs translated. Faults, and whatever else would dump core, are caught too, so
 * that a crash is counted exactly and shows the program's own state.
 */
#pragma once

#include "soft/hosts/linux/signal_context.h"

/* Those whose default action dumps core. */
#define CORE_SIGNALS                                                                               \
	(FAULT_SIGNALS | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGXCPU) |         \
	 SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGSYS))

struct task;

struct signal_actions {
	struct spin_lock lock;
	uint64_t caught; /* the kernel has the engine's handler; the program's action is here */
	struct signal_action of[SIGNAL_COUNT + 1];
};

struct signal_state {
	uint64_t mask;	       /* as the program set it; the kernel's leaves faults open */
	uint64_t held;	       /* fault signals that were sent while blocked, and so really are */
	uint64_t waiting_mask; /* that of the sigsuspend or ppoll that was just interrupted */
	bool has_waiting_mask;
	volatile uint64_t
		pending;    /* caught but not yet delivered; all others are blocked meanwhile */
	volatile int fault; /* which of those is a fault, or 0 */
	struct sigcontext at_fault; /* as the kernel told of the latest */
	stack_t alternate_stack;
	struct _fpx_sw_bytes vector_format; /* from the kernel's latest frame */
	uint32_t handler_key_rights;	    /* the PKRU that the kernel gave that handler */
	siginfo_t infos[SIGNAL_COUNT + 1];
};

/* actions.c: the program's view of handlers, masks and stacks. */
/* In a new image: takes over the actions and the mask that were inherited. */
void signals_start_process(struct task *task);
/* In any new thread: sets the engine's signal stack, and then the mask. */
void signals_start_thread(struct task *task);
void signals_reset_handlers(struct task *task);
/* Puts the program's own handlers, stack and mask in the kernel. */
void signals_give_back(struct task *task);
/* Around an execve: what is ignored or blocked must really be, to be inherited. */
void signals_lend_ignored(struct task *task, bool is_lent);
struct signal_action signals_get_action(struct task *task, int number);
int64_t signals_set_action(struct task *task, int number, const struct signal_action *action);
/* These two are put off, as a system call is, if a signal is pending. */
int64_t signals_set_mask(struct task *task, uint64_t mask);
int64_t signals_block_all(struct task *task);
/* Makes the kernel's mask follow the program's again. */
void signals_apply_mask(struct task *task);
int64_t signals_set_alternate_stack(struct task *task, const stack_t *stack);
int64_t syscall_sigaction(struct task *task);
int64_t syscall_sigprocmask(struct task *task);
int64_t syscall_sigaltstack(struct task *task);

/* catch.c */
void signals_catch(int number, siginfo_t *info, struct ucontext *context);

/* frame.c */
/* Sets the program up to run the handler of each pending signal. */
void signals_deliver(struct task *task);
/* Sets every register and gives 0, unless it is put off. */
int64_t syscall_sigreturn(struct task *task);

/* crash.c. `will_recur`: running on from `cpu` would raise the signal again at once. */
_Noreturn void crash_process(struct task *task, int number, bool will_recur);
/* For the other threads, once `is_crashing` is set. */
_Noreturn void crash_await(struct task *task);
