/* One loop of loads and arithmetic, three times: in assembly, so that the bytes are the same. */
	.macro	MIXER name, offset, passes
	.p2align 6
	.fill	\offset, 1, 0xcc
	.globl	\name
	.type	\name, @function
\name:
	lea	words(%rip), %rsi
	mov	$\passes, %ecx
	xor	%eax, %eax
	xor	%edx, %edx
1:	movzbl	%cl, %edi
	add	(%rsi,%rdi,4), %eax
	rol	$5, %eax
	xor	%ecx, %edx
	add	%edx, %eax
	dec	%ecx
	jnz	1b
	ret
	.size	\name, . - \name
	.endm

	.text
	MIXER	mix, 0, 5000
	MIXER	mix_copy, 40, 5000
	MIXER	mix_more, 16, 5100

	.lcomm	words, 1024
	.section .note.GNU-stack, "", @progbits
