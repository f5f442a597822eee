/* Recursion fills a page with 512 return addresses, and the next call faults. */
#include "signals.inc"

	SPACE(guard, 2 * PAGE)
_start:	USE_ALTERNATE_STACK
	HANDLE(SIGSEGV, handler, SA_ONSTACK)
	SYS3(mprotect, AT(guard), PAGE, PROT_NONE)
	I lea rsp, [AT(guard) + 2 * PAGE]
	TIMES(513)
deeper:	I inc ebx
	TIMES(512)
	C call deeper

	TIMES(1)
handler:
	EQ_MEM(Q(rdx + UC_RBX), 513)
	I lea rax, [AT(guard) + PAGE]
	EQ_MEM([rdx + UC_RSP], rax)
	EXIT
	LEDGER(main)
