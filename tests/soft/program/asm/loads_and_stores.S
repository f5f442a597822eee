/* What is a load, what is a store, and what only looks like one. */
#include "ledger.inc"

	SPACE(cell, PAGE)
_start:	I lea rbx, [AT(cell)]
	REPEAT(100)
	L mov rax, [rbx]
	S mov [AT(cell) + 8], rax
	M add Q(AT(cell) + 16), 3
	M lock xadd [rbx + 24], rax
	M xchg [rbx + 32], rax
	M lock cmpxchg [rbx + 40], rcx
	L cmp Q(rbx), 0
	L cmovne rax, [rbx]
	S sete byte ptr [rbx + 48]
	I lea rax, [rbx + 8]
	I nop D(rax + rax + 8)
	I prefetcht0 [rbx]
	I prefetchw [AT(cell)]
	S push rax
	L pop rax
	M push Q(rbx)
	M pop Q(rbx + 56)
	S pushfq
	L pop rax
	S push rbp
	I mov rbp, rsp
	L leave
	L movdqa xmm0, [AT(cell)]
	L pshufd xmm1, [AT(cell)], 0x1b	/* an immediate after the displacement */
	S movups [rbx + 65], xmm0
	I mov eax, 0
	L xlatb
	END_REPEAT
	EQ_MEM(Q(AT(cell) + 16), 300)
	EXIT
	LEDGER(main)
