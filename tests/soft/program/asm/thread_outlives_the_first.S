/* The process goes on after its first thread has exited. */
#include "ledger.inc"

	SPACE(stack, PAGE)
	DATA(alive, .long 1, 1)
_start:	SYS1(set_tid_address, AT(alive))
	SPAWN(heir, stack + PAGE, alive + 4)
	SYS1(exit, 0)
	LEDGER(main)

heir:	BORN
	JOIN(alive)
	REPEAT(1000)
	END_REPEAT
	EXIT
	LEDGER(thread)
