/* The places in Windows and Wine that a stepped thread must not simply step into. */
#ifndef COUNT_WINDOWS_CALLS_H
#define COUNT_WINDOWS_CALLS_H

#include "count/backends/step/step.h"
#include "os/windows/windows_os.h"

#ifdef _WIN64
#define FIRST_ARGUMENT(context) ((context)->Rcx)
#else
#define FIRST_ARGUMENT(context) (((const uintptr_t *)(context)->Esp)[1])
#endif

enum step_call {
	CALL_ORDINARY,
	CALL_UNSTEPPED, /* the return address is on top of the stack */
	CALL_RAISE,
	CALL_CONTINUE,
};

/* RtlRaiseException, for the gate. */
extern uintptr_t gate_raise_target;

void step_calls_find(void);
enum step_call step_call_at(uintptr_t address);
/*
 * Whether the tracer's next instruction enters the kernel by a way that must not be stepped. If so,
 * the context is brought to where the return address is on top of the stack.
 */
bool step_call_enters_kernel(struct tracer *tracer, CONTEXT *context);

#endif
