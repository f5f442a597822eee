/* system_call_checked and the pattern of a call loop, for x64, where XMM6 to XMM15 are kept too. */
#define KEPT rbx, rbp, rsi, rdi, r12, r13, r14, r15
#define KEPT_VECTORS 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define MARK 0x74617265
#define FRAME_BYTES (32 + 10 * 16 + 8)
#define SLOT(n) (32 + (n - 6) * 16)

	.text
	.globl	system_call_checked
	.seh_proc system_call_checked
system_call_checked:
	.irp	kept, KEPT
	push	%\kept
	.seh_pushreg %\kept
	.endr
	sub	$FRAME_BYTES, %rsp
	.seh_stackalloc FRAME_BYTES
	.irp	n, KEPT_VECTORS
	movaps	%xmm\n, SLOT(\n)(%rsp)
	.seh_savexmm %xmm\n, SLOT(\n)
	.endr
	.seh_endprologue
	.irp	kept, KEPT
	mov	$MARK, %\kept
	.endr
	.irp	n, KEPT_VECTORS
	movq	%rbx, %xmm\n
	.endr
	mov	%rcx, %rax
	mov	%rdx, %rcx
	call	*%rax
	cld
	xor	%eax, %eax
	.irp	n, KEPT_VECTORS
	lea	name_of_xmm\n(%rip), %rcx
	movq	%xmm\n, %rdx
	cmp	$MARK, %rdx
	cmovne	%rcx, %rax
	movaps	SLOT(\n)(%rsp), %xmm\n
	.endr
	.irp	kept, KEPT
	lea	name_of_\kept(%rip), %rcx
	cmp	$MARK, %\kept
	cmovne	%rcx, %rax
	.endr
	add	$FRAME_BYTES, %rsp
	.irp	kept, r15, r14, r13, r12, rdi, rsi, rbp, rbx
	pop	%\kept
	.endr
	ret
	.seh_endproc

	.section .rdata, "dr"
	.irp	kept, KEPT
name_of_\kept:
	.asciz	"\kept"
	.endr
	.irp	n, KEPT_VECTORS
name_of_xmm\n:
	.asciz	"xmm\n"
	.endr

	/* See subject.c. */
	.globl	loop_pattern, loop_pattern_return, loop_pattern_end
	.p2align 6
loop_pattern:
	push	%rbx
	push	%rbp
	sub	$40, %rsp
	mov	%rcx, %rbp
	mov	%edx, %ebx
	.p2align 5, 0x90
1:	mov	%rbp, %rcx
	call	1b
loop_pattern_return:
	dec	%ebx
	jnz	1b
	add	$40, %rsp
	pop	%rbp
	pop	%rbx
	ret
loop_pattern_end:
