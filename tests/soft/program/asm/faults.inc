/*
 * Faults whose handler checks the signal (r15), RIP (r12) and si_addr (r13), and resumes at r14.
 * Every other register, and the stack pointer, must come through unchanged.
 */
#include "signals.inc"

#define SPARE rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11

	DATA(saved_rsp, .quad 0)
	.set faults, 0

/* Afterwards rax holds 0x100, rcx 0x101, and so on: all of them unmapped addresses. */
.macro expect_fault signal
	.set faults, faults + 1
	I mov r15d, \signal
	I lea r14, [AT(98f)]
	S mov [AT(saved_rsp)], rsp
	.set pattern, 0x100
	.irp spare, SPARE
	I mov \spare, offset pattern
	.set pattern, pattern + 1
	.endr
.endm

#define RESUME resume __LINE__
.macro resume line
	UNREACHABLE
98:	L cmp rsp, [AT(saved_rsp)]
	fail_if ne, \line
	.set pattern, 0x100
	.irp spare, SPARE
	I cmp \spare, offset pattern
	fail_if ne, \line
	.set pattern, pattern + 1
	.endr
.endm

/* The instruction, at label 97, faults and so does not count. */
#define FAULT(signal, address, ...) \
	I lea r12, [AT(97f)]; I lea r13, [address]; expect_fault signal; 97: X __VA_ARGS__; RESUME

#define FAULT_HANDLER								\
	TIMES(faults);								\
on_fault:									\
	EQ(edi, r15d); EQ_MEM([rdx + UC_RIP], r12); EQ_MEM([rsi + INFO_ADDRESS], r13); \
	S mov [rdx + UC_RIP], r14; RETURN
