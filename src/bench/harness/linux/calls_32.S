/* system_call_checked and the pattern of a call loop, for cdecl on i386. */
#define KEPT ebx, ebp, esi, edi
#define MARK 0x74617265

	.text
	.globl	system_call_checked
	.hidden	system_call_checked
	.type	system_call_checked, @function
system_call_checked:
	.irp	kept, KEPT
	push	%\kept
	mov	$MARK, %\kept
	.endr
	sub	$8, %esp
	pushl	32(%esp)
	call	*32(%esp)
	add	$12, %esp
	cld
	xor	%eax, %eax
	call	1f
1:	pop	%edx
	.irp	kept, KEPT
	cmp	$MARK, %\kept
	je	2f
	lea	name_of_\kept - 1b(%edx), %eax
2:
	.endr
	.irp	kept, edi, esi, ebp, ebx
	pop	%\kept
	.endr
	ret
	.size	system_call_checked, . - system_call_checked

	.irp	kept, KEPT
name_of_\kept:
	.asciz	"\kept"
	.endr

	.section .rodata
#include "bench/harness/loop_pattern_32.inc"

	.section .note.GNU-stack, "", @progbits
