/* A program starts with zeroed registers, an aligned stack and default control words. */
#include "ledger.inc"

_start:	S pushfq
	.irp name, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	I or rax, \name
	.endr
	FAIL_IF(nz)
	L pop rax
	I and eax, ~0x100		/* the trap flag of a single-stepped run */
	EQ(eax, 0x202)
	I test esp, 15
	FAIL_IF(nz)
	S stmxcsr [rsp - 8]
	EQ_MEM(D(rsp - 8), 0x1f80)
	S fnstcw [rsp - 8]
	EQ_MEM(word ptr [rsp - 8], 0x37f)
	.irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	I por xmm0, xmm\n
	.endr
	I ptest xmm0, xmm0
	FAIL_IF(nz)
	EXIT
	LEDGER(main)
