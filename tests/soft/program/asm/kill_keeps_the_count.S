/* Dies of SIGKILL, which leaves no time to write anything down. */
#include "signals.inc"

_start:	REPEAT(1000)
	END_REPEAT
	RAISE(SIGKILL)
	UNREACHABLE
	LEDGER(main)
