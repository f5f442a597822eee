/* Where a stepped thread turns the trap flag on again. See host.c. */
#include "count/backends/step/step.h"

#define CONTINUE_SEARCH 1

#ifdef _WIN64
#define SYMBOL(name) name
#define STACK_TOP (%rsp)
#else
#define SYMBOL(name) _##name
#define STACK_TOP (%esp)
#endif

.macro START_STEPPING
	pushf
	orl $TRAP_FLAG, STACK_TOP
	popf
.endm

	.text
	.globl SYMBOL(gates_start), SYMBOL(gates_end)
	.globl SYMBOL(gate_return), SYMBOL(gate_returned), SYMBOL(gate_raise)
SYMBOL(gates_start):

/* Wine's dispatcher on x64 returns 11 bytes short, to just after its stub's unused syscall. */
	.rept 16
	nop
	.endr
SYMBOL(gate_return):
	START_STEPPING
	nop
SYMBOL(gate_returned):
	ud2

/* Calls RtlRaiseException with on_search as the innermost handler. */
#ifdef _WIN64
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
#else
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
#endif

on_search:
	mov $CONTINUE_SEARCH, %eax
	START_STEPPING
	ret

SYMBOL(gates_end):
	ud2
