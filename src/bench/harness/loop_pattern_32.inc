/* The pattern that loop_pattern.h describes, for cdecl. It goes in the includer's read-only data. */
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define SYMBOL(name) JOIN(__USER_LABEL_PREFIX__, name)

	.irp	label, SYMBOL(loop_pattern), SYMBOL(loop_pattern_return), SYMBOL(loop_pattern_end)
	.globl	\label
#ifdef __ELF__
	.hidden	\label
#endif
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
