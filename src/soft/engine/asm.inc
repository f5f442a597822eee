/* Macros for the translator's assembly files. */

.macro LABEL name
	.globl \name
	.hidden \name
\name:
.endm

.macro FUNCTION name
	.text
	.p2align 4
	.type \name, @function
	LABEL \name
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Applies a macro to each register but RBX and RSP, with its number. */
.macro EACH_REGISTER action
	\action rax, 0
	\action rcx, 1
	\action rdx, 2
	\action rbp, 5
	\action rsi, 6
	\action rdi, 7
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	\action r\n, \n
	.endr
.endm

/* DW_CFA_expression: the caller's register is kept at `offset` from `base`. Both are DWARF's. */
.macro CFI_KEPT_AT register, base, offset
	.cfi_escape 0x10, \register, 3, 0x70 + \base, ((\offset) & 0x7f) | 0x80, (\offset) >> 7
.endm

.macro SAVE register, number
	mov %\register, ENGINE_GPR(\number)(%rbx)
.endm

.macro LOAD register, number
	mov ENGINE_GPR(\number)(%rbx), %\register
.endm

	.section .note.GNU-stack, "", @progbits
