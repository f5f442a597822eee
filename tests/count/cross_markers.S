/*
 * cross_markers_xmm, _ymm and _zmm load every register from registers_before, begin two regions as
 * the header's macros do, fill registers_inside, end both, and fill registers_after.
 */
#define VECTORS 128
#define MASKS (VECTORS + 32 * 64)

.macro MOVE instruction, register, place, is_load
	.if \is_load
	\instruction \place(%rip), %\register
	.else
	\instruction %\register, \place(%rip)
	.endif
.endm

.macro MOVE_ALL block, is_load, vector, instruction
	.set offset, 0
	.irp register, rdi, r11, rax, rcx, rdx, rbx, rbp, rsi, r8, r9, r10, r12, r13, r14, r15
	MOVE mov, \register, \block+offset, \is_load
	.set offset, offset + 8
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	MOVE \instruction, \vector\n, \block+VECTORS+64*\n, \is_load
	.endr
	.ifc \vector, zmm
	.irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	MOVE \instruction, zmm\n, \block+VECTORS+64*\n, \is_load
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	MOVE kmovw, k\n, \block+MASKS+2*\n, \is_load
	.endr
	.endif
.endm

.macro MARKER thunk
	lea -128(%rsp), %rsp
	call *\thunk@GOTPCREL(%rip)
.endm

.macro CROSS_MARKERS vector, instruction
	.globl cross_markers_\vector
cross_markers_\vector:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	MOVE_ALL registers_before, 1, \vector, \instruction
	MARKER tare_thunk_named
	MARKER tare_thunk_begin
	MOVE_ALL registers_inside, 0, \vector, \instruction
	MARKER tare_thunk_end
	MARKER tare_thunk_end
	MOVE_ALL registers_after, 0, \vector, \instruction
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
.endm

	.text
CROSS_MARKERS xmm, movdqu
CROSS_MARKERS ymm, vmovdqu
CROSS_MARKERS zmm, vmovdqu64

	.section .note.GNU-stack, "", @progbits
