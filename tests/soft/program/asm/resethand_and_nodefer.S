/* Dies of SIGUSR1: its handler runs once, with the signal unblocked, and is then forgotten. */
#include "signals.inc"

	DATA(old, .quad -1, -1, -1, -1)
_start:	HANDLE(SIGUSR2, deferring, 0)
	RAISE(SIGUSR2)
	HANDLE(SIGUSR1, once, SA_RESETHAND | SA_NODEFER)
	SYS4(rt_sigaction, SIGUSR1, 0, AT(old), 8)
	I lea rax, [AT(once)]
	EQ_MEM([AT(old)], rax)
	RAISE(SIGUSR1)
	SYS4(rt_sigaction, SIGUSR1, 0, AT(old), 8)
	EQ_MEM(Q(AT(old)), 0)
	RAISE(SIGUSR1)
	UNREACHABLE

deferring:
	MASK_IS(BIT(SIGUSR2))
	RETURN
once:	MASK_IS(0)
	RETURN
	LEDGER(main)
