/* A thread that is still asleep when the process exits keeps its count. */
#include "ledger.inc"

	SPACE(stack, PAGE)
	DATA(alive, .long 1)
	DATA(nap, .quad 0, 150000000)
_start:	SPAWN(sleeper, stack + PAGE, alive)
	SYS2(nanosleep, AT(nap), 0)
	EXIT
	LEDGER(main)

sleeper:
	BORN
	REPEAT(100)
	END_REPEAT
	SYS0(pause)
	LEDGER(thread)
