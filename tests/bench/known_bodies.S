/* Functions whose counts follow from their text. A count leaves out the final `ret`. */
	.macro	FUNCTION name
	.p2align 4
	.globl	\name
	.type	\name, @function
\name:
	.endm

	/* 1 + 3 * passes instructions, and `passes` branches. */
	.macro	CHAIN name, passes
	FUNCTION \name
	mov	$\passes, %ecx
1:	imul	%eax, %eax
	dec	%ecx
	jnz	1b
	ret
	.endm

	.text
	FUNCTION empty
	ret

	CHAIN	chain, 1000
	CHAIN	chain_copy, 1000
	CHAIN	chain_plus_one, 1001
	CHAIN	chain_tenfold, 10000

	FUNCTION clobbers_rbx
	xor	%ebx, %ebx
	ret

	/* Unmasks every floating-point exception, fills the x87 stack and sets the direction flag. */
	FUNCTION clobbers_floats
	movq	$0, -8(%rsp)
	ldmxcsr	-8(%rsp)
	fninit
	fldcw	-8(%rsp)
	movq	%rax, %mm0
	std
	ret

	/* call_misaligned(function, a, b, c): as Pascal may, on a stack that is 4 bytes off. */
	FUNCTION call_misaligned
	mov	%rdi, %rax
	mov	%rsi, %rdi
	mov	%rdx, %rsi
	mov	%rcx, %rdx
	sub	$12, %rsp
	call	*%rax
	add	$12, %rsp
	ret

	.section .note.GNU-stack, "", @progbits
