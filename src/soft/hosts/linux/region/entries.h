/* Where the kernel and libc come into the host for regions. Shared with entries.S. */
#pragma once

#define SIGNAL_ENTRIES 1024
#define SIGNAL_ENTRY_BYTES 16

/* Offsets in struct signal_frame, and in its context; signals.c checks them. */
#define FRAME_CONTEXT 8
#define FRAME_INFO 312
#define CONTEXT_REGISTERS 40
/* The same for struct registration and registry.c. */
#define REGISTRATION_NEXT 0
#define REGISTRATION_START 16
#define REGISTRATION_BYTES 24
#define REGISTRATION_CLONE_STUBS 32

#ifndef __ASSEMBLER__
#include "soft/hosts/linux/signal_context.h"

#pragma GCC visibility push(hidden)
/*
 * The kernel knows these in place of the program's handlers. Up to entry_has_blocked another signal
 * can come, and RSP is still at the frame. From entry_has_frame on, it is known to be one.
 */
extern const char signal_entries[], entry_has_frame[], entry_has_blocked[];
/* The return address of a handler that has taken the thread from an engine. */
extern const char entry_after_handler[];
/* For an action that has no restorer of its own. */
extern const char entry_signal_return[];
/* Stands for libc's rt_sigaction, and goes on at RCX. */
extern const char entry_sigaction[];

/* Loads the registers, the mask and the alternate stack in one step. */
_Noreturn void entry_load_context(const struct ucontext *context);
#pragma GCC visibility pop
#endif
