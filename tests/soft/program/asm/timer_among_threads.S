/* A 10 kHz timer interrupts three threads, one of which keeps changing code. */
#include "signals.inc"

	SPACE(stacks, 32 * PAGE)
	SPACE(page, PAGE)
	DATA(alive, .long 1, 1)
_start:	HANDLE(SIGALRM, handler, SA_RESTART)
	TIMER(100, 100)
	SPAWN(worker, stacks + 16 * PAGE, alive)
	SPAWN(worker, stacks + 32 * PAGE, alive + 4)
	REPEAT(200)
	SYS3(mprotect, AT(page), PAGE, RW)
	S mov byte ptr [AT(page)], 0xc3
	SYS3(mprotect, AT(page), PAGE, RX)
	C call page; R
	END_REPEAT
	MASK(SIG_BLOCK, BIT(SIGALRM))	/* so that the joins are not restarted */
	JOIN(alive)
	JOIN(alive + 4)
	REPORT(runs)
	EXIT

	TIMES(2)
worker:	BORN
	I mov ebp, 3000000
	TIMES(2 * 3000000)
1:	C call leaf
	I dec ebp
	B(passes - 2) jnz 1b
	TIMES(2)
	SYS1(exit, 0)
	TIMES(2 * 3000000)
leaf:	R ret
	LEDGER(all)

handler:
	M lock inc Q(AT(runs))
	RETURN
	LEDGER(each)
