/* system_call_checked, which also notices stdcall, and the pattern of a call loop, for x86. */
#define KEPT ebx, ebp, esi, edi
#define MARK 0x74617265

	.text
	.globl	_system_call_checked
_system_call_checked:
	.irp	kept, KEPT
	push	%\kept
	mov	$MARK, %\kept
	.endr
	push	%eax
	push	$MARK
	pushl	32(%esp)
	call	*32(%esp)
	cld
	mov	$name_of_esp, %eax
	cmpl	$MARK, (%esp)
	je	1f
	xor	%eax, %eax
	pop	%edx
1:	add	$8, %esp
	.irp	kept, KEPT
	mov	$name_of_\kept, %edx
	cmp	$MARK, %\kept
	cmovne	%edx, %eax
	.endr
	.irp	kept, edi, esi, ebp, ebx
	pop	%\kept
	.endr
	ret

	.section .rdata, "dr"
	.irp	kept, KEPT, esp
name_of_\kept:
	.asciz	"\kept"
	.endr

#include "bench/harness/loop_pattern_32.inc"
