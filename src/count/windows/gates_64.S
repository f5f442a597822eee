/* Where a stepped thread turns the trap flag on again, on x64. See step_host.c. */
#include "step.h"

#define CONTINUE_SEARCH 1

.macro START_STEPPING
	pushfq
	orl $TRAP_FLAG, (%rsp)
	popfq
.endm

	.text
	.globl gates_start, gates_end, gate_return, gate_returned, gate_raise
gates_start:

gate_return:
	START_STEPPING
	nop
gate_returned:
	ud2

	.seh_proc gate_raise
gate_raise:
	sub $40, %rsp
	.seh_stackalloc 40
	.seh_endprologue
	.seh_handler on_search, @except
	call *gate_raise_target(%rip)
	START_STEPPING
	add $40, %rsp
	ret
	.seh_endproc

on_search:
	mov $CONTINUE_SEARCH, %eax
	START_STEPPING
	ret

gates_end:
	ud2
