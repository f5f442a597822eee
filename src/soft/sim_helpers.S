/*
 * What simulating code calls when its quick check fails, with RDX at the struct sim. The helpers
 * may change RAX and the flags, and those for caches RCX too.
 */
#include "asm.inc"

#define SIM_BRANCH_MISSES 40
#define SIM_COUNTERS 48

.macro CALL_IN_C name, function
FUNCTION \name
	.irp register, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	mov %rdx, %rdi
	mov %rcx, %rsi
	mov %eax, %edx
	call \function
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx
	pop %\register
	.endr
	ret
END \name
.endm

CALL_IN_C sim_help_data, sim_access_data
CALL_IN_C sim_help_fetch, sim_fetch_line
CALL_IN_C sim_help_string, sim_access_string

/* RAX is the index of a counter that is not yet saturated. Below 2 it says "not taken". */
FUNCTION sim_help_taken
	cmpb $2, SIM_COUNTERS(%rdx, %rax)
	incb SIM_COUNTERS(%rdx, %rax)
	mov SIM_BRANCH_MISSES(%rdx), %rax
	adcq $0, (%rax)
	ret
END sim_help_taken

FUNCTION sim_help_not_taken
	cmpb $2, SIM_COUNTERS(%rdx, %rax)
	decb SIM_COUNTERS(%rdx, %rax)
	mov SIM_BRANCH_MISSES(%rdx), %rax
	sbbq $-1, (%rax)
	ret
END sim_help_not_taken
