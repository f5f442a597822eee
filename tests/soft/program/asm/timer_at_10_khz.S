/* Under a storm of signals the count is the base plus the handler's runs times its length. */
#include "signals.inc"

#define PASSES 5000000
	SPACE(buffer, PAGE)
	DATA(total, .quad 0)
_start:	HANDLE(SIGALRM, handler, 0)
	TIMER(100, 100)
	I lea r12, [AT(leaf)]
	REPEAT(PASSES)
	I stc
	C call r12
	I adc rbx, 0
	M inc Q(AT(total))
	I paddq xmm0, xmm1
	END_REPEAT
	REPEAT(50000)
	SYS0(getpid)
	I lea rdi, [AT(buffer)]
	I mov ecx, 100
	I rep stosb; ADD(stores, 100 * passes)
	END_REPEAT
	TIMER(0, 0)
	EQ(rbx, PASSES)
	EQ_MEM(Q(AT(total)), PASSES)
	I movq rax, xmm0
	EQ(rax, 0)
	REPORT(runs)
	EXIT
	TIMES(PASSES)
leaf:	R ret
	LEDGER(main)

handler:
	L mov rax, [rdx + UC_RIP]	/* always one of the program's own addresses */
	I lea rcx, [AT(_start)]
	I sub rax, rcx
	I cmp rax, offset handler - _start
	FAIL_IF(ae)
	I pcmpeqd xmm1, xmm1
	M inc Q(AT(runs))
	RETURN
	LEDGER(each)
