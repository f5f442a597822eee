/* ZMM and mask registers survive translation, system calls and a handler. Needs avx512bw. */
#include "signals.inc"

#define MASKS 1, 2, 3, 4, 5, 6, 7
#define ALL 0, MASKS, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, \
	28, 29, 30, 31
	DATA(pattern, .rept 512; .long . - pattern + 1; .endr)
	SPACE(copy, PAGE)
_start:	HANDLE(SIGUSR1, handler, 0)
	.irp n, ALL
	L vmovdqu64 zmm\n, [AT(pattern) + 64 * \n]
	.endr
	.irp n, MASKS
	L kmovq k\n, [AT(pattern) + 8 * \n]
	.endr
	.rept 50
	I lea rdx, [AT(1f)]
	J jmp rdx
1:	SYS1(brk, 0)
	.endr
	RAISE(SIGUSR1)
	.irp n, MASKS
	I kmovq rax, k\n
	L cmp rax, [AT(pattern) + 8 * \n]
	FAIL_IF(ne)
	.endr
	.irp n, ALL
	L vpcmpneqd k1, zmm\n, [AT(pattern) + 64 * \n]
	I kortestw k1, k1
	FAIL_IF(nz)
	.endr

	/* A gather and a scatter are one access each. zmm0 holds 1, 5, 9 and so on. */
	I lea rbx, [AT(pattern) - 1]
	I kxnorw k1, k1, k1
	L vpgatherdd zmm20{k1}, [rbx + zmm0]
	I lea rbx, [AT(copy) - 1]
	I kxnorw k1, k1, k1
	S vpscatterdd [rbx + zmm0]{k1}, zmm20
	EQ_MEM(D(AT(copy) + 60), 61)
	EXIT

handler:
	I vptestmd k2, zmm31, zmm31	/* they start fresh */
	I kortestq k2, k3
	FAIL_IF(nz)
	.irp n, ALL
	I vpternlogd zmm\n, zmm\n, zmm\n, 0xff
	.endr
	I kxnorq k3, k3, k3
	RETURN
	LEDGER(main)
