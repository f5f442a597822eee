/* A child has its own memory, and does not count its parent's past again. */
#include "ledger.inc"

	DATA(cell, .quad 0)
_start:	REPEAT(500)
	END_REPEAT
	SYS0(fork)
	I test eax, eax
	N jz child
	WAIT(7 << 8)
	EQ_MEM(Q(AT(cell)), 0)
	EXIT
	LEDGER(main)

child:	BORN
	REPEAT(1000)
	M inc Q(AT(cell))
	END_REPEAT
	SYS1(exit_group, 7)
	LEDGER(process)
