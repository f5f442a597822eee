/* Real-time signals that were blocked arrive one by one, and two kinds at once nest. */
#include "signals.inc"

#define FIRST 40
#define SECOND 41
	DATA(both, .quad BIT(FIRST) | BIT(SECOND))
_start:	HANDLE(FIRST, handler, 0)
	HANDLE(SECOND, handler, 0)
	SYS4(rt_sigprocmask, SIG_BLOCK, AT(both), 0, 8)
	REPEAT(100)
	RAISE(FIRST)
	RAISE(SECOND)
	END_REPEAT
	SYS4(rt_sigprocmask, SIG_UNBLOCK, AT(both), 0, 8)
	EQ_MEM(Q(AT(runs)), 100 * (FIRST + SECOND))
	EXIT

	TIMES(200)
handler:
	EQ_MEM(D(rsi), edi)
	EQ_MEM(D(rsi + INFO_CODE), 0)	/* SI_USER */
	M add [AT(runs)], rdi
	RETURN
	LEDGER(main)
