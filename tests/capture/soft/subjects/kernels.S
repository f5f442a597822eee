/* Functions with a name for each instruction. */
.macro NAME name
	.globl \name
\name:
.endm

	.text
/* spin(passes): two instructions for each, and the return. */
	.type spin, @function
NAME spin
	dec %edi
NAME spin_branch
	jnz spin
NAME spin_return
	ret
	.size spin, . - spin

/* count_up(&counter, passes): three for each, and the return. */
	.type count_up, @function
NAME count_up
	incq (%rdi)
NAME count_up_dec
	dec %esi
NAME count_up_branch
	jnz count_up
NAME count_up_return
	ret
	.size count_up, . - count_up

/* fill(memory, bytes) */
NAME fill
	mov %rsi, %rcx
NAME fill_rep
	rep stosb
	ret

/* sweep(memory, lines) */
NAME sweep
	mov (%rdi), %eax
	add $64, %rdi
	dec %esi
	jnz sweep
	ret

/* call_in_region(region, function, first, second) */
NAME call_in_region
	push %rax
	mov %rsi, %r8
	mov %rcx, %rsi
	lea -128(%rsp), %rsp
	call *tare_thunk_begin@GOTPCREL(%rip)
	mov %rdx, %rdi
	call *%r8
	lea -128(%rsp), %rsp
	call *tare_thunk_end@GOTPCREL(%rip)
	pop %rax
	ret

/* across_pages(set): a region of a jump and three nops, whose end marker spans two pages. */
NAME across_pages
	push %rax
	lea -128(%rsp), %rsp
	call *tare_thunk_begin@GOTPCREL(%rip)
	jmp 1f
	.p2align 12
	.skip 4096 - 8
1:	nop
	nop
	nop
	lea -128(%rsp), %rsp
	call *tare_thunk_end@GOTPCREL(%rip)
	pop %rax
	ret

	.section .note.GNU-stack, "", @progbits
