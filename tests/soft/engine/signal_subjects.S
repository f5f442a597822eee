#include "signal_subjects.h"

	.bss
	.globl subject_rsp, is_spinning
subject_rsp:
	.quad 0
is_spinning:
	.byte 0

.macro LABEL name
	.globl \name
\name:
.endm

/* The marker functions keep every register. */
.macro BEGIN name
	.text
	LABEL \name
	.cfi_startproc
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	mov %rsp, subject_rsp(%rip)
.endm

.macro END
	call *tare_end@GOTPCREL(%rip)
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
.endm

.macro FAULT name, instruction:vararg
	BEGIN run_\name
	xor %eax, %eax
	call *tare_begin@GOTPCREL(%rip)
	mov $SUBJECT_MARK, %ecx
	mov $0, %edx
	stc
	LABEL \name\()_site
	\instruction
	LABEL \name\()_done
	nop
	END
.endm

FAULT load, mov (%rsi), %rax
FAULT division, div %rsi
FAULT undefined, ud2
FAULT indirect_call, call *(%rsi)

BEGIN run_syscall
	mov %rsi, %rax
	mov %r9, %r10
	call *tare_begin@GOTPCREL(%rip)
	mov %rdx, %rdi
	mov %rcx, %rsi
	mov %r8, %rdx
LABEL syscall_site
	syscall
	END

BEGIN run_spin
	mov $SUBJECT_MARK, %ecx
	movq %rcx, %xmm1
	xor %eax, %eax
	xor %r8d, %r8d
	xor %r11d, %r11d
	lea 2f(%rip), %rdx
	call *tare_begin@GOTPCREL(%rip)
	movb $1, is_spinning(%rip)
LABEL spin_start
1:	inc %rax
	jmp *%rdx
2:	inc %r11
	jmp 3f
	ud2
3:	mov %r11, -8(%rsp)
	mov -8(%rsp), %r11
	test %r8, %r8
	jz 1b
	movb $0, is_spinning(%rip)
LABEL spin_end
	END

	.section .note.GNU-stack, "", @progbits
