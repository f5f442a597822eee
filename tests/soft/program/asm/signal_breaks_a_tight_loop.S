/* A signal reaches a loop that makes no system call and never leaves its block. */
#include "signals.inc"

	DATA(stop, .quad 0)
_start:	HANDLE(SIGALRM, handler, 0)
	TIMER(20000, 0)
	ADD(taken, -1)			/* the last pass falls through */
	J jmp spin
handler:
	S mov Q(AT(stop)), 1
	RETURN
done:	S mov [AT(runs)], rbx
	REPORT(runs)
	EXIT
	J				/* the jump to done */
	LEDGER(main)

spin:	I inc rbx
	L cmp Q(AT(stop)), 0
	T je spin
	LEDGER(each)
	jmp done
