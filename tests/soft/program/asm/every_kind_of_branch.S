/* Each form of jump, call and return, taken and not. */
#include "ledger.inc"

	DATA(pointer, .quad 0)
_start:	REPEAT(1000)
	I test ebp, 1
	B(500) jz 1f
1:	J jmp 1f			/* taken, although it goes to the next instruction */
1:	I lea rax, [AT(1f)]
	J jmp rax
1:	I lea rax, [AT(1f)]
	S mov [AT(pointer)], rax
	R jmp [AT(pointer)]
1:	I lea rax, [AT(leaf)]
	C call leaf
	C call rax
	S push rax
	CL call [rsp]			/* the operand is read before rsp moves */
	C call pops_one
	C call 1f
1:	L pop rax
	I xor ecx, ecx
	T jrcxz 1f
1:	I mov ecx, 5
	N jecxz 1f
	TIMES(5000)
1:	B(4000) loop 1b
	TIMES(1000)
	I mov ecx, 5
	I cmp ecx, ecx
	N loopne 1f
1:	T loope 1f
1:	EQ(ecx, 3)
	END_REPEAT
	EXIT

	TIMES(3000)
leaf:	R rep ret
	TIMES(1000)
pops_one:
	R ret 8
	LEDGER(main)
