/* Parent and child both return through the same signal frame, on the alternate stack. */
#include "signals.inc"

_start:	USE_ALTERNATE_STACK
	HANDLE(SIGUSR1, handler, SA_ONSTACK)
	RAISE(SIGUSR1)
	TIMES(2)
	I test ebx, ebx
	B(1) jz leave_now
	TIMES(1)
	I mov eax, ebx
	WAIT(0)
	TIMES(2)
leave_now:
	MASK_IS(0)
	EXIT

	TIMES(1)
handler:
	I mov r12, rdx
	SYS0(fork)
	TIMES(2)
	S mov [r12 + UC_RBX], rax
	RETURN
	LEDGER(both)
