/* system_call_checked and the pattern of a call loop, for the System V convention on x86-64. */
#include <cet.h>

#define KEPT rbx, rbp, r12, r13, r14, r15
#define MARK 0x74617265

	.text
	.globl	system_call_checked
	.hidden	system_call_checked
	.type	system_call_checked, @function
system_call_checked:
	.cfi_startproc
	_CET_ENDBR
	.irp	kept, KEPT
	push	%\kept
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \kept, 0
	mov	$MARK, %\kept
	.endr
	push	%rax
	.cfi_adjust_cfa_offset 8
	mov	%rdi, %rax
	mov	%rsi, %rdi
	call	*%rax
	cld
	xor	%eax, %eax
	.irp	kept, KEPT
	lea	name_of_\kept(%rip), %rcx
	cmp	$MARK, %\kept
	cmovne	%rcx, %rax
	.endr
	.irp	kept, rcx, r15, r14, r13, r12, rbp, rbx
	pop	%\kept
	.cfi_adjust_cfa_offset -8
	.endr
	ret
	.cfi_endproc
	.size	system_call_checked, . - system_call_checked

	.section .rodata
	.irp	kept, KEPT
name_of_\kept:
	.asciz	"\kept"
	.endr

	/* See subject.c. */
	.irp	label, loop_pattern, loop_pattern_return, loop_pattern_end
	.globl	\label
	.hidden	\label
	.endr
	.section .rodata
	.p2align 6
loop_pattern:
	_CET_ENDBR
	push	%rbx
	push	%rbp
	push	%rax
	mov	%rdi, %rbp
	mov	%esi, %ebx
	.p2align 5, 0x90
1:	mov	%rbp, %rdi
	call	1b
loop_pattern_return:
	dec	%ebx
	jnz	1b
	pop	%rax
	pop	%rbp
	pop	%rbx
	ret
loop_pattern_end:

	.section .note.GNU-stack, "", @progbits
