/* Three ways to call a function. One stack serves all, since libc's paths depend on alignment. */
#define TRAP_FLAG 0x100

.macro BEGIN name
	.globl \name
\name:
	push %rbx
	push %rbp
	mov %rsp, %rbp
	lea stack_top(%rip), %rsp
	mov %rdi, %rbx
.endm

.macro END
	leave
	pop %rbx
	ret
.endm

	.text
BEGIN run_natively
	call *%rbx
END

BEGIN run_in_region
	mov %rsi, %rdi
	call tare_begin@PLT
	call *%rbx
	call tare_end@PLT
END

BEGIN run_stepped
	pushfq
	orl $TRAP_FLAG, (%rsp)
	popfq
	.globl stepping_begins, stepping_ends
stepping_begins:
	call *%rbx
stepping_ends:
END

	.bss
	.p2align 6
	.skip 1 << 20
stack_top:

	.section .note.GNU-stack, "", @progbits
