/* Nothing is written below the stack pointer. */
#include "ledger.inc"

_start:	I lea rdi, [rsp - 1024]
	I mov ecx, 128
	I mov rax, -2
	I rep stosq; ADD(stores, 128)
	REPEAT(3)
	I lea rdx, [AT(1f)]
	J jmp rdx
1:	SYS0(getpid)
	SYS1(brk, 0)
	I xor eax, eax
	I cpuid
	END_REPEAT
	I lea rdi, [rsp - 1024]
	I mov ecx, 128
	I mov rax, -2
	I repe scasq; ADD(loads, 128)
	FAIL_IF(ne)

	I xor esp, esp			/* and no stack is needed at all */
	I lea rdx, [AT(1f)]
	J jmp rdx
1:	EXIT
	LEDGER(main)
