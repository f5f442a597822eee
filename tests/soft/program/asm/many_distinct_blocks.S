/* 200,000 blocks, run twice. A small code cache is flushed many times on the way. */
#include "ledger.inc"

#define BLOCKS 200000
_start:	REPEAT(2)
	.rept BLOCKS
	inc ebx
	.byte 0x75, 0			/* jnz to the next instruction */
	.endr
	TIMES(2 * BLOCKS); I ; T ; TIMES(2)
	END_REPEAT
	EQ(ebx, 2 * BLOCKS)
	EXIT
	LEDGER(main)
