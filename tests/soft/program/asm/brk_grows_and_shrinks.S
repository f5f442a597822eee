/* The break starts after the program, grows, shrinks, and comes back zeroed. */
#include "ledger.inc"

#define BYTES 0x1000000
_start:	SYS1(brk, 0)
	I mov rbx, rax
	SYS1(brk, rbx + BYTES)
	EQ(rax, rdi)
	S mov Q(rbx + BYTES - 8), 1
	SYS1(brk, rbx)
	EQ(rax, rbx)
	SYS1(brk, rbx + BYTES)
	EQ_MEM(Q(rbx + BYTES - 8), 0)
	SYS1(brk, PAGE)			/* refused: the answer is the old break */
	I sub rax, rbx
	EQ(rax, BYTES)
	EXIT
	LEDGER(main)
