/* More than 2^32 instructions. */
#include "ledger.inc"

_start:	REPEAT(70000000)
	.rept 60
	I nop
	.endr
	END_REPEAT			/* 62 x 70,000,000 = 4,340,000,000 */
	EXIT
	LEDGER(main)
