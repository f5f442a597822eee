/* 4913 stretches with as many mixes of loads, stores and others: more than can have a counter. */
#include "ledger.inc"

#define EACH_AMOUNT(name) .irp name, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16

.macro stretch loads, stores, others
	.rept \loads
	L mov eax, D(rsp)
	.endr
	.rept \stores
	S mov D(rsp - 8), eax
	.endr
	.rept \others
	I nop
	.endr
	/* An indirect branch ends a trace. */
	I lea rax, [AT(1f)]
	J jmp rax
1:
.endm

_start:	REPEAT(2)
	EACH_AMOUNT(loads)
	EACH_AMOUNT(stores)
	EACH_AMOUNT(others)
	stretch \loads, \stores, \others
	.endr
	.endr
	.endr
	END_REPEAT
	EXIT
	LEDGER(main)
