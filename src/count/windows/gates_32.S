/* Where a stepped thread turns the trap flag on again, on x86. See step_host.c. */
#include "step.h"

#define CONTINUE_SEARCH 1

.macro START_STEPPING
	pushf
	orl $TRAP_FLAG, (%esp)
	popf
.endm

	.text
	.globl _gates_start, _gates_end, _gate_return, _gate_returned, _gate_raise
_gates_start:

_gate_return:
	START_STEPPING
	nop
_gate_returned:
	ud2

_gate_raise:
	push $on_search
	pushl %fs:0
	mov %esp, %fs:0
	pushl 12(%esp)
	call *_gate_raise_target
	popl %fs:0
	add $4, %esp
	START_STEPPING
	ret $4

on_search:
	mov $CONTINUE_SEARCH, %eax
	START_STEPPING
	ret

_gates_end:
	ud2
