/*
 * Regions in a handler that runs on the alternate signal stack.
 *
 * The kernel tells from RSP whether that stack is in use. A signal that found the thread on the
 * engine's stack would start at the top again, over the handler's frames. So the kernel is left
 * with no alternate stack while the engine has such a thread.
 */
#ifndef SOFT_REGION_STACK_H
#define SOFT_REGION_STACK_H

#include "soft/hosts/linux/signal_context.h"

struct engine;

struct hidden_stack {
	uint64_t seen_entries;
	bool is_to_hide; /* every signal is blocked until that is done */
	uint64_t mask;	 /* the program's, meanwhile */
	stack_t stack;	 /* its size is 0 unless it is hidden */
};

/* How many handlers have started on an alternate stack. Only after one need a thread ask. */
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

#endif
