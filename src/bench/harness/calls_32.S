/* system_call_checked, which also notices stdcall, and the pattern of a call loop, for cdecl. */
#define KEPT ebx, ebp, esi, edi
#define MARK 0x74617265
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define SYMBOL(name) JOIN(__USER_LABEL_PREFIX__, name)

	.irp	label, SYMBOL(system_call_checked), SYMBOL(loop_pattern), SYMBOL(loop_pattern_return), SYMBOL(loop_pattern_end)
	.globl	\label
#ifdef __ELF__
	.hidden	\label
#endif
	.endr

	.text
SYMBOL(system_call_checked):
	.irp	kept, KEPT
	push	%\kept
	mov	$MARK, %\kept
	.endr
	push	%eax
	push	$MARK
	pushl	32(%esp)
	call	*32(%esp)
	cld
	call	1f
1:	pop	%edx
	lea	name_of_esp - 1b(%edx), %eax
	cmpl	$MARK, (%esp)
	je	2f
	xor	%eax, %eax
	pop	%ecx
2:	add	$8, %esp
	.irp	kept, KEPT
	cmp	$MARK, %\kept
	je	3f
	lea	name_of_\kept - 1b(%edx), %eax
3:
	.endr
	.irp	kept, edi, esi, ebp, ebx
	pop	%\kept
	.endr
	ret
#ifdef __ELF__
	.type	system_call_checked, @function
	.size	system_call_checked, . - system_call_checked
#endif

	.irp	kept, KEPT, esp
name_of_\kept:
	.asciz	"\kept"
	.endr

	.p2align 6
SYMBOL(loop_pattern):
	push	%ebx
	push	%ebp
	push	%eax
	mov	16(%esp), %ebp
	mov	20(%esp), %ebx
	.p2align 5, 0x90
1:	mov	%ebp, (%esp)
	call	1b
SYMBOL(loop_pattern_return):
	dec	%ebx
	jnz	1b
	pop	%eax
	pop	%ebp
	pop	%ebx
	ret
SYMBOL(loop_pattern_end):

#ifdef __ELF__
	.section .note.GNU-stack, "", @progbits
#endif
