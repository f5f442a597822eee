/* Dies of SIGSEGV: there is no stack on which to run the handler. */
#include "signals.inc"

_start:	HANDLE(SIGUSR1, _start, 0)
	I mov esp, 0x8000
	RAISE(SIGUSR1)
	UNREACHABLE
	LEDGER(main)
