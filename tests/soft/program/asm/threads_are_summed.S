/* Two threads, with a ledger each. */
#include "ledger.inc"

	SPACE(stacks, 2 * PAGE)
	DATA(alive, .long 1, 1)
	DATA(total, .quad 0)
_start:	I mov r12d, 77
	SPAWN(first, stacks + PAGE, alive)
	SPAWN(second, stacks + 2 * PAGE, alive + 4)
	JOIN(alive)
	JOIN(alive + 4)
	EQ_MEM(Q(AT(total)), 3000)
	EXIT
	LEDGER(main)

first:	BORN
	EQ(r12, 77)
	I lea rax, [AT(stacks) + PAGE]
	EQ(rsp, rax)
	REPEAT(1000)
	M lock inc Q(AT(total))
	END_REPEAT
	SYS1(exit, 0)
	LEDGER(thread)

second:	BORN
	REPEAT(2000)
	M lock inc Q(AT(total))
	END_REPEAT
	SYS1(exit, 0)
	LEDGER(thread)
