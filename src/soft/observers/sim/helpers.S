/* From generated code into C, with RDX at the struct sim and its clock in RBX. */
#include "soft/engine/asm.inc"

.macro CALL_IN_C name, function
FUNCTION \name
	.irp register, rax, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	mov %rbx, (%rdx)
	mov %rdx, %rdi
	mov %rcx, %rsi
	mov %eax, %edx
	call \function
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rax
	pop %\register
	.endr
	mov (%rdx), %rbx
	ret
END \name
.endm

CALL_IN_C sim_help_data, sim_access_data
CALL_IN_C sim_help_line, sim_access_line
CALL_IN_C sim_help_fetch, sim_fetch_line
CALL_IN_C sim_help_string, sim_access_string

FUNCTION sim_help_branch
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	mov %rdx, %rdi
	call sim_note_branch_miss
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	ret
END sim_help_branch
