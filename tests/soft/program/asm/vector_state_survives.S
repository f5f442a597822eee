/* All YMM registers and MXCSR survive translation and system calls. Needs avx2. */
#include "ledger.inc"

#define ALL 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	DATA(pattern, .rept 128; .long . - pattern + 1; .endr)
	DATA(control, .long 0x7f80)
_start:	.irp n, ALL
	L vmovdqu ymm\n, [AT(pattern) + 32 * \n]
	.endr
	L ldmxcsr [AT(control)]
	.rept 50
	I lea rdx, [AT(1f)]
	J jmp rdx
1:	SYS1(brk, 0)
	.endr
	.irp n, ALL
	L vpxor ymm\n, ymm\n, [AT(pattern) + 32 * \n]
	I vptest ymm\n, ymm\n
	FAIL_IF(nz)
	.endr
	S stmxcsr [rsp - 8]
	EQ_MEM(D(rsp - 8), 0x7f80)
	EXIT
	LEDGER(main)
