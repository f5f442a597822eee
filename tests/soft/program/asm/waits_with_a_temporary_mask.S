/* sigsuspend and ppoll run the handler under their own mask, and then restore the old one. */
#include "signals.inc"

#define OLD (BIT(SIGUSR1) | BIT(SIGUSR2))
	DATA(temporary, .quad BIT(SIGHUP))
_start:	HANDLE(SIGUSR1, handler, SA_RESTART)
	MASK(SIG_BLOCK, OLD)
	RAISE(SIGUSR1)
	SYS2(rt_sigsuspend, AT(temporary), 8)
	EQ(rax, -EINTR)
	MASK_IS(OLD)
	RAISE(SIGUSR1)
	I mov r8d, 8
	SYS4(ppoll, 0, 0, 0, AT(temporary))
	EQ(rax, -EINTR)
	MASK_IS(OLD)
	EQ_MEM(Q(AT(runs)), 2)
	EXIT

	TIMES(2)
handler:
	EQ_MEM(Q(rdx + UC_MASK), OLD)
	MASK_IS(BIT(SIGHUP) | BIT(SIGUSR1))
	M inc Q(AT(runs))
	RETURN
	LEDGER(main)
