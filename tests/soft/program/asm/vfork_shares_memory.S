/* A vfork child writes to its parent's memory, but has signal actions of its own. */
#include "signals.inc"

_start:	HANDLE(SIGUSR1, handler, 0)
	I mov ebx, 5
	SYS0(vfork)
	I test eax, eax
	N jz child
	EQ(ebx, 5)
	EQ_MEM(Q(AT(runs)), 100)
	WAIT(0)
	RAISE(SIGUSR1)
	EQ_MEM(Q(AT(runs)), 101)
	EXIT
handler:
	M inc Q(AT(runs))
	RETURN
	LEDGER(main)

child:	BORN
	I mov ebx, 6
	S mov Q(AT(action)), 0
	SYS4(rt_sigaction, SIGUSR1, AT(action), 0, 8)
	REPEAT(100)
	M inc Q(AT(runs))
	END_REPEAT
	EXIT
	LEDGER(process)
