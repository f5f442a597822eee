/* The x87 stack and the MMX registers work across blocks. */
#include "ledger.inc"

	DATA(three, .double 3)
	DATA(result, .quad 0)
_start:	I fldz
	REPEAT(100)
	L fadd Q(AT(three))
	SYS0(getpid)
	END_REPEAT
	S fistp Q(AT(result))
	EQ_MEM(Q(AT(result)), 300)
	I pxor mm7, mm7
	REPEAT(100)
	L paddd mm7, [AT(result)]
	SYS1(brk, 0)
	END_REPEAT
	I movq rax, mm7
	I emms
	EQ(rax, 30000)
	EXIT
	LEDGER(main)
