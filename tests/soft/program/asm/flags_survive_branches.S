/* Flags set before a branch or a system call are intact after it, cold and linked. */
#include "ledger.inc"

#define KEPT 0xcd5			/* OF DF SF ZF AF PF CF */
#define SET S push rbx; L popfq
#define CHECK S pushfq; L pop rax; I and eax, KEPT; EQ(eax, ebx)

_start:	I xor ebx, ebx
	REPEAT(10)
	I xor ebx, KEPT			/* all set and all clear, by turns */
	SET; J jmp 1f
1:	CHECK
	SET; B(5) jc 1f
1:	CHECK
	I lea rdx, [AT(1f)]
	SET; J jmp rdx
1:	CHECK
	SET; C call leaf; CHECK
	I lea rdx, [AT(leaf)]
	SET; C call rdx; CHECK
	I mov ecx, 2
	SET; T loop 1f
1:	N loop 1f
1:	T jrcxz 1f
1:	CHECK
	SET; SYS0(getpid); CHECK
	I mov ecx, 0
	SET; J jmp 1f
1:	I shl rdx, cl			/* a shift by 0 writes no flags */
	J jmp 1f
1:	CHECK
	I stc
	J jmp 1f
1:	I inc rdx			/* writes five flags and leaves the carry */
	J jmp 1f
1:	FAIL_IF(nc)
	END_REPEAT
	I cld
	EXIT

	TIMES(20)
leaf:	R ret
	LEDGER(main)
