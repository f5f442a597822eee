/* Dies of SIGILL: a fault whose signal is blocked does not reach its handler. */
#include "signals.inc"

_start:	HANDLE(SIGILL, handler, 0)
	MASK(SIG_BLOCK, BIT(SIGILL))
	I nop
	X ud2
handler:
	X mov edi, 1
	X mov eax, __NR_exit_group
	X syscall
	LEDGER(main)
