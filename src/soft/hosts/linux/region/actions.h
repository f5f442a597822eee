/*
 * Puts an entry of tare's in front of each of the program's signal handlers, and hides it from
 * sigaction. An entry stands for one handler for ever, so nothing here needs a lock.
 */
#pragma once

#include "soft/hosts/linux/signal_context.h"

/* Those that an instruction raises in place of retiring. */
#define ABORTING_SIGNALS (FAULT_SIGNALS & ~SIGNAL_BIT(SIGTRAP))
/* Those that an instruction can raise. The kernel ends a thread that has them blocked. */
#define SYNCHRONOUS_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGSYS))

enum wrapping {
	WRAP_NOTHING,
	WRAP_HANDLERS,
	WRAP_CRASHES_TOO, /* a fault's default action, so that its core has the program's state */
};

/* Says what to wrap from now on, and brings the kernel's actions into line. */
void region_actions_choose(enum wrapping wrapping);
/* Wraps the handlers that raw system calls have installed. */
void region_actions_scan(void);

/* From the program's view of an action to the kernel's, and back. */
void region_actions_wrap(int number, struct signal_action *action);
void region_actions_unwrap(struct signal_action *action);
/* rt_sigaction, for libc. */
int64_t region_actions_change(int number, const struct signal_action *action,
			      struct signal_action *old, uint64_t mask_bytes);

/* Once the kernel has called an entry, one of the next two follows. This gives its handler. */
uint64_t region_actions_accept(int number, uint32_t entry);
/* The signal is to come again, so SA_RESETHAND must not have taken effect. */
void region_actions_put_off(int number, uint32_t entry);
/* To this thread. */
void region_actions_send_again(int number, const siginfo_t *info);
/* If the entry stands for the default action, gives the kernel that and tells so. */
bool region_actions_expose_default(int number, uint32_t entry);
/* Calls the entry's handler. */
void region_actions_chain(int number, siginfo_t *info, void *context, uint32_t entry);
