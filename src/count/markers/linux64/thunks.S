/*
 * The markers' entry points. Each saves every general register as a struct soft_cpu, so that the
 * translator can carry on from there. All have the same instructions, so one calibration serves.
 */
#include "count/markers/markers.h"

#define CPU_RSP 32
#define CPU_BYTES 144

.macro SAVE operand
	pushq \operand
	.cfi_adjust_cfa_offset 8
.endm

.macro RESTORE register
	pop \register
	.cfi_adjust_cfa_offset -8
.endm

/* `skipped` is how far the caller moved RSP to step over its red zone. */
.macro THUNK name, kind, argument, skipped
	.text
	.p2align 4
	.globl \name, \name\()_entry
	.hidden \name\()_entry
	.type \name, @function
\name:
\name\()_entry:
	.cfi_startproc
	.cfi_def_cfa_offset 8 + \skipped
	.cfi_offset rip, -8 - \skipped
	endbr64
	SAVE (%rsp)
	pushfq
	.cfi_adjust_cfa_offset 8
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx
	SAVE %\register
	.endr
	.cfi_rel_offset rbx, 0
	.irp register, rdx, rcx, rax
	SAVE %\register
	.endr
	lea CPU_BYTES + 8 + \skipped(%rsp), %rax
	mov %rax, CPU_RSP(%rsp)
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	and $-16, %rsp
	cld
	mov %\argument, %rsi
	mov $(\kind), %edi
	lea CPU_BYTES(%rbx), %rdx
	mov %r10, %rcx
	call marker_run
	test %rax, %rax
	jz 1f
	mov %rax, %rdi
	mov %rbx, %rsi
	call soft_region_attach
1:	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	/* The arithmetic flags, without a slow popf: OF by overflow, the rest by sahf. */
	movzwl 128(%rsp), %eax
	xchg %al, %ah
	shr $3, %al
	add $0x7f, %al
	sahf
	.irp register, rax, rcx, rdx, rbx
	RESTORE %\register
	.endr
	.cfi_restore rbx
	.irp register, rbp, rbp, rsi, rdi, r8, r9, r10, r11
	RESTORE %\register
	.endr
	lea 48(%rsp), %rsp
	.cfi_adjust_cfa_offset -48
	.if \skipped
	ret $\skipped
	.else
	ret
	.endif
	.cfi_endproc
	.size \name, . - \name
.endm

THUNK tare_thunk_begin, MARKER_BEGIN, rdi, 128
THUNK tare_thunk_named, MARKER_BEGIN_NAMED, r11, 128
THUNK tare_thunk_end, MARKER_END, rdi, 128
THUNK tare_thunk_cleanup, MARKER_END | MARKER_IS_CLEANUP, rdi, 128
THUNK tare_thunk_enter, MARKER_ENTER, r11, 128
THUNK tare_thunk_leave, MARKER_LEAVE, rdi, 128
THUNK tare_thunk_unwrap, MARKER_LEAVE | MARKER_IS_CLEANUP, rdi, 128
THUNK tare_begin, MARKER_BEGIN | MARKER_IS_FUNCTION, rdi, 0
THUNK tare_begin_named, MARKER_BEGIN_NAMED | MARKER_IS_FUNCTION, rdi, 0
THUNK tare_end, MARKER_END | MARKER_IS_FUNCTION, rdi, 0
THUNK tare_frame, MARKER_FRAME | MARKER_IS_FUNCTION, rdi, 0

	.section .note.GNU-stack, "", @progbits
