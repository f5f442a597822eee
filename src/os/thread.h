/* This thread: its variables, its stack and its CPU. */
#pragma once

#include <stdint.h>

/* Reached with no call, since markers may not call out. */
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The stack that the system gave this thread, as opposed to a fibre's. */
struct os_stack {
	uintptr_t low;
	uintptr_t bytes; /* 0 if it is not known */
};
struct os_stack os_thread_stack(void);

struct os_pin;
/* Keeps this thread on `cpu`, or on its present one if that is negative, until os_unpin. */
int os_pin(struct os_pin **pin, int32_t cpu);
/* Moves a pinned thread to the next of the CPUs that it had before, if it had several. */
void os_pin_next(struct os_pin *pin);
void os_unpin(struct os_pin *pin);
